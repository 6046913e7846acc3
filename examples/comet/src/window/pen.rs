//! Lines and lights with soft edges. They fade out through their vertices' colours, and so need no
//! texture, shader or multisampling.

use std::f32::consts::{FRAC_PI_2, TAU};

use macroquad::prelude::*;

use super::palette::faded;

/// How a line looks at one point.
#[derive(Clone, Copy)]
pub struct Ink {
    pub color: Color,
    pub width: f32,
    /// Over what distance each edge fades out.
    pub blur: f32,
}

pub struct Pen {
    mesh: Mesh,
    /// The size of one of the screen's.
    pixel: f32,
}

impl Pen {
    pub fn new() -> Self {
        Self { mesh: Mesh { vertices: Vec::new(), indices: Vec::new(), texture: None }, pixel: 1.0 }
    }

    /// Fits `stage` into the window, magnified around `target`.
    pub fn look(&mut self, stage: Vec2, target: Vec2, magnified: f32) {
        let screen = vec2(screen_width(), screen_height()).max(Vec2::ONE);
        let scale = (screen / stage).min_element() * magnified;
        self.pixel = 1.0 / (scale * screen_dpi_scale());
        set_camera(&Camera2D { target, zoom: 2.0 * scale / screen, ..Camera2D::default() });
    }

    /// A line with a sharp edge. It is closed if it ends where it starts.
    pub fn stroke(&mut self, points: &[Vec2], width: f32, color: Color) {
        let ink = Ink {
            color: faded(color, width / self.pixel),
            width: (width - self.pixel).max(0.0),
            blur: self.pixel,
        };
        self.ribbon(points, |_| ink);
    }

    /// The same, shining.
    pub fn neon(&mut self, points: &[Vec2], width: f32, color: Color) {
        self.ribbon(points, |_| Ink { color: faded(color, 0.14), width, blur: 5.0 * width });
        self.ribbon(points, |_| Ink { color: faded(color, 0.3), width, blur: 1.5 * width });
        self.stroke(points, width, color);
    }

    /// A line whose ink is given for each point.
    pub fn ribbon(&mut self, points: &[Vec2], ink: impl Fn(usize) -> Ink) {
        let [first, .., last] = points else { return };
        let (is_closed, end) = (points.len() > 2 && first == last, points.len() - 1);
        let way = |from: usize| (points[from + 1] - points[from]).normalize_or_zero();
        for (index, point) in points.iter().enumerate() {
            let before = way(index.checked_sub(1).unwrap_or(if is_closed { end - 1 } else { 0 }));
            let after = way(if index < end {
                index
            } else if is_closed {
                0
            } else {
                end - 1
            });
            let along = (before + after).normalize_or(after);
            // A mitre, cut short at a sharp corner.
            let across = along.perp() / along.dot(after).max(0.6);
            let Ink { color, width, blur } = ink(index);
            let (solid, clear) = (width / 2.0, color.with_alpha(0.0));
            for (offset, color) in
                [(-solid - blur, clear), (-solid, color), (solid, color), (solid + blur, clear)]
            {
                self.vertex(*point + across * offset, color);
            }
        }
        self.draw_grid(4);
    }

    /// A convex shape.
    pub fn fill(&mut self, outline: &[Vec2], color: Color) {
        for point in outline {
            self.vertex(outline[0], color);
            self.vertex(*point, color);
        }
        self.draw_grid(2);
    }

    /// A light that is brightest in the middle.
    pub fn glow(&mut self, at: Vec2, radius: f32, color: Color) {
        const RINGS: u16 = 7;
        for spoke in circle(Vec2::ZERO, radius) {
            for out in (0..RINGS).map(|ring| f32::from(ring) / f32::from(RINGS - 1)) {
                self.vertex(at + spoke * out, faded(color, (1.0 - out).powi(2)));
            }
        }
        self.draw_grid(RINGS);
    }

    fn vertex(&mut self, at: Vec2, color: Color) {
        self.mesh.vertices.push(Vertex::new(at.x, at.y, 0.0, 0.0, 0.0, color));
    }

    /// Joins the vertices, which are in rows of `columns`, and draws them.
    fn draw_grid(&mut self, columns: u16) {
        let corners = (columns..self.mesh.vertices.len() as u16).filter(|at| at % columns > 0);
        let quad = |at: u16| [at, at - 1, at - columns, at - 1, at - columns, at - columns - 1];
        self.mesh.indices.extend(corners.flat_map(quad));
        draw_mesh(&self.mesh);
        self.mesh.vertices.clear();
        self.mesh.indices.clear();
    }
}

pub fn arc(middle: Vec2, radius: f32, from: f32, sweep: f32) -> Vec<Vec2> {
    let steps = (sweep.abs() * radius.sqrt()).ceil().clamp(1.0, 64.0);
    let point =
        |step: u8| middle + Vec2::from_angle(from + sweep * f32::from(step) / steps) * radius;
    (0..=steps as u8).map(point).collect()
}

pub fn circle(middle: Vec2, radius: f32) -> Vec<Vec2> {
    let mut points = arc(middle, radius, 0.0, TAU);
    points.pop();
    points.push(points[0]);
    points
}

/// A closed outline. `half` goes from the middle to a corner.
pub fn rounded_box(middle: Vec2, half: Vec2, radius: f32) -> Vec<Vec2> {
    let corners = [vec2(1.0, 1.0), vec2(-1.0, 1.0), vec2(-1.0, -1.0), vec2(1.0, -1.0)];
    let corner = |(signs, quarter): (Vec2, u8)| {
        arc(middle + (half - radius) * signs, radius, FRAC_PI_2 * f32::from(quarter), FRAC_PI_2)
    };
    let mut points = Vec::from_iter(corners.into_iter().zip(0..).flat_map(corner));
    points.push(points[0]);
    points
}
