//! Puts avian's parts and their replacements into the `Simulation` schedule.

use std::any::type_name;
use std::time::Duration;

use avian2d::collider_tree::{ColliderTrees, MovedProxies};
use avian2d::dynamics::joints::joint_graph::JointGraphChange;
use avian2d::dynamics::solver::solver_body::SolverBodyIndex;
use avian2d::physics_transform::PhysicsTransformConfig;
use avian2d::prelude::*;
use bevy::ecs::entity::EntityHashSet;
use bevy::ecs::schedule::{ScheduleLabel, SingleThreadedExecutor};
use bevy::ecs::system::SystemParamItem;
use bevy::prelude::*;
use bevy::tasks::{ComputeTaskPool, TaskPool};
use tickback::bevy_0_20::prelude::*;

use super::events::CollisionEvent;
use super::first::RunsFirst;
use super::{
    bounds, colliders, contacts, events, islands, joints, poses, roster, saved, sleeping, solver,
    trees,
};

/// Runs avian in the `Simulation` schedule, and saves its state. It takes the place of avian's
/// `PhysicsPlugins`, and makes every body, collider and joint persistent.
///
/// ```no_run
/// use avian2d::prelude::*;
/// use bevy::prelude::*;
/// use tickback::bevy_0_20::prelude::*;
/// use tickback_avian::avian2d_0_8::AvianPlugin;
///
/// fn lift(mut bodies: Query<Forces>) {
///     bodies.iter_mut().for_each(|mut body| body.apply_force(Vec2::Y));
/// }
///
/// App::new()
///     .add_plugins((MinimalPlugins, TickbackPlugin::default(), AvianPlugin::default()))
///     .add_systems(Simulation, lift.before(PhysicsSystems::First))
///     .run();
/// ```
#[derive(Debug)]
pub struct AvianPlugin {
    add_detection: fn(&mut App),
    add_effects: fn(&mut App),
}

impl Default for AvianPlugin {
    fn default() -> Self {
        Self { add_detection: add_detection::<()>, add_effects: |_| {} }
    }
}

impl AvianPlugin {
    /// Filters pairs and modifies contacts with `H`, like avian's method of the same name.
    #[must_use]
    pub fn with_collision_hooks<H: CollisionHooks + 'static>(self) -> Self
    where
        for<'w, 's> SystemParamItem<'w, 's, H>: CollisionHooks,
    {
        Self { add_detection: add_detection::<H>, ..self }
    }

    /// Emits every [`CollisionEvent`] as an effect, under a driver whose inputs are `I` and whose
    /// effects are `E`.
    #[must_use]
    pub fn with_effects<I, E>(self) -> Self
    where
        I: Send + Sync + 'static,
        E: From<CollisionEvent> + Send + Sync + 'static,
    {
        let add_effects = |app: &mut App| {
            app.add_systems(Simulation, events::emit::<I, E>.in_set(PhysicsSystems::Writeback));
        };
        Self { add_effects, ..self }
    }
}

impl Plugin for AvianPlugin {
    fn build(&self, app: &mut App) {
        add_avian(app, self.add_detection);
        add_state(app);
        declare_derived(app);
        add_systems(app);
        (self.add_effects)(app);
    }

    fn finish(&self, _: &mut App) {
        // The broad phase expects the pool, which a bare `App` lacks.
        ComputeTaskPool::get_or_init(TaskPool::default);
    }
}

fn add_detection<H: CollisionHooks + 'static>(app: &mut App)
where
    for<'w, 's> SystemParamItem<'w, 's, H>: CollisionHooks,
{
    app.add_plugins((
        BvhBroadPhasePlugin::<H>::default(),
        NarrowPhasePlugin::<Collider, H>::default(),
    ));
}

fn observers(world: &mut World) -> EntityHashSet {
    world.flush();
    world.query_filtered::<Entity, With<Observer>>().iter(world).collect()
}

/// Adds the parts of avian that compute. Their observers only keep books, and would take a restore
/// for a move of the game.
fn add_avian(app: &mut App, add_detection: fn(&mut App)) {
    let theirs = observers(app.world_mut());
    app.add_plugins((
        PhysicsSchedulePlugin::new(Simulation),
        ForcePlugin,
        SolverBodyPlugin,
        SolverSchedulePlugin,
        IntegratorPlugin::default(),
        SolverPlugin::default(),
        CcdPlugin,
        XpbdSolverPlugin,
        BroadPhaseCorePlugin,
        JointPlugin,
        SpatialQueryPlugin::new(Simulation),
    ));
    add_detection(app);
    for observer in observers(app.world_mut()).difference(&theirs) {
        app.world_mut().despawn(*observer);
    }
}

