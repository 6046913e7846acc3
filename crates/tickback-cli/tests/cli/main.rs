//! Runs the built binary on the fixtures, on recordings, and on damaged copies of both.

mod completions;
mod csv;
mod damage;
#[allow(dead_code)]
#[path = "../../examples/sample_files/hunt.rs"]
mod hunt;
mod kinds;
mod pipes;
mod reading;
mod server;
#[path = "../../examples/sample_files/town.rs"]
mod town;
mod trim;
mod unhashed;

use std::fs;
use std::ops::RangeInclusive;
use std::process::Command;

use hunt::Hunt;
use serde_json::Value;
use tempfile::TempDir;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures");

struct Output {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Output {
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// A working folder with copies of the fixtures.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for entry in
            fs::read_dir(FIXTURES).unwrap().flatten().filter(|entry| entry.path().is_file())
        {
            fs::copy(entry.path(), folder.0.path().join(entry.file_name())).unwrap();
        }
        folder
    }

    fn with_outcomes(self, name: &str, is_faulty: bool, last: u64) -> Self {
        Hunt::new(20, is_faulty).unwrap().record_outcomes(&self.0.path().join(name), last).unwrap();
        self
    }

    fn with_inputs(self, name: &str, is_faulty: bool, input: fn(u64) -> u8) -> Self {
        Hunt::new(20, is_faulty)
            .unwrap()
            .record_inputs(&self.0.path().join(name), 300, input)
            .unwrap();
        self
    }

    fn with_town(self) -> Self {
        town::record(self.0.path(), 100).unwrap();
        self
    }

    /// Copies a replay with its middle overwritten, and returns the ticks that this loses.
    fn damage(&self, name: &str, copy: &str) -> RangeInclusive<u64> {
        let mut bytes = self.read(name);
        let middle = bytes.len() / 2;
        bytes[middle..][..1200].fill(0xee);
        self.write(copy, &bytes);
        let lost = &self.run(&format!("verify {copy} --json")).json()["lost"][0];
        lost["first_tick"].as_u64().unwrap()..=lost["last_tick"].as_u64().unwrap()
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tickback"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command
    }

    /// Every run also checks that nothing in the output can steer a terminal.
    fn run(&self, arguments: &str) -> Output {
        let output = self.command(arguments).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let is_unsafe = |c: char| (c.is_control() && c != '\n') || c == '\u{202e}';
        assert!(
            !stdout.contains(is_unsafe)
                && !stderr.contains(is_unsafe)
                && !stderr.contains("panicked"),
            "{arguments}: {stderr}"
        );
        Output { code: output.status.code().unwrap(), stdout, stderr }
    }
}
