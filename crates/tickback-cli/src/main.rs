//! The `tickback` command. `docs/cli.md` is its reference.
#![forbid(unsafe_code)]

mod arguments;
mod commands;
mod difference;
mod error;
mod fields;
mod input;
mod json;
mod output;
mod parting;
mod source;
mod terminal;
mod viewer;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::CommandFactory;

use arguments::{Arguments, Command};
use error::{Error, Result};
use source::Moment;

/// What a command found. Wrong usage is clap's code 2.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Good = 0,
    Bad = 1,
    WithLoss = 3,
}

fn run(command: Command, out: &mut impl Write) -> Result<Verdict> {
    match command {
        Command::Info { file, json } => commands::info::run(&file, json, out),
        Command::Dump { file, tick, event, entity } => {
            let moment = event.map(Moment::Event).or(tick.map(Moment::Tick));
            commands::dump::run(&file, moment.unwrap_or(Moment::End), entity, out)
        }
        Command::Diff { a, b, json } => commands::diff::run([&a, &b], json, out),
        Command::Verify { file, json } => commands::verify::run(&file, json, out),
        Command::Recover { input, output } => commands::recover::run(&input, &output, out),
        Command::Trim { input, output, span } => {
            commands::trim::run(&input, &output, span.ticks(), out)
        }
        Command::Csv { file, fields, entity, span } => {
            commands::csv::run(&file, &fields, &entity, span.ticks(), out)
        }
        Command::Completions { shell } => {
            // The generator panics if a write fails, which one to memory cannot.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "tickback", &mut script);
            out.write_all(&script)?;
            Ok(Verdict::Good)
        }
        Command::View { files, port, no_open } => {
            viewer::run(&files, port.unwrap_or(0), !no_open, out)
        }
    }
}

fn main() -> ExitCode {
    let command = arguments::parse();
    let mut out = BufWriter::new(terminal::IgnoresClosedPipe(io::stdout().lock()));
    match run(command, &mut out)
        .and_then(|verdict| out.flush().map(|()| verdict).map_err(Error::Output))
    {
        Ok(verdict) => ExitCode::from(verdict as u8),
        Err(error) => {
            terminal::remark(&error.to_string());
            ExitCode::from(Verdict::Bad as u8)
        }
    }
}
