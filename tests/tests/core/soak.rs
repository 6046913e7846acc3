//! The start of the long game in `tests/soak`.

#[test]
fn ten_thousand_ticks_with_rollbacks_end_in_the_known_hash() {
    tickback_soak::check_known_hashes();
}
