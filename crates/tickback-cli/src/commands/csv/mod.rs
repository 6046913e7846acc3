//! `tickback csv`

mod cell;
mod columns;
mod states;

use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::path::Path;

use tickback::{PersistentId, Snapshot, Tick};

use self::columns::{Column, chosen_rows};
use self::states::States;
use crate::error::Result;
use crate::source::{NEEDS_GAME, Source};
use crate::terminal::{progress, remark};
use crate::{Verdict, fields};

pub fn run(
    path: &Path,
    paths: &[String],
    entities: &[PersistentId],
    wanted: RangeInclusive<Tick>,
    out: &mut impl Write,
) -> Result<Verdict> {
    let mut source = Source::open(path)?;
    let needs_game = source.needs_game();
    let cut_after = source.log().filter(|log| !log.is_finished()).and_then(|log| log.last_tick());
    let cut_after = cut_after.filter(|last| last < wanted.end());
    let mut states = States::new(&mut source, &wanted)?;
    let columns = columns::find(&mut states, paths, entities)?;

    let mut table = csv::Writer::from_writer(out);
    let names = columns.iter().map(|column| cell::text(&column.path));
    table
        .write_record(["tick".into(), "entity".into()].into_iter().chain(names))
        .map_err(io::Error::from)?;
    let lost = states.visit(progress("exporting"), |tick, snapshot| {
        write_state(&mut table, tick, snapshot, &columns, entities).map_err(io::Error::from)?;
        Ok(true)
    })?;
    table.flush()?;

    if needs_game {
        remark(&format!("{NEEDS_GAME} Only the stored ones have rows."));
    }
    for ticks in &lost {
        remark(&format!("ticks {} to {} are lost, and have no rows", ticks.start(), ticks.end()));
    }
    if let Some(last) = cut_after {
        remark(&format!("the file is not finished, so whatever followed tick {last} is lost"));
    }
    Ok(if lost.is_empty() && cut_after.is_none() { Verdict::Good } else { Verdict::WithLoss })
}

fn write_state(
    table: &mut csv::Writer<impl Write>,
    tick: Option<Tick>,
    snapshot: &Snapshot,
    columns: &[Column],
    entities: &[PersistentId],
) -> csv::Result<()> {
    let tick = tick.map(|tick| tick.to_string()).unwrap_or_default();
    let resources = fields::resources(snapshot);
    let mut write = |entity: String, components: &fields::Values<'_>| {
        let cells = columns.iter().map(|column| {
            let values = if column.is_resource { &resources } else { components };
            fields::find(values, &column.path).map(cell::value).unwrap_or_default()
        });
        table.write_record([tick.clone(), entity].into_iter().chain(cells))
    };
    let is_wanted = |name: &str| columns.iter().any(|column| column.type_name == name);
    let mut rows: Vec<_> = chosen_rows(snapshot, entities, is_wanted).collect();
    if rows.is_empty() && resources.iter().any(|(name, _)| is_wanted(name)) {
        return write(String::new(), &Vec::new());
    }
    rows.sort_by_key(|row| row.id());
    rows.into_iter().try_for_each(|row| write(cell::id(row.id()), &fields::components(row)))
}
