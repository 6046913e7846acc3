//! A stand-in for a renderer. It attaches and removes sprites outside the step, at its own pace.

use hecs::{Entity, World};

use crate::Result;
use crate::state::Position;
use crate::statuses::Invisible;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Sprite {
    animation_frame: u32,
}

pub struct Pace {
    pub frames_per_draw: u64,
    pub loads_per_draw: usize,
}

pub struct View {
    pace: Pace,
    /// The sprites as the last draw left them.
    drawn: Vec<(Entity, Sprite)>,
    pending: Vec<Entity>,
    /// How many sprites a draw has found as the one before had left them.
    pub sprites_kept: usize,
}

impl View {
    pub fn new(pace: Pace) -> Self {
        Self { pace, drawn: Vec::new(), pending: Vec::new(), sprites_kept: 0 }
    }

    pub fn update(&mut self, frame: u64, world: &mut World) -> Result<()> {
        if frame.is_multiple_of(self.pace.frames_per_draw) {
            self.check_survivors(world)?;
            self.unload_invisible(world)?;
            self.load_visible(world)?;
            self.animate(world);
        }
        Ok(())
    }

    /// Sprites are not hashed, so the comparison of hashes would miss one that a rollback harmed.
    fn check_survivors(&mut self, world: &mut World) -> Result<()> {
        for (entity, drawn) in self.drawn.drain(..) {
            let Ok(sprite) = world.query_one_mut::<Option<&Sprite>>(entity) else { continue };
            if sprite != Some(&drawn) {
                return Err(format!("the sprite of {entity:?} was lost or changed").into());
            }
            self.sprites_kept += 1;
        }
        Ok(())
    }

    fn unload_invisible(&mut self, world: &mut World) -> Result<()> {
        self.pending.extend(world.query_mut::<Entity>().with::<(&Sprite, &Invisible)>());
        for entity in self.pending.drain(..) {
            world.remove_one::<Sprite>(entity)?;
        }
        Ok(())
    }

    fn load_visible(&mut self, world: &mut World) -> Result<()> {
        let bare = world.query_mut::<Entity>().with::<&Position>().without::<&Sprite>();
        let visible = bare.without::<&Invisible>().into_iter();
        self.pending.extend(visible.take(self.pace.loads_per_draw));
        for entity in self.pending.drain(..) {
            world.insert_one(entity, Sprite::default())?;
        }
        Ok(())
    }

    fn animate(&mut self, world: &mut World) {
        for (entity, sprite) in world.query_mut::<(Entity, &mut Sprite)>() {
            sprite.animation_frame += 1;
            self.drawn.push((entity, *sprite));
        }
    }
}
