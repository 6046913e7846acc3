//! The rollback driver, effects, desync detection, the sync test and the ggrs driver.

mod brawl;
mod by_id;
mod crashes;
mod desyncs;
mod driver;
mod effects;
mod four_peers;
mod ggrs_departures;
mod ggrs_sessions;
mod lossy;
mod recording;
mod sync_test;
