//! Snapshots, restore, hashes and files, on hecs. One binary, so that it links once.

mod corpus;
mod properties;
