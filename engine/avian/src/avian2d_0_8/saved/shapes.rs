//! The shapes of colliders.

use avian2d::collision::collider::{EllipseColliderShape, RegularPolygonColliderShape};
use avian2d::parry::math::{Pose, Rotation};
use avian2d::parry::shape::{
    Compound, CompoundFlags, ConvexPolygon, Cuboid, HeightField, Polyline, PolylineFlags,
    RoundShape, SharedShape, Triangle, TypedShape,
};
use avian2d::prelude::Collider;
use bevy::math::Vec2;
use bevy::prelude::{Ellipse, RegularPolygon};
use tickback::{Adapter, Persist, Saved, ValueError};

use super::{Builder, require};

/// The subdivisions of a round shape that is scaled unevenly, as in avian.
pub(crate) const SCALING_DETAIL: u32 = 10;

/// Squares of such numbers are still finite, which the builders of parry's trees rely on.
const MAX_COORDINATE: f32 = 1e15;

pub(super) fn register(schema: Builder) -> Builder {
    schema.component_as(Saved::with::<SavedCollider>("avian.collider")).strings([])
}

/// The collider that a load would make of this one, if it can be saved.
pub(crate) fn as_loaded(collider: &Collider) -> Option<Collider> {
    SavedCollider::save(collider).build().ok()
}

#[derive(Persist)]
struct SavedCollider {
    shape: Shape,
    scale: Vec2,
}

impl SavedCollider {
    fn build(&self) -> Result<Collider, ValueError> {
        let mut collider = Collider::from(self.shape.build()?);
        collider.set_scale(point(self.scale)?, SCALING_DETAIL);
        Ok(collider)
    }
}

impl Adapter for SavedCollider {
    type Value = Collider;
    type Saved = Self;

    fn save(collider: &Collider) -> Self {
        Self { shape: Shape::of(collider.shape()), scale: collider.scale() }
    }

    fn load(saved: Self) -> Collider {
        // `check` has refused what cannot be built.
        saved.build().unwrap_or_default()
    }

    fn check(saved: &Self) -> Result<(), ValueError> {
        saved.build().map(drop)
    }
}

/// A `border` rounds the corners.
#[derive(Persist)]
enum Shape {
    Circle {
        radius: f32,
    },
    Ellipse {
        half_size: Vec2,
    },
    Rectangle {
        half_size: Vec2,
        border: Option<f32>,
    },
    Capsule {
        ends: [Vec2; 2],
        radius: f32,
    },
    Segment {
        ends: [Vec2; 2],
    },
    Triangle {
        corners: [Vec2; 3],
        border: Option<f32>,
    },
    RegularPolygon {
        radius: f32,
        sides: u32,
    },
    Polygon {
        corners: Vec<Vec2>,
        border: Option<f32>,
    },
    HalfSpace {
        normal: Vec2,
    },
    Polyline {
        vertices: Vec<Vec2>,
        indices: Vec<[u32; 2]>,
        flags: u8,
    },
    Mesh {
        vertices: Vec<Vec2>,
        indices: Vec<[u32; 3]>,
    },
    HeightField {
        heights: Vec<f32>,
        scale: Vec2,
        holes: Vec<usize>,
    },
    Compound {
        parts: Vec<Part>,
        flags: u8,
    },
    /// An adapter cannot fail. But a capture refuses a string that the schema lacks, and quotes it.
    Unsupported(&'static str),
}

#[derive(Persist)]
struct Part {
    translation: Vec2,
    /// The cosine and the sine.
    rotation: Vec2,
    shape: Shape,
}

impl Shape {
    fn of(shape: &SharedShape) -> Self {
        let rectangle =
            |it: &Cuboid, border| Self::Rectangle { half_size: it.half_extents, border };
        let triangle =
            |it: &Triangle, border| Self::Triangle { corners: [it.a, it.b, it.c], border };
        let polygon =
            |it: &ConvexPolygon, border| Self::Polygon { corners: it.points().to_vec(), border };
        match shape.as_typed_shape() {
            TypedShape::Ball(it) => Self::Circle { radius: it.radius },
            TypedShape::Cuboid(it) => rectangle(it, None),
            TypedShape::RoundCuboid(it) => rectangle(&it.inner_shape, Some(it.border_radius)),
            TypedShape::Triangle(it) => triangle(it, None),
            TypedShape::RoundTriangle(it) => triangle(&it.inner_shape, Some(it.border_radius)),
            TypedShape::ConvexPolygon(it) => polygon(it, None),
            TypedShape::RoundConvexPolygon(it) => polygon(&it.inner_shape, Some(it.border_radius)),
            TypedShape::Capsule(it) => {
                Self::Capsule { ends: [it.segment.a, it.segment.b], radius: it.radius }
            }
            TypedShape::Segment(it) => Self::Segment { ends: [it.a, it.b] },
            TypedShape::HalfSpace(it) => Self::HalfSpace { normal: it.normal },
            TypedShape::Polyline(it) => Self::Polyline {
                vertices: it.vertices().to_vec(),
                indices: it.indices().to_vec(),
                flags: it.flags().bits(),
            },
            TypedShape::TriMesh(it) => {
                Self::Mesh { vertices: it.vertices().to_vec(), indices: it.indices().to_vec() }
            }
            TypedShape::HeightField(it) => Self::HeightField {
                heights: it.heights().clone(),
                scale: it.scale(),
                holes: (0..it.num_cells()).filter(|cell| it.is_segment_removed(*cell)).collect(),
            },
            TypedShape::Compound(it) => {
                let part = |(pose, shape): &(Pose, SharedShape)| Part {
                    translation: pose.translation,
                    rotation: Vec2::new(pose.rotation.re, pose.rotation.im),
                    shape: Self::of(shape),
                };
                Self::Compound {
                    parts: it.shapes().iter().map(part).collect(),
                    flags: it.flags().bits(),
                }
            }
            TypedShape::Voxels(_) => Self::Unsupported("a collider of voxels cannot be saved"),
            TypedShape::Custom(it) => {
                if let Some(EllipseColliderShape(ellipse)) = it.as_shape() {
                    Self::Ellipse { half_size: ellipse.half_size }
                } else if let Some(RegularPolygonColliderShape(polygon)) = it.as_shape() {
                    Self::RegularPolygon { radius: polygon.circumradius(), sides: polygon.sides }
                } else {
                    Self::Unsupported("a collider of a custom shape cannot be saved")
                }
            }
        }
    }

