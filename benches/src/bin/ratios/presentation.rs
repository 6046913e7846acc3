//! Drawing between ticks: its time beside a copy of what it draws, and its allocations.

use std::hint::black_box;
use std::time::Duration;

use glam::{Quat, Vec3};
use hecs::World;
use tickback::hecs_0_11::Hecs;
use tickback::prelude::*;
use tickback::presentation::{PresentOptions, Presenter};
use tickback_allocations::count;
use tickback_benches::timing::{Lines, ratio, time};

const ENTITIES: usize = 10_000;
const FRAME: Duration = Duration::from_micros(6_944);

#[derive(Persist)]
struct Pose {
    position: Vec3,
    rotation: Quat,
}

/// Every entity moves and turns on every tick.
struct Scene {
    store: Store,
    world: World,
    presenter: Presenter<Hecs, (Vec3, Quat)>,
    ids: Vec<PersistentId>,
    tick: Tick,
}

impl Scene {
    fn new() -> Self {
        let schema = Schema::builder().component::<Pose>().build().unwrap();
        let (mut store, mut world) = (Store::new(schema, WorldId(1)), World::new());
        let ids = (0..ENTITIES).map(|index| store.spawn(&mut world, (pose(index),))).collect();
        let options = PresentOptions::default().with_capacity(ENTITIES);
        let view = |pose: &Pose| (pose.position, pose.rotation);
        let mut presenter = Presenter::new(&store, view, options).unwrap();
        presenter.snap(&store, &world);
        Self { store, world, presenter, ids, tick: Tick(0) }
    }

    fn move_all(&mut self) {
        let turn = Quat::from_rotation_y(0.02);
        for pose in self.world.query_mut::<&mut Pose>() {
            pose.position += pose.rotation * Vec3::X;
            pose.rotation = (turn * pose.rotation).normalize();
        }
    }

    /// Replaces one entity in a hundred.
    fn churn(&mut self) {
        for index in (self.tick.0 as usize % 100..ENTITIES).step_by(100) {
            self.store.despawn(&mut self.world, self.ids[index]);
            self.ids[index] = self.store.spawn(&mut self.world, (pose(index),));
        }
    }

    fn note_tick(&mut self) {
        self.presenter.after_step(&self.store, &self.world, self.tick);
        self.tick += 1;
    }

    /// The last two ticks run again, and turn out differently for every entity.
    fn correct(&mut self, mut around: impl FnMut(&mut dyn FnMut())) {
        self.tick = self.tick.saturating_sub(2);
        for _ in 0..2 {
            self.move_all();
            around(&mut || self.note_tick());
        }
    }

    fn draw(&mut self, fraction: f32, elapsed: Duration) {
        self.presenter.update(black_box(fraction), elapsed);
        black_box(&self.presenter);
    }
}

fn pose(index: usize) -> Pose {
    let number = index as f32;
    let axis = Vec3::new(number.sin(), number.cos(), 0.5).normalize();
    Pose { position: axis * number, rotation: Quat::from_axis_angle(axis, number) }
}

/// The baseline copies 28 bytes an entity between the same two buffers, so it stays in the cache.
fn against_a_copy(subject: impl FnMut() -> Duration) -> f64 {
    let bytes = ENTITIES * size_of::<[f32; 7]>();
    let (source, mut copy) = (vec![1_u8; bytes], vec![2; bytes]);
    ratio(41, 10, subject, || time(|| black_box(&mut copy).copy_from_slice(black_box(&source))))
}

fn interpolate() -> f64 {
    let mut scene = Scene::new();
    scene.move_all();
    scene.note_tick();
    against_a_copy(|| time(|| scene.draw(0.4, FRAME)))
}

/// No time passes, so no error fades away.
fn smooth() -> f64 {
    let mut scene = Scene::new();
    for _ in 0..2 {
        scene.move_all();
        scene.note_tick();
        scene.draw(0.4, FRAME);
    }
    scene.correct(|note| note());
    against_a_copy(|| time(|| scene.draw(0.4, Duration::ZERO)))
}

fn note_tick() -> f64 {
    let mut scene = Scene::new();
    against_a_copy(|| {
        scene.move_all();
        scene.churn();
        time(|| scene.note_tick())
    })
}

fn steady_allocations() -> u64 {
    let mut scene = Scene::new();
    let mut allocations = 0;
    for tick in 0..1_000 {
        scene.move_all();
        scene.churn();
        allocations += count(|| scene.note_tick());
        allocations += count(|| [0.1, 0.6].into_iter().for_each(|at| scene.draw(at, FRAME)));
        if tick % 5 == 4 {
            scene.correct(|note| allocations += count(note));
        }
    }
    allocations
}

pub fn print(lines: &Lines) {
    lines.print("interpolate_vs_memcpy", interpolate);
    lines.print("smooth_all_vs_memcpy", smooth);
    lines.print("presenter_tick_vs_memcpy", note_tick);
    lines.print("presentation_steady_allocations", steady_allocations);
}
