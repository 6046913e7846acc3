//! The fuzz target's check, on its seeds with several bytes changed, added or cut.

use tickback_tests::editing::messages::{check, seeds};
use tickback_tests::game::Rng;

#[test]
fn damaged_messages_disturb_nobody_else() {
    let count = std::env::var("TICKBACK_SCHEDULES").map_or(300, |count| count.parse().unwrap());
    let (seeds, mut rng, mut survived) = (seeds(), Rng(5), 0);
    assert!(seeds.iter().all(|seed| check(seed)));
    for mut input in seeds.into_iter().cycle().take(count) {
        for _ in 0..=rng.below(3) {
            let at = rng.below(input.len());
            match rng.below(8) {
                0 => input.insert(at, rng.draw() as u8),
                1 => input.truncate(at + 1),
                2 | 3 => input[at] = [0, 0x7f, 0x80, 0xff][rng.below(4)],
                _ => input[at] ^= 1 << rng.below(8),
            }
        }
        survived += usize::from(check(&input));
    }
    assert!((count / 20..count * 19 / 20).contains(&survived), "{survived} of {count}");
}
