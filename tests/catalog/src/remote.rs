//! Types that know nothing of Tickback, and their remote definitions.

use tickback::Persist;

use crate::{Dice, Sample};

pub mod engine {
    #[derive(Debug, Clone, Copy, PartialEq)]
    #[repr(C)]
    pub struct Point<T> {
        pub x: T,
        pub y: T,
    }

    #[derive(Debug, Clone, PartialEq)]
    pub struct Layer(pub String, pub u8);

    #[derive(Debug, Clone, PartialEq)]
    pub enum Figure<T, const N: usize> {
        Empty,
        Polygon([Point<T>; N]),
        Moved { by: Option<Point<T>>, inner: Box<Self> },
        Group(Vec<Self>),
    }
}

use engine::{Figure, Layer, Point};

#[derive(Persist)]
#[persist(remote = engine::Point<T>)]
pub struct PointDef<T> {
    x: T,
    y: T,
}

#[derive(Persist)]
#[persist(remote = Layer)]
pub struct LayerDef(String, u8);

#[derive(Persist)]
#[persist(remote = Figure<T, N>)]
pub enum FigureDef<T, const N: usize> {
    Empty,
    Polygon(#[persist(with = [PointDef<T>; N])] [Point<T>; N]),
    Moved {
        #[persist(with = Option<PointDef<T>>)]
        by: Option<Point<T>>,
        #[persist(with = Box<Self>)]
        inner: Box<Figure<T, N>>,
    },
    Group(#[persist(with = Vec<FigureDef<T, N>>)] Vec<Figure<T, N>>),
}

#[derive(Debug, Clone, Persist)]
pub struct Described {
    #[persist(with = PointDef<f32>)]
    at: Point<f32>,
    #[persist(with = Vec<Option<LayerDef>>)]
    layers: Vec<Option<Layer>>,
    #[persist(with = FigureDef<usize, 2>)]
    figure: Figure<usize, 2>,
}

fn figure(dice: &mut Dice, depth: u8) -> Figure<usize, 2> {
    let point = |dice: &mut Dice| Point { x: dice.index(), y: dice.index() };
    match dice.below(if depth == 0 { 2 } else { 5 }) {
        0 => Figure::Empty,
        1 => Figure::Polygon([point(dice), point(dice)]),
        2 => Figure::Group(dice.several(|dice| figure(dice, depth - 1))),
        _ => Figure::Moved {
            by: dice.flip().then(|| point(dice)),
            inner: Box::new(figure(dice, depth - 1)),
        },
    }
}

impl Sample for Described {
    fn new(dice: &mut Dice) -> Self {
        Self {
            at: Point { x: dice.float(), y: dice.float() },
            layers: dice
                .several(|dice| dice.flip().then(|| Layer(dice.word().into(), dice.below(9)))),
            figure: figure(dice, 3),
        }
    }

    fn observe(&self) -> String {
        format!("{self:?}")
    }
}
