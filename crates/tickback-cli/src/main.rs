//! The `tickback` command. `docs/cli.md` is its reference.
#![forbid(unsafe_code)]

mod commands;
mod difference;
mod error;
mod input;
mod json;
mod parting;
mod source;
mod terminal;
mod viewer;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};
use tickback::{PersistentId, Tick};

use error::{Error, Result};
use source::Moment;

/// Inspects Tickback saves and replays, without the game that wrote them.
#[derive(Parser)]
#[command(name = "tickback", version)]
#[command(
    after_help = "A file to read may be a pipe, or - for standard input.\n\nExit codes: 0 sound or equal; 1 damaged, different or failed; 2 wrong usage; 3 recovered with loss."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show versions, schema, ticks, checkpoints, event keys and sizes
    Info {
        file: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the state as JSON
    Dump {
        file: PathBuf,
        /// The tick of a replay [default: its last]
        #[arg(long, value_name = "N", conflicts_with = "event")]
        tick: Option<u64>,
        /// The entry of a replay with this event key, as `info` prints it
        #[arg(long, value_name = "KEY", allow_hyphen_values = true)]
        event: Option<String>,
        /// Only this entity
        #[arg(long, value_name = "ID")]
        entity: Option<PersistentId>,
    },
    /// Compare two saves field by field, or find where two replays part
    Diff {
        a: PathBuf,
        b: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Check every checksum and invariant
    Verify {
        file: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Write all that is intact to a new file, and list the ticks lost
    Recover {
        #[arg(value_name = "IN")]
        input: PathBuf,
        /// It must not exist
        #[arg(value_name = "OUT")]
        output: PathBuf,
    },
    /// Show one file, or two side by side, in the browser
    View {
        #[arg(value_name = "FILE", num_args = 1..=2, required = true)]
        files: Vec<PathBuf>,
        /// The port on 127.0.0.1 [default: any free one]
        #[arg(long)]
        port: Option<u16>,
        /// Only print the address
        #[arg(long)]
        no_open: bool,
    },
}

/// What a command found. Wrong usage is clap's code 2.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Good = 0,
    Bad = 1,
    RecoveredWithLoss = 3,
}

fn run(command: Command, out: &mut impl Write) -> Result<Verdict> {
    match command {
        Command::Info { file, json } => commands::info::run(&file, json, out),
        Command::Dump { file, tick, event, entity } => {
            let moment = event.map(Moment::Event).or(tick.map(|tick| Moment::Tick(Tick(tick))));
            commands::dump::run(&file, moment.unwrap_or(Moment::End), entity, out)
        }
        Command::Diff { a, b, json } => commands::diff::run([&a, &b], json, out),
        Command::Verify { file, json } => commands::verify::run(&file, json, out),
        Command::Recover { input, output } => commands::recover::run(&input, &output, out),
        Command::View { files, port, no_open } => {
            viewer::run(&files, port.unwrap_or(0), !no_open, out)
        }
    }
}

fn reads_stdin_twice(command: &Command) -> bool {
    match command {
        Command::Diff { a, b, .. } => input::is_stdin(a) && input::is_stdin(b),
        Command::View { files, .. } => {
            files.iter().filter(|file| input::is_stdin(file)).count() > 1
        }
        _ => false,
    }
}

fn main() -> ExitCode {
    let command = Arguments::parse().command;
    if reads_stdin_twice(&command) {
        let message = "only one file can come from standard input";
        Arguments::command().error(ErrorKind::ArgumentConflict, message).exit();
    }
    let mut out = BufWriter::new(terminal::IgnoresClosedPipe(io::stdout().lock()));
    match run(command, &mut out)
        .and_then(|verdict| out.flush().map(|()| verdict).map_err(Error::Output))
    {
        Ok(verdict) => ExitCode::from(verdict as u8),
        Err(error) => {
            let _ = writeln!(io::stderr(), "tickback: {}", terminal::printable(&error.to_string()));
            ExitCode::from(Verdict::Bad as u8)
        }
    }
}
