//! A turn-based game on plain hecs.
//!
//! `cargo run --release --example adopt`

mod crypt;

use crypt::{Crypt, scripted};

const TURNS: u64 = 200;

fn main() {
    let mut crypt = Crypt::new(7);
    (0..TURNS).for_each(|turn| crypt.play(scripted(turn)));
    println!("{}", crypt.draw());
}
