//! Times each operation beside its baseline, and prints one `name value` pair a line.
//!
//! Arguments select the lines whose names contain them. With `TICKBACK_TIMES` set, the times behind
//! each ratio go to stderr.

mod editing;
mod live;
mod presentation;
mod replay;
mod rollback;
mod scenery;
mod snapshots;

use tickback_benches::timing::Lines;

fn main() {
    let lines = Lines::from_arguments();
    live::print(&lines);
    scenery::print(&lines);
    snapshots::print(&lines);
    replay::print(&lines);
    rollback::print(&lines);
    editing::print(&lines);
    presentation::print(&lines);
}
