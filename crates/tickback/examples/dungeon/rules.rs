//! One tick of the game.
//!
//! A loop runs in id order if it rolls the dice, leads to a spawn, or lets one entity overrule
//! another. The order of a plain query differs from peer to peer, and after a rollback.

use hecs::{Entity, Satisfies, With, World};
use tickback::prelude::*;
use tickback::rollback::Inputs;

use crate::Result;
use crate::dice::Dice;
use crate::map::Map;
use crate::players::{Command, PLAYERS};
use crate::state::{self, Grave, HEADINGS, Heading, Health, Hero, Position, Projectile};
use crate::statuses::{self, Blinded, FULL_HEALTH, Frozen, Hasted, Shielded, Spell};

const SEED: u64 = 1;
const CREATURES: usize = 5_000;
const MOST_SPELLS_AT_START: u32 = 3;
const TICKS_PER_MOVE: u32 = 4;
const TICKS_PER_CAST: u32 = 150;
const RANGE_TILES: u32 = 30;
const HIT_DAMAGE: i32 = 20;
const LONGEST_STATUS_TICKS: u32 = 360;
const GRAVE_TICKS: u32 = 20;

type Creature<'a> = With<(Entity, &'a PersistentId, &'a mut Position, Conditions<'a>), &'a Health>;
type Conditions<'a> = (Satisfies<&'a Frozen>, Satisfies<&'a Hasted>, Satisfies<&'a Blinded>);

pub fn new_game() -> Result<(Store, World)> {
    let (mut store, mut world, mut dice) = (state::new_store()?, World::new(), Dice(SEED));
    for player in PLAYERS {
        store.spawn(&mut world, (Position::random(&mut dice), Hero(player)));
    }
    // The fight is already under way, so that the first frames are as busy as the last.
    for _ in 0..CREATURES {
        let health = Health(1 + dice.roll(FULL_HEALTH.cast_unsigned()).cast_signed());
        let creature = world.spawn((store.reserve_id(), Position::random(&mut dice), health));
        for _ in 0..dice.roll(MOST_SPELLS_AT_START + 1) {
            let spell = dice.pick(&Spell::ALL);
            spell.afflict(&mut world, creature, dice.roll(LONGEST_STATUS_TICKS))?;
        }
    }
    store.insert_resource(Map::random(&mut dice))?;
    store.insert_resource(dice)?;
    Ok((store, world))
}

/// Working memory. It carries nothing from one step to the next, so it is not saved.
#[derive(Default)]
pub struct Rules {
    occupants: Vec<Option<(PersistentId, Entity)>>,
    casts: Vec<(Position, Projectile)>,
    hits: Vec<(Entity, Spell)>,
    replaced: Vec<(Entity, Position)>,
    expired: Vec<Entity>,
}

impl Rules {
    pub fn step(
        &mut self,
        store: &mut Store,
        world: &mut World,
        inputs: &Inputs<Command>,
    ) -> Result<()> {
        // A copy, since spawning borrows the store mutably.
        let mut dice = *store.resource::<Dice>()?;
        self.command_heroes(store, world, inputs);
        self.move_creatures(store, world, &mut dice);
        for projectile in self.casts.drain(..) {
            store.spawn(world, projectile);
        }
        self.fly_projectiles(store, world)?;
        self.land_hits(world, &mut dice)?;
        statuses::run(world, &mut self.expired)?;
        self.bury_the_dead(store, world)?;
        self.open_graves(store, world)?;
        *store.resource_mut::<Dice>()? = dice;
        Ok(())
    }

    fn command_heroes(&mut self, store: &Store, world: &mut World, inputs: &Inputs<Command>) {
        for (id, position, Hero(player)) in
            store.query_mut_by_id::<(&PersistentId, &mut Position, &Hero)>(world)
        {
            let Some(command) = inputs.get(*player) else { continue };
            position.advance(command.heading);
            if let Some(spell) = command.spell {
                self.cast(*id, *position, command.heading, spell);
            }
        }
    }

    fn move_creatures(&mut self, store: &Store, world: &mut World, dice: &mut Dice) {
        self.occupants.clear();
        self.occupants.resize(Position::TILES, None);
        for (entity, id, position, conditions) in store.query_mut_by_id::<Creature>(world) {
            let (is_frozen, is_hasted, is_blinded) = conditions;
            if !is_frozen && (is_hasted || dice.one_in(TICKS_PER_MOVE)) {
                position.advance(dice.pick(&HEADINGS));
            }
            if !is_blinded && dice.one_in(TICKS_PER_CAST) {
                self.cast(*id, *position, dice.pick(&HEADINGS), dice.pick(&Spell::ALL));
            }
            self.occupants[position.tile()] = Some((*id, entity));
        }
    }

    fn cast(&mut self, caster: PersistentId, from: Position, heading: Heading, spell: Spell) {
        self.casts.push((from, Projectile { caster, heading, spell, tiles_left: RANGE_TILES }));
    }

    fn fly_projectiles(&mut self, store: &Store, world: &mut World) -> Result<()> {
        let mut map = store.resource_mut::<Map>()?;
        for (entity, position, projectile) in
            store.query_mut_by_id::<(Entity, &mut Position, &mut Projectile)>(world)
        {
            position.advance(projectile.heading);
            projectile.tiles_left -= 1;
            let victim = self.occupants[position.tile()].filter(|(id, _)| *id != projectile.caster);
            if let Some((_, victim)) = victim {
                self.hits.push((victim, projectile.spell));
            }
            if victim.is_some() || map.chip(*position) || projectile.tiles_left == 0 {
                self.expired.push(entity);
            }
        }
        for projectile in self.expired.drain(..) {
            world.despawn(projectile)?;
        }
        Ok(())
    }

    fn land_hits(&mut self, world: &mut World, dice: &mut Dice) -> Result<()> {
        for (victim, spell) in self.hits.drain(..) {
            let (health, is_shielded) =
                world.query_one_mut::<(&mut Health, Satisfies<&Shielded>)>(victim)?;
            if !is_shielded {
                health.0 -= HIT_DAMAGE;
            }
            spell.afflict(world, victim, dice.roll(LONGEST_STATUS_TICKS))?;
        }
        Ok(())
    }

    fn bury_the_dead(&mut self, store: &mut Store, world: &mut World) -> Result<()> {
        for (entity, position, health) in
            store.query_mut_by_id::<(Entity, &Position, &Health)>(world)
        {
            if health.0 <= 0 {
                self.replaced.push((entity, *position));
            }
        }
        for (creature, position) in self.replaced.drain(..) {
            world.despawn(creature)?;
            store.spawn(world, (position, Grave { ticks_left: GRAVE_TICKS }));
        }
        Ok(())
    }

    fn open_graves(&mut self, store: &mut Store, world: &mut World) -> Result<()> {
        for (entity, position, grave) in
            store.query_mut_by_id::<(Entity, &Position, &mut Grave)>(world)
        {
            grave.ticks_left -= 1;
            if grave.ticks_left == 0 {
                self.replaced.push((entity, *position));
            }
        }
        for (grave, position) in self.replaced.drain(..) {
            world.despawn(grave)?;
            store.spawn(world, (position, Health(FULL_HEALTH)));
        }
        Ok(())
    }
}