fn add_state(app: &mut App) {
    app.save_with(saved::register)
        .init_resource::<ColliderTrees>()
        .init_resource::<MovedProxies>()
        .init_resource::<PhysicsTransformConfig>()
        .init_resource::<TimeToSleep>()
        .add_message::<JointGraphChange>()
        .init_resource::<bounds::Survey>()
        .init_resource::<contacts::Upheaval>()
        .init_resource::<events::CollisionEvents>()
        .init_resource::<islands::Islands>()
        .init_resource::<joints::Joints>()
        .init_resource::<roster::Roster>()
        .init_resource::<saved::Contacts>()
        .register_required_components::<RigidBody, Persistent>()
        .register_required_components::<Collider, Persistent>()
        .register_required_components::<FixedJoint, Persistent>()
        .register_required_components::<RevoluteJoint, Persistent>()
        .register_required_components::<PrismaticJoint, Persistent>()
        .register_required_components::<DistanceJoint, Persistent>()
        .register_required_components::<Position, Transform>()
        .register_required_components::<RigidBody, poses::AgreedPose>()
        .register_required_components::<RigidBody, sleeping::Slumber>()
        .register_required_components_with::<Collider, Position>(|| Position::PLACEHOLDER)
        .register_required_components_with::<Collider, Rotation>(|| Rotation::PLACEHOLDER)
        .register_required_components::<Collider, ColliderTransform>()
        .register_required_components::<Collider, poses::AgreedPose>()
        .register_required_components::<Collider, bounds::Footprint>()
        .register_required_components::<Collider, colliders::ShapeCache>()
        .add_observer(colliders::welcome)
        .add_observer(colliders::spare_former_colliders);
}

/// Tells Tickback what is derived, and so rightly unsaved.
fn declare_derived(app: &mut App) {
    app.forget_on_despawn::<ColliderOf>()
        .forget_on_despawn::<RigidBodyColliders>()
        .forget_on_despawn::<SolverBodyIndex>()
        .forget_on_despawn::<XpbdVelocityProjection>();
    // Ray casters and shape casters are not among these, so a game that uses them is warned.
    for prefix in [
        "tickback_avian::",
        "avian2d::collider_tree::",
        "avian2d::collision::",
        "avian2d::dynamics::",
        "avian2d::physics_transform::",
        "avian2d::schedule::",
        "avian2d::spatial_query::diagnostics::",
        type_name::<Time<Substeps>>(),
        type_name::<Messages<CollisionStart>>(),
        type_name::<Messages<CollisionEnd>>(),
    ] {
        app.allow_unsaved(prefix);
    }
}

/// Derives from saved state what the game's systems can ask avian before the step.
#[derive(ScheduleLabel, Debug, Clone, PartialEq, Eq, Hash)]
struct BeginTick;

fn begin_tick(world: &mut World) -> Result {
    if !world.contains_resource::<joints::SystemsReplaced>() {
        joints::replace_systems(world)?;
    }
    world.run_schedule(BeginTick);
    Ok(())
}

/// avian takes one more step after a pause, with the length of a substep that is not saved.
fn stop_paused_clock(mut time: ResMut<Time<Physics>>) {
    if time.is_paused() {
        time.advance_by(Duration::ZERO);
    }
}

fn add_systems(app: &mut App) {
    let structure = || {
        (
            (roster::call_roll, colliders::attach, joints::list_joints).chain_ignore_deferred(),
            (colliders::list_by_body, colliders::fit_shapes, poses::read_transforms),
        )
            .chain()
    };
    let space = || (poses::place_child_colliders, bounds::survey, trees::build_trees).chain();
    let graph = || (contacts::load_contacts, contacts::list_colliding_entities).chain();

    app.add_systems(BeginTick, (events::forget_messages, structure(), space(), graph()).chain())
        .edit_schedule(BeginTick, |schedule| {
            schedule.set_executor(SingleThreadedExecutor::new());
        })
        .edit_schedule(Simulation, |schedule| {
            let first = IntoSystem::<(), (), _>::into_system(begin_tick);
            schedule.add_build_pass(RunsFirst(first.system_type())).add_systems(first);
        });

    // The game has had its turn since, so all of it is derived again.
    let prepare = (
        (events::forget_events, stop_paused_clock),
        structure(),
        (colliders::weigh_bodies, colliders::measure_bodies).chain(),
        (
            joints::reset::<FixedJoint>,
            joints::reset::<RevoluteJoint>,
            joints::reset::<PrismaticJoint>,
            joints::reset::<DistanceJoint>,
        ),
    );
    app.add_systems(
        Simulation,
        (
            prepare.chain().in_set(PhysicsSystems::Prepare),
            poses::write_transforms.in_set(PhysicsSystems::Writeback),
        ),
    );

    let before_solving = (
        events::report,
        sleeping::find_islands,
        sleeping::wake,
        solver::list_solver_bodies,
        solver::colour_contacts,
    );
    let after_solving = (
        solver::clear_local_forces,
        sleeping::fall_asleep,
        contacts::save_contacts,
        space(),
        bounds::leave_footprints,
    );
    app.add_systems(
        PhysicsSchedule,
        (
            (space(), graph())
                .chain()
                .after(PhysicsStepSystems::First)
                .before(PhysicsStepSystems::BroadPhase),
            before_solving
                .chain()
                .after(PhysicsStepSystems::NarrowPhase)
                .before(PhysicsStepSystems::Solver),
            after_solving.chain().in_set(PhysicsStepSystems::Sleeping),
        )
            .ambiguous_with_all(),
    );
}
