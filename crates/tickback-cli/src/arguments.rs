//! What the user types.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{ArgGroup, Args, CommandFactory, Parser, Subcommand, ValueHint};
use clap_complete::Shell;
use tickback::{PersistentId, Tick};

use crate::input::is_stdin;

/// Inspects Tickback saves and replays, without the game that wrote them.
#[derive(Parser)]
#[command(name = "tickback", version)]
#[command(
    after_help = "A file to read may be a pipe, or - for standard input.\n\nExit codes: 0 sound or equal; 1 damaged, different or failed; 2 wrong usage; 3 recovered or exported with loss."
)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
pub enum Command {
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
        #[arg(value_parser = tick, allow_negative_numbers = true)]
        tick: Option<Tick>,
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
    /// Copy a range of ticks into a new, small replay
    #[command(group = ArgGroup::new("range").args(["from", "to"]).multiple(true).required(true))]
    #[command(override_usage = "tickback trim <IN> <OUT> [--from <N>] [--to <N>]")]
    Trim {
        #[arg(value_name = "IN")]
        input: PathBuf,
        /// It must not exist
        #[arg(value_name = "OUT")]
        output: PathBuf,
        #[command(flatten)]
        span: Span,
    },
    /// Print fields over time as CSV, with a row for each stored tick and entity
    Csv {
        file: PathBuf,
        /// A path as `diff` and the viewer show it, such as position.x; a struct gives all its fields
        #[arg(value_name = "FIELD", required = true, value_hint = ValueHint::Other)]
        fields: Vec<String>,
        /// Only these entities
        #[arg(long, value_name = "ID", value_delimiter = ',')]
        entity: Vec<PersistentId>,
        #[command(flatten)]
        span: Span,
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
    /// Print a script that completes this command in a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: Shell,
    },
}

#[derive(Args)]
pub struct Span {
    /// The first tick [default: the file's first]
    #[arg(long, value_name = "N", value_parser = tick, allow_negative_numbers = true)]
    from: Option<Tick>,
    /// The last tick, which is included [default: the file's last]
    #[arg(long, value_name = "N", value_parser = tick, allow_negative_numbers = true)]
    to: Option<Tick>,
}

impl Span {
    pub fn ticks(&self) -> RangeInclusive<Tick> {
        self.from.unwrap_or(Tick(0))..=self.to.unwrap_or(Tick(u64::MAX))
    }
}

fn tick(text: &str) -> Result<Tick, &'static str> {
    text.trim().parse().map(Tick).map_err(|_| {
        "a tick is one whole number from 0 up, in digits alone; `tickback info` shows a file's ticks"
    })
}

/// Ends the process with code 2 if the usage is wrong.
pub fn parse() -> Command {
    let command = Arguments::parse().command;
    let twice = "only one file can come from standard input";
    let conflict = match &command {
        Command::Diff { a, b, .. } if is_stdin(a) && is_stdin(b) => twice,
        Command::View { files, .. } if files.iter().filter(|file| is_stdin(file)).count() > 1 => {
            twice
        }
        Command::Trim { span, .. } | Command::Csv { span, .. } if span.ticks().is_empty() => {
            "--from is after --to"
        }
        Command::Trim { output, .. } if is_stdin(output) => {
            "trim checks what it has written, so OUT must be a file and not -"
        }
        _ => return command,
    };
    Arguments::command().error(ErrorKind::ArgumentConflict, conflict).exit()
}
