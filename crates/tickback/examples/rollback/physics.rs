//! Boxes and a ball that fall, collide and slide, solved with sequential impulses.
//!
//! Contacts are solved in query order, and each one changes the next. So the result is the same
//! only if a restore brings back the order as well as the values.

use hecs::World;
use tickback::prelude::*;

const STEP_SECONDS: f32 = 1.0 / 60.0;
const SOLVER_PASSES: usize = 12;
const FRICTION: f32 = 0.4;
const ALLOWED_OVERLAP: f32 = 0.005;
const AUDIBLE_SPEED: f32 = 1.0;
const PUSH_OUT_PER_STEP: f32 = 0.2;

#[derive(Clone, Copy, Persist)]
#[persist(name = "position")]
pub struct Position(pub [f32; 2]);

#[derive(Clone, Copy, Persist)]
#[persist(name = "velocity")]
pub struct Velocity(pub [f32; 2]);

#[derive(Clone, Copy, Persist)]
#[persist(name = "body")]
pub struct Body {
    pub outline: Outline,
    /// 0 for a body that nothing moves.
    pub inverse_mass: f32,
}

#[derive(Clone, Copy, Persist)]
#[persist(name = "outline")]
pub enum Outline {
    Box { half_size: [f32; 2] },
    Ball { radius: f32 },
}

#[derive(Clone, Copy, Persist)]
#[persist(name = "gravity")]
pub struct Gravity(pub f32);

struct Contact {
    bodies: [usize; 2],
    /// From the first body to the second.
    normal: [f32; 2],
    depth: f32,
    impulse: f32,
}

/// Working memory. It holds nothing from one step to the next, so it is not saved.
pub struct Solver {
    bodies: Vec<(Position, Velocity, Body)>,
    ids: Vec<PersistentId>,
    contacts: Vec<Contact>,
}

impl Solver {
    pub fn new(bodies: usize) -> Self {
        Self {
            bodies: Vec::with_capacity(bodies),
            ids: Vec::with_capacity(bodies),
            contacts: Vec::with_capacity(bodies * bodies),
        }
    }

    /// Calls `on_impact` for each pair of bodies that meets fast enough to be heard.
    pub fn step(
        &mut self,
        world: &mut World,
        Gravity(gravity): Gravity,
        mut on_impact: impl FnMut([PersistentId; 2]),
    ) {
        self.bodies.clear();
        self.ids.clear();
        for (id, position, velocity, body) in
            world.query_mut::<(&PersistentId, &Position, &mut Velocity, &Body)>()
        {
            self.ids.push(*id);
            if body.inverse_mass > 0.0 {
                velocity.0[1] += gravity * STEP_SECONDS;
            }
            self.bodies.push((*position, *velocity, *body));
        }
        self.find_contacts();
        for contact in &self.contacts {
            let [Velocity(a), Velocity(b)] = contact.bodies.map(|body| self.bodies[body].1);
            if dot([a[0] - b[0], a[1] - b[1]], contact.normal) > AUDIBLE_SPEED {
                on_impact(contact.bodies.map(|body| self.ids[body]));
            }
        }
        for _ in 0..SOLVER_PASSES {
            self.contacts.iter_mut().for_each(|contact| solve(contact, &mut self.bodies));
        }
        let query = world.query_mut::<(&mut Position, &mut Velocity, &Body)>();
        for ((position, velocity, _), (_, solved, _)) in query.into_iter().zip(&self.bodies) {
            *velocity = *solved;
            position.0 = [0, 1].map(|axis| position.0[axis] + velocity.0[axis] * STEP_SECONDS);
        }
    }

    fn find_contacts(&mut self) {
        self.contacts.clear();
        for (second, (to, _, b)) in self.bodies.iter().enumerate() {
            for (first, (from, _, a)) in self.bodies[..second].iter().enumerate() {
                if let Some((normal, depth)) =
                    overlap([0, 1].map(|axis| to.0[axis] - from.0[axis]), a.outline, b.outline)
                {
                    self.contacts.push(Contact {
                        bodies: [first, second],
                        normal,
                        depth,
                        impulse: 0.0,
                    });
                }
            }
        }
    }
}

/// Both outlines are boxes with rounded corners, and so is their sum.
fn overlap(offset: [f32; 2], a: Outline, b: Outline) -> Option<([f32; 2], f32)> {
    let [(half_a, radius_a), (half_b, radius_b)] = [a, b].map(|outline| match outline {
        Outline::Box { half_size } => (half_size, 0.0),
        Outline::Ball { radius } => ([0.0; 2], radius),
    });
    let gap = [0, 1].map(|axis| offset[axis].abs() - half_a[axis] - half_b[axis]);
    let outside = gap.map(|gap| gap.max(0.0));
    let (direction, distance) = match dot(outside, outside).sqrt() {
        0.0 if gap[0] > gap[1] => ([1.0, 0.0], gap[0]),
        0.0 => ([0.0, 1.0], gap[1]),
        distance => (outside.map(|part| part / distance), distance),
    };
    let depth = radius_a + radius_b - distance;
    (depth > 0.0).then(|| ([0, 1].map(|axis| direction[axis].copysign(offset[axis])), depth))
}

fn solve(contact: &mut Contact, bodies: &mut [(Position, Velocity, Body)]) {
    let [(_, Velocity(a), body_a), (_, Velocity(b), body_b)] =
        bodies.get_disjoint_mut(contact.bodies).expect("two bodies");
    let (normal, tangent) = (contact.normal, [-contact.normal[1], contact.normal[0]]);
    let relative = [b[0] - a[0], b[1] - a[1]];
    let mass = 1.0 / (body_a.inverse_mass + body_b.inverse_mass);
    let separation = PUSH_OUT_PER_STEP * (contact.depth - ALLOWED_OVERLAP).max(0.0) / STEP_SECONDS;

    let push = ((separation - dot(relative, normal)) * mass).max(-contact.impulse);
    contact.impulse += push;
    let grip = FRICTION * contact.impulse / SOLVER_PASSES as f32;
    let drag = (-dot(relative, tangent) * mass).clamp(-grip, grip);
    for axis in 0..2 {
        let impulse = push * normal[axis] + drag * tangent[axis];
        a[axis] -= impulse * body_a.inverse_mass;
        b[axis] += impulse * body_b.inverse_mass;
    }
}

fn dot(a: [f32; 2], b: [f32; 2]) -> f32 {
    a[0] * b[0] + a[1] * b[1]
}
