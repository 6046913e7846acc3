//! Registering state from any plugin.

use std::any::TypeId;

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_state::prelude::*;
use bevy_state::state::FreelyMutableState;
use tickback_core::{Persist, SchemaBuilder};

use super::registry::register;
use super::{audit, messages, states};
use crate::{Bevy, Schema, keepsakes};

mod sealed {
    pub trait Sealed {}
    impl Sealed for bevy_app::App {}
}

/// Registers state where its type lives: from any plugin, in any order, and as often as you like.
/// `TickbackPlugin::default()` builds the schema from it. It cannot be implemented outside Tickback.
///
/// # Panics
/// Those that save something panic once the schema is built, which is when the app starts, or the
/// first persistent entity is spawned, or a plugin with a finished schema is added.
///
/// ```
/// use bevy_app::App;
/// use bevy_ecs::prelude::*;
/// use tickback::bevy_0_20::prelude::*;
///
/// #[derive(Component, Persist)]
/// #[require(Persistent)]
/// struct Health(u32);
///
/// fn combat(app: &mut App) {
///     app.save_component::<Health>();
/// }
///
/// App::new().add_plugins((combat, TickbackPlugin::default())).update();
/// ```
pub trait SaveAppExt: sealed::Sealed {
    /// Saves the component `T`.
    fn save_component<T: Component + Persist>(&mut self) -> &mut Self;

    /// Saves the resource `T`.
    fn save_resource<T: Resource + Persist>(&mut self) -> &mut Self;

    /// Registers anything else, as in `|schema| schema.transform().hierarchy()`.
    fn save_with(
        &mut self,
        register: impl FnOnce(SchemaBuilder<Bevy>) -> SchemaBuilder<Bevy>,
    ) -> &mut Self;

    /// Adds the message `M` for the systems of the simulation, in place of `add_message`.
    ///
    /// A message lasts for one round of the schedule: the systems after its writer can read it in
    /// the same tick, and the others in the next. A rollback brings that back exactly. Systems
    /// outside the simulation see none: send them an effect.
    fn save_message<M: Message + Persist>(&mut self) -> &mut Self;

    /// Adds the state `S` to the simulation, in place of `insert_state`.
    ///
    /// Its transitions happen at the start of a tick, with `OnExit`, `OnEnter` and the despawning of
    /// state-scoped entities. The first tick enters `initial`. A restore sets it with no transition.
    fn save_state<S: FreelyMutableState + Persist>(&mut self, initial: S) -> &mut Self;

    /// Like [`save_state`](Self::save_state), in place of `add_sub_state`. Its sources must be saved.
    fn save_sub_state<S: SubStates + Persist>(&mut self) -> &mut Self;

    /// Like [`save_state`](Self::save_state), in place of `add_computed_state`. Its sources must be
    /// saved.
    fn save_computed_state<S: ComputedStates + Persist>(&mut self) -> &mut Self;

    /// Keeps the unsaved component `T` from returning with a revived entity, as suits one that
    /// indexes into a plugin's own tables.
    fn forget_on_despawn<T: Component>(&mut self) -> &mut Self;

    /// Keeps the types whose names start with `prefix`, such as `"bevy_sprite::"` or a
    /// `std::any::type_name`, out of [`Unregistered`](crate::Unregistered).
    fn allow_unsaved(&mut self, prefix: &'static str) -> &mut Self;
}

impl SaveAppExt for App {
    #[track_caller]
    fn save_component<T: Component + Persist>(&mut self) -> &mut Self {
        self.save_with(SchemaBuilder::component::<T>)
    }

    #[track_caller]
    fn save_resource<T: Resource + Persist>(&mut self) -> &mut Self {
        self.save_with(SchemaBuilder::resource::<T>)
    }

    #[track_caller]
    fn save_with(
        &mut self,
        add: impl FnOnce(SchemaBuilder<Bevy>) -> SchemaBuilder<Bevy>,
    ) -> &mut Self {
        register(self.world_mut(), add(Schema::builder()));
        self
    }

    #[track_caller]
    fn save_message<M: Message + Persist>(&mut self) -> &mut Self {
        messages::add::<M>(self.save_with(messages::register::<M>).world_mut());
        self
    }

    #[track_caller]
    fn save_state<S: FreelyMutableState + Persist>(&mut self, initial: S) -> &mut Self {
        self.save_with(states::register_mutable::<S>).insert_resource(State::new(initial));
        states::add::<S>(self.init_resource::<NextState<S>>().world_mut(), S::register_state);
        self
    }

    #[track_caller]
    fn save_sub_state<S: SubStates + Persist>(&mut self) -> &mut Self {
        self.save_with(states::register_mutable::<S>).init_resource::<NextState<S>>();
        states::add::<S>(self.world_mut(), S::register_sub_state_systems);
        self
    }

    #[track_caller]
    fn save_computed_state<S: ComputedStates + Persist>(&mut self) -> &mut Self {
        self.save_with(states::register::<S>);
        states::add::<S>(self.world_mut(), S::register_computed_state_systems);
        self
    }

    fn forget_on_despawn<T: Component>(&mut self) -> &mut Self {
        keepsakes::forget(self.world_mut(), TypeId::of::<T>());
        self
    }

    fn allow_unsaved(&mut self, prefix: &'static str) -> &mut Self {
        audit::allow_names(self.world_mut(), prefix);
        self
    }
}
