//! What the game supplies.

use std::fmt::Debug;

use tickback_core::Persist;
use tickback_core::backend::Backend;

use super::{EditId, Entity, Generation, Seed, Site, World};

/// A game's regions and edits. Every method but [`permit`](Self::permit) must give the same result
/// on every peer.
///
/// ```
/// use hecs::{Entity, World};
/// use tickback::editing::{Client, Generation, Host, PlayerId, Rules, Seed, SessionId, Site};
/// use tickback::hecs_0_11::Hecs;
/// use tickback::prelude::*;
///
/// #[derive(Persist)]
/// struct Lamp { room: u8, is_on: bool }
///
/// /// Each room is a region with one lamp. An edit names the room whose lamp is switched.
/// struct House;
///
/// impl Rules for House {
///     type Backend = Hecs;
///     type Region = u8;
///     type Edit = u8;
///     type Effect = ();
///     type Refusal = ();
///
///     fn generate(&self, _: Seed, room: u8, generation: &mut Generation<'_, Self>) {
///         generation.spawn((Lamp { room, is_on: false },));
///     }
///
///     fn region_of(&self, world: &World, entity: Entity) -> Option<u8> {
///         Some(world.get::<&Lamp>(entity).ok()?.room)
///     }
///
///     fn touched(&self, room: &u8) -> impl Iterator<Item = u8> {
///         std::iter::once(*room)
///     }
///
///     fn apply(&self, _: &u8, site: &mut Site<'_, Self>) -> Result<(), ()> {
///         for &(_, entity) in site.entities() {
///             site.world().get::<&mut Lamp>(entity).unwrap().is_on ^= true;
///         }
///         Ok(())
///     }
/// }
///
/// let schema = Schema::builder().component::<Lamp>().build()?;
/// let (mut host_store, mut host_world) = (Store::new(schema.clone(), WorldId(1)), World::new());
/// let mut host = Host::new(House, &host_store, Seed(7), SessionId(1));
/// host.submit(&mut host_store, &mut host_world, &3)?;
///
/// // Ann joins, and is sent the one room that differs from what the seed gives.
/// let (ann, mut store, mut world) = (PlayerId(1), Store::new(schema, WorldId(1)), World::new());
/// let mut client = Client::new(House, &store);
/// host.connect(ann)?;
/// for _frame in 0..4 {
///     while let Some(message) = client.next_message() {
///         host.receive(ann, &message)?;
///     }
///     host.update(&mut host_store, &mut host_world);
///     while let Some(message) = host.next_message(ann) {
///         client.receive(&message)?;
///     }
///     client.update(&mut store, &mut world);
/// }
/// assert!(world.query_mut::<&Lamp>().into_iter().any(|lamp| lamp.room == 3 && lamp.is_on));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Rules: Sized {
    /// The ECS adapter.
    type Backend: Backend;
    /// Names a part of the world, such as a chunk's coordinates. Its encoding has a fixed size.
    type Region: Persist + Copy + Ord + Debug;
    /// What a player does. The host gets it from the network, so any value may turn up.
    type Edit: Persist;
    /// Something to show or play once, when an edit is first applied.
    type Effect;
    /// Why the game refuses an edit.
    type Refusal: Persist + Debug;

    /// Raise it when the meaning of edits or regions changes. A client refuses a host with another.
    const VERSION: u32 = 1;

    /// Spawns what `region` holds before any edit. The result depends on the arguments alone, not
    /// on which other regions exist.
    fn generate(&self, seed: Seed, region: Self::Region, generation: &mut Generation<'_, Self>);

    /// The region that a persistent entity belongs to, or `None` if edits have no part in it.
    fn region_of(&self, world: &World<Self>, entity: Entity<Self>) -> Option<Self::Region>;

    /// The regions that `edit` may read or change, in any order.
    ///
    /// Only one more than [the limit](super::EditLimits::with_regions_per_edit) is taken, repeats
    /// included, so a lazy iterator makes an absurd radius harmless.
    fn touched(&self, edit: &Self::Edit) -> impl Iterator<Item = Self::Region>;

    /// Applies `edit`. It reads and changes only the entities of the site, and may run many times.
    ///
    /// # Errors
    /// If the edit does not fit the world as it is now. What it had changed is restored.
    fn apply(&self, edit: &Self::Edit, site: &mut Site<'_, Self>) -> Result<(), Self::Refusal>;

    /// Whether the world has such a region. By default it is endless.
    fn has_region(&self, region: Self::Region) -> bool {
        let _ = region;
        true
    }

    /// Decides whether its author may make `edit`. It runs once, on the host alone, so it may use
    /// what only the host knows. By default everything is permitted.
    ///
    /// # Errors
    /// The author is given the refusal.
    fn permit(
        &mut self,
        world: &World<Self>,
        id: EditId,
        edit: &Self::Edit,
    ) -> Result<(), Self::Refusal> {
        let _ = (world, id, edit);
        Ok(())
    }
}
