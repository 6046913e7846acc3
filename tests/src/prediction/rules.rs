//! Players walk and shoot, and drones fly in straight lines.

use hecs::World;
use tickback::prediction::ServerEffect;
use tickback::prelude::*;
use tickback::presentation::Blend;
use tickback::rollback::{Effect, PlayerId, Step};

#[derive(Debug, Clone, Copy, PartialEq, Persist)]
#[persist(name = "place")]
pub struct Place(pub f32);

impl Blend for Place {
    fn blend(&self, to: &Self, fraction: f32) -> Self {
        Self(self.0.blend(&to.0, fraction))
    }

    fn distance_to(&self, other: &Self) -> f32 {
        (self.0 - other.0).abs()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Persist)]
#[persist(name = "avatar")]
pub struct Avatar {
    pub player: PlayerId,
    pub reload: u8,
}

/// Only its owner may see it.
#[derive(Debug, Clone, Copy, PartialEq, Persist)]
#[persist(name = "secret")]
pub struct Secret(pub u64);

#[derive(Debug, Clone, Copy, PartialEq, Persist)]
#[persist(name = "speed")]
pub struct Speed(pub f32);

#[derive(Debug, Clone, Copy, PartialEq, Persist)]
#[persist(name = "fuse")]
pub struct Fuse(pub u8);

/// Bytes that do not compress.
#[derive(Debug, Clone, PartialEq, Persist)]
#[persist(name = "cargo")]
pub struct Cargo(pub Vec<u64>);

#[derive(Debug, Clone, Copy, PartialEq, Persist)]
#[persist(name = "score")]
pub struct Score(pub u32);

/// No client may see it.
#[derive(Debug, Clone, Copy, PartialEq, Persist)]
#[persist(name = "plan")]
pub struct Plan(pub u64);

#[derive(Debug, Default)]
pub struct Sprite;

#[derive(Debug, Clone, Copy, Default, PartialEq, Persist)]
pub struct Input {
    pub stride: i8,
    pub fires: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Persist)]
pub enum Sound {
    Shot(PersistentId),
    Burst(PersistentId),
    Bell,
}

impl Effect for Sound {
    type Key = Self;

    fn key(&self) -> Self {
        *self
    }

    fn tolerance_ticks(&self) -> u32 {
        if *self == Self::Bell { 20 } else { 3 }
    }
}

impl ServerEffect for Sound {
    fn subject(&self) -> Option<PersistentId> {
        match *self {
            Self::Shot(id) | Self::Burst(id) => Some(id),
            Self::Bell => None,
        }
    }
}

pub const RELOAD: u8 = 9;
pub const FUSE: u8 = 40;

pub fn secret_of(player: PlayerId) -> u64 {
    0x9e37_79b9_7f4a_7c15_u64.wrapping_mul(u64::from(player.0) + 1)
}

pub fn new_store() -> Store {
    let schema = Schema::builder().component::<Place>().component::<Avatar>().component::<Secret>();
    let schema = schema.component::<Speed>().component::<Fuse>().component::<Cargo>();
    let schema = schema.resource::<Score>().resource::<Plan>().local("sprite", |_| Sprite);
    Store::new(schema.build().unwrap(), WorldId(3)).with_order(QueryOrder::ById)
}

pub fn avatar_of(world: &World, player: PlayerId) -> Option<PersistentId> {
    let mut avatars = world.query::<(&PersistentId, &Avatar)>();
    avatars.iter().find(|(_, avatar)| avatar.player == player).map(|(id, _)| *id)
}

pub fn step(store: &mut Store, world: &mut World, step: &mut Step<Input, Sound>) {
    for player in step.inputs().left() {
        avatar_of(world, player).map(|id| store.despawn(world, id));
    }
    for player in step.inputs().joined() {
        let id = store.id_source().reserve_from(player.issuer());
        let avatar = (Avatar { player, reload: 0 }, Place(0.0), Secret(secret_of(player)));
        store.spawn_with_id(world, id, avatar).unwrap();
    }

    let mut shots = Vec::new();
    for (id, avatar, place) in world.query_mut::<(&PersistentId, &mut Avatar, &mut Place)>() {
        if !step.simulates(*id) {
            continue;
        }
        let input = step.inputs().get(avatar.player).copied().unwrap_or_default();
        place.0 += f32::from(input.stride);
        avatar.reload = avatar.reload.saturating_sub(1);
        if input.fires && avatar.reload == 0 {
            avatar.reload = RELOAD;
            shots.push((avatar.player, *place));
            step.emit(Sound::Shot(*id));
        }
    }
    for (player, place) in shots {
        let id = store.id_source().reserve_from(player.issuer());
        store.spawn_with_id(world, id, (place, Speed(2.0), Fuse(FUSE))).unwrap();
    }

    let mut burst = Vec::new();
    let movers = world.query_mut::<(&PersistentId, &mut Place, &Speed, Option<&mut Fuse>)>();
    for (id, place, speed, fuse) in movers.into_iter().filter(|it| step.simulates(*it.0)) {
        place.0 += speed.0;
        if let Some(fuse) = fuse {
            fuse.0 = fuse.0.saturating_sub(1);
            burst.extend((fuse.0 == 0).then_some(*id));
        }
    }
    for id in burst {
        step.emit(Sound::Burst(id));
        store.despawn(world, id);
    }
    if step.tick().0 % 100 == 99 {
        step.emit(Sound::Bell);
    }
}
