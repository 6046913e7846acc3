//! Cells of every size that some kernel of the hash treats apart, in tables with odd rows at the end.

use hecs::World;
use tickback::__private::{HashKernel, state_hash_by};
use tickback::prelude::*;

use crate::{Outcome, Transcript};

#[derive(Persist)]
struct Cell<const SIZE: usize>([u8; SIZE]);

fn hash_cells<const SIZE: usize>(transcript: &mut Transcript) -> Outcome {
    let mut store = Store::new(Schema::builder().component::<Cell<SIZE>>().build()?, WorldId(1));
    let (mut world, mut random) = (World::new(), 1u64);
    for rows in 1..=1100 {
        let bytes = [(); SIZE].map(|()| {
            random = random.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
            (random >> 56) as u8
        });
        store.spawn(&mut world, (Cell(bytes),));
        if rows > 21 && rows < 1097 {
            continue;
        }
        let hash = store.capture(&world)?.state_hash();
        for kernel in HashKernel::available() {
            if state_hash_by(kernel, &mut store, &world)? != hash {
                return Err(format!("{} differs on {rows} cells of {SIZE}", kernel.name()).into());
            }
        }
        transcript.note(&format!("hash_of_{rows}_cells_of_{SIZE}"), hash);
    }
    Ok(())
}

pub fn play(transcript: &mut Transcript) -> Outcome {
    macro_rules! sizes {
        ($($size:literal)*) => { $(hash_cells::<$size>(transcript)?;)* };
    }
    sizes!(1 2 3 4 7 8 12 15 16 17 20 32 47 64 65);
    Ok(())
}