    /// Refuses whatever would make a constructor panic.
    fn build(&self) -> Result<SharedShape, ValueError> {
        macro_rules! rounded {
            ($shape:expr, $border:expr) => {
                match ($shape, $border) {
                    (shape, None) => SharedShape::new(shape),
                    (inner_shape, Some(border)) => SharedShape::new(RoundShape {
                        inner_shape,
                        border_radius: length(*border)?,
                    }),
                }
            };
        }
        let size = |it: &Vec2| Ok::<_, ValueError>(Vec2::new(length(it.x)?, length(it.y)?));
        Ok(match self {
            Self::Circle { radius } => SharedShape::ball(length(*radius)?),
            Self::Ellipse { half_size } => {
                SharedShape::new(EllipseColliderShape(Ellipse { half_size: size(half_size)? }))
            }
            Self::Rectangle { half_size, border } => {
                rounded!(Cuboid::new(size(half_size)?), border)
            }
            Self::Capsule { ends: [a, b], radius } => {
                SharedShape::capsule(point(*a)?, point(*b)?, length(*radius)?)
            }
            Self::Segment { ends: [a, b] } => SharedShape::segment(point(*a)?, point(*b)?),
            Self::Triangle { corners: [a, b, c], border } => {
                rounded!(Triangle::new(point(*a)?, point(*b)?, point(*c)?), border)
            }
            Self::RegularPolygon { radius, sides } => {
                require((3..=4096).contains(sides), "a regular polygon has 3 to 4,096 sides")?;
                require(length(*radius)? >= 1e-4, "the regular polygon is too small")?;
                SharedShape::new(RegularPolygonColliderShape(RegularPolygon::new(*radius, *sides)))
            }
            Self::Polygon { corners, border } => {
                let polygon = ConvexPolygon::from_convex_polyline_unmodified(points(corners)?);
                rounded!(
                    polygon.ok_or_else(|| ValueError::new("the polygon is degenerate"))?,
                    border
                )
            }
            Self::HalfSpace { normal } => SharedShape::halfspace(point(*normal)?),
            Self::Polyline { vertices, indices, flags } => {
                check_indices(indices.as_flattened(), vertices)?;
                let flags = PolylineFlags::from_bits_retain(*flags);
                SharedShape::new(Polyline::with_flags(
                    points(vertices)?,
                    Some(indices.clone()),
                    flags,
                ))
            }
            Self::Mesh { vertices, indices } => {
                check_indices(indices.as_flattened(), vertices)?;
                SharedShape::trimesh(points(vertices)?, indices.clone())
                    .map_err(|error| ValueError::new(error.to_string()))?
            }
            Self::HeightField { heights, scale, holes } => {
                require(heights.len() > 1, "a height field needs two heights")?;
                heights.iter().try_for_each(|height| length(height.abs()).map(drop))?;
                let mut field = HeightField::new(heights.clone(), point(*scale)?);
                for &cell in holes {
                    require(cell < field.num_cells(), "a hole lies outside the height field")?;
                    field.set_segment_removed(cell, true);
                }
                SharedShape::new(field)
            }
            Self::Compound { parts, flags } => {
                require(!parts.is_empty(), "a compound needs a part")?;
                let parts = parts.iter().map(Part::build).collect::<Result<_, _>>()?;
                let flags = CompoundFlags::from_bits_retain(*flags);
                SharedShape::new(Compound::with_flags(parts, flags, None))
            }
            Self::Unsupported(reason) => return Err(ValueError::new(*reason)),
        })
    }
}

impl Part {
    fn build(&self) -> Result<(Pose, SharedShape), ValueError> {
        let shape = self.shape.build()?;
        require(shape.as_composite_shape().is_none(), "a part of a compound has parts itself")?;
        require(self.rotation.is_normalized(), "a part of a compound has no proper rotation")?;
        let rotation = Rotation { re: self.rotation.x, im: self.rotation.y };
        Ok((Pose { rotation, translation: point(self.translation)? }, shape))
    }
}

fn length(length: f32) -> Result<f32, ValueError> {
    let is_fit = (0.0..=MAX_COORDINATE).contains(&length);
    require(is_fit, "a measure of the shape is negative, too large or not a number")
        .map(|()| length)
}

fn point(point: Vec2) -> Result<Vec2, ValueError> {
    length(point.x.abs()).and(length(point.y.abs())).map(|_| point)
}

fn points(points: &[Vec2]) -> Result<Vec<Vec2>, ValueError> {
    points.iter().copied().map(point).collect()
}

fn check_indices(indices: &[u32], vertices: &[Vec2]) -> Result<(), ValueError> {
    require(indices.iter().all(|it| (*it as usize) < vertices.len()), "an index names no vertex")
}
