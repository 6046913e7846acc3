//! The story that the `rollback` and `physics` examples both tell: a ball is pushed into a stack of
//! boxes, and a later kick arrives five ticks late.

use std::error::Error;

use hecs::World;
use tickback::prelude::*;
use tickback::rollback::{Driver, Effect, EffectStatus, Inputs, PlayerId, RollbackOptions, Step};
use tickback::{StateHash, hecs_0_11::Hecs};

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;
/// A change of the ball's velocity.
pub type Push = [f32; 2];

pub const PLAYER: PlayerId = PlayerId(0);
const PUSH: (Tick, Push) = (Tick(60), [12.0, 5.0]);
const LATE_KICK: (Tick, Push) = (Tick(115), [4.0, 6.0]);
const ARRIVAL: Tick = Tick(120);
const SOUND_TOLERANCE_TICKS: u32 = 2;
const MOST_SOUNDS: usize = 4096;

/// The sound of two bodies meeting.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Impact(pub [u64; 2]);

impl Effect for Impact {
    type Key = [u64; 2];

    fn key(&self) -> [u64; 2] {
        self.0
    }

    fn tolerance_ticks(&self) -> u32 {
        SOUND_TOLERANCE_TICKS
    }
}

pub fn input_at(tick: Tick) -> Option<Push> {
    [PUSH, LATE_KICK].into_iter().find(|(at, _)| *at == tick).map(|(_, push)| push)
}

/// What a game that had every input on time ends with.
pub struct OnTime {
    hash: StateHash,
    sounds: Vec<(Tick, Impact)>,
}

impl OnTime {
    pub fn play(
        store: &mut Store,
        world: &mut World,
        mut step: impl FnMut(&mut Store, &mut World, &mut Step<Push, Impact>),
    ) -> Result<Self> {
        let mut sounds = Vec::new();
        for tick in (0..ARRIVAL.0).map(Tick) {
            let mut run = Step::new(tick, Inputs::new().with_player(PLAYER, input_at(tick)));
            step(store, world, &mut run);
            sounds.extend(run.emitted().iter().map(|impact| (tick, *impact)));
        }
        Ok(Self { hash: store.state_hash(world)?, sounds })
    }
}

/// A game that hears of the kick late.
pub struct Late {
    driver: Driver<Hecs, Push, Impact>,
    predicted: StateHash,
    resimulated: StateHash,
    emitted: usize,
    played: Vec<(Tick, Impact)>,
    cancelled: usize,
    confirmed: Vec<(Tick, Impact)>,
}

impl Late {
    pub fn new(store: &mut Store, world: &mut World) -> Result<Self> {
        // A push is over in one tick, so the best guess is that there is none.
        let mut driver =
            Driver::new(store, world, RollbackOptions::default())?.with_prediction(|_| None);
        driver.join(PLAYER, Tick(0))?;
        Ok(Self {
            driver,
            predicted: StateHash::default(),
            resimulated: StateHash::default(),
            emitted: 0,
            played: Vec::with_capacity(MOST_SOUNDS),
            cancelled: 0,
            confirmed: Vec::with_capacity(MOST_SOUNDS),
        })
    }

    pub fn play(
        &mut self,
        store: &mut Store,
        world: &mut World,
        mut step: impl FnMut(&mut Store, &mut World, &mut Step<Push, Impact>),
    ) -> Result<()> {
        let mut counting_step = |store: &mut Store, world: &mut World, run: &mut Step<_, _>| {
            step(store, world, run);
            self.emitted += run.emitted().len();
        };
        for tick in (0..=ARRIVAL.0).map(Tick) {
            let advance = if tick < ARRIVAL {
                if tick < LATE_KICK.0 {
                    self.driver.add_input(PLAYER, tick, input_at(tick))?;
                }
                self.driver.advance(store, world, &mut counting_step)?
            } else {
                self.predicted = store.state_hash(world)?;
                for late in (LATE_KICK.0.0..ARRIVAL.0).map(Tick) {
                    self.driver.add_input(PLAYER, late, input_at(late))?;
                }
                self.driver.settle(store, world, &mut counting_step)?
            };
            for event in advance.effects() {
                match event.status {
                    EffectStatus::Delivered => self.played.push((event.tick, event.effect)),
                    EffectStatus::Cancelled => self.cancelled += 1,
                    EffectStatus::Confirmed => self.confirmed.push((event.tick, event.effect)),
                    _ => {}
                }
            }
        }
        self.resimulated = store.state_hash(world)?;
        Ok(())
    }

    /// Prints the hashes and the sounds, and fails unless the rollback has mended both.
    pub fn compare(&self, on_time: &OnTime) -> Result<()> {
        let repeats = |sounds: &[_]| {
            (0..sounds.len()).filter(|index| sounds[..*index].contains(&sounds[*index])).count()
        };
        let (played, repeated) = (self.played.len(), repeats(&self.played));
        println!("at tick {ARRIVAL}, an input for tick {} arrives", LATE_KICK.0);
        println!("hash without the input     {}", self.predicted);
        println!("hash after resimulating    {}", self.resimulated);
        println!("hash of the on-time world  {}", on_time.hash);
        println!("impacts that steps emitted {}", self.emitted);
        println!("sounds played              {played}, of which {} cancelled", self.cancelled);
        println!("sounds of the on-time game {}", on_time.sounds.len());
        println!("sounds played twice        {repeated}");
        let sounds_are_right = repeated == 0
            && self.confirmed == on_time.sounds
            && played == self.confirmed.len() + self.cancelled;
        let checks = [
            (self.resimulated == on_time.hash, "the resimulated world is not the on-time one"),
            (sounds_are_right, "the sounds are not those of the on-time game"),
            (self.predicted != on_time.hash, "the kick changed nothing, so this shows nothing"),
            (self.emitted > played, "no impact was resimulated, so this shows nothing"),
        ];
        checks.iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, fault)| Err((*fault).into()))
    }
}
