//! The fuzz targets for values that hold handles and constants.

use tickback::UntrustedSnapshot;
use tickback::prelude::*;
use tickback_catalog::Dice;
use tickback_catalog::web::{Web, check_script, random_script};

use crate::forge::{payload, seal};

/// Whatever is accepted is restored exactly, over a world with other entities.
pub fn restore(input: &[u8]) -> bool {
    let mut web = Web::new(0);
    random_script(&mut Dice(9), 30).into_iter().for_each(|step| web.act(step));
    let Web { store, world, .. } = &mut web;
    let bytes = seal(b"TICKSNAP", store.schema().format_version(), input);
    let Ok(snapshot) = UntrustedSnapshot::new(&bytes).validate(store.schema()) else {
        return false;
    };
    let before = store.state_hash(world).unwrap();
    let is_restored = store.restore(world, &snapshot, TransientPolicy::Keep).is_ok();
    let expected = if is_restored { snapshot.state_hash() } else { before };
    assert_eq!(store.state_hash(world).unwrap(), expected);
    is_restored
}

pub fn snapshot_seeds() -> Vec<Vec<u8>> {
    let state = |seed| check_script(0, &random_script(&mut Dice(seed), 60));
    (0..3).map(|seed| payload(&state(seed).to_bytes()).to_vec()).collect()
}

pub fn operations(input: &[u8]) -> bool {
    let Some((setup, script)) = input.split_first() else { return false };
    check_script(*setup, script[..script.len().min(900)].as_chunks().0);
    true
}

pub fn script_seeds() -> Vec<Vec<u8>> {
    let script = |setup: u8| random_script(&mut Dice(setup.into()), 30).concat();
    (0..4).map(|setup| [vec![setup], script(setup)].concat()).collect()
}
