//! Loads a state entity by entity, after the migrations of the whole state have edited it.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::mem;

use super::columns::{ColumnLoader, successor};
use super::convert::Converter;
use super::draft::Draft;
use super::error::MigrateError;
use super::holder::{Holder, Origin};
use super::options::LoadOptions;
use super::report::LoadReport;
use super::tables::as_source;
use crate::inspect::{TypeIndex, Value};
use crate::persist::Label;
use crate::schema::StateMigration;
use crate::snapshot::Rewrite;
use crate::{Limits, PersistentId, SchemaInfo, Snapshot};

type Run = Box<dyn Fn(&mut Draft<'_>) -> Result<(), Box<dyn Error + Send + Sync>> + Send + Sync>;

pub(crate) fn state_migration(old: Label, run: Run) -> StateMigration {
    StateMigration { old, run: Box::new(run) }
}

pub(super) fn is_due(saved: &Snapshot, schema: &SchemaInfo) -> bool {
    schema.state_migrations().iter().any(|step| was_saved_for(step, saved))
}

fn was_saved_for(step: &StateMigration, saved: &Snapshot) -> bool {
    saved.schema().types().iter().any(|ty| step.is_for(ty.name(), ty.version()))
}

pub(super) fn load(
    saved: &Snapshot,
    schema: &SchemaInfo,
    options: LoadOptions,
) -> Result<(Snapshot, LoadReport), MigrateError> {
    let (mut draft, mut ran) = (Draft::new(saved, schema, options.limits), BTreeSet::new());
    for step in schema.state_migrations() {
        let was_inserted = draft.inserted.values().any(|ty| step.is_for(ty.name(), ty.version));
        if was_inserted || was_saved_for(step, saved) {
            run(step, &mut draft)?;
            ran.insert(step.old.name.to_owned());
        }
    }

    let converter = mem::replace(&mut draft.converter, Converter::new(options.limits));
    let mut loader = ColumnLoader::new(schema, options, converter);
    let tables = arrange(&draft, saved, &mut loader, options.limits)?;
    let snapshot = Rewrite { schema, ..Rewrite::of(saved) }.write(saved.counters(), |writer| {
        for ((types, unsaved), ids) in &tables {
            writer.begin_table(ids, unsaved.is_some())?;
            for &index in types {
                let value = |id: &PersistentId| {
                    Some((Some(*id), value_for(&draft.entities[id], index, schema)?))
                };
                loader.write(writer, index, ids.iter().filter_map(value))?;
            }
        }
        writer.begin_resources()?;
        let resources = loader.by_successor(draft.resources.values(), 1)?;
        resources.into_iter().try_for_each(|(ty, value)| loader.write(writer, ty, [(None, value)]))
    })?;
    let state_migrations = ran.into_iter().collect();
    let report = LoadReport { state_migrations, ..loader.into_report(saved, &snapshot) };
    Ok((snapshot, report))
}

fn run(step: &StateMigration, draft: &mut Draft<'_>) -> Result<(), MigrateError> {
    let run: &Run = step.run.downcast_ref().expect("`state_migration` has made the step");
    run(draft).map_err(|error| match error.downcast() {
        Ok(from_draft) => *from_draft,
        Err(own) => MigrateError::StateMigration {
            name: step.old.name.into(),
            version: step.old.version,
            reason: own.to_string(),
        },
    })
}

fn value_for<'h>(holder: &'h Holder<'_>, ty: TypeIndex, schema: &SchemaInfo) -> Option<Value<'h>> {
    let becomes_it = |name| successor(schema, name).is_some_and(|to| to.index() == ty);
    holder.values().find(|(name, ..)| becomes_it(name)).map(|(.., value)| value)
}

/// A table's types, and the saved table that it is of if its entities had unsaved components.
type Key = (Vec<TypeIndex>, Option<usize>);

/// The new tables in query order.
///
/// Entities that keep their types keep their order. The others join the end of the table with
/// their new types, or else start it in the place of the one that they left. Spawned ones come last.
fn arrange(
    draft: &Draft<'_>,
    saved: &Snapshot,
    loader: &mut ColumnLoader<'_>,
    limits: Limits,
) -> Result<Vec<(Key, Vec<PersistentId>)>, MigrateError> {
    /// Each with the saved table whose place it takes, and its rank among those that do.
    type Tables = BTreeMap<Key, ((usize, usize), Vec<PersistentId>)>;
    let add = |tables: &mut Tables, key: Key, place: usize, ids: Vec<PersistentId>| {
        let rank = tables.len();
        tables.entry(key).or_insert(((place, rank), Vec::new())).1.extend(ids);
    };
    let types_of = |loader: &mut ColumnLoader<'_>, holder: &Holder<'_>| {
        loader.by_successor(holder.values(), 1).map(|types| types.into_keys().collect::<Vec<_>>())
    };
    let (mut tables, mut movers, mut empty) = (Tables::new(), Vec::new(), Vec::new());
    for (place, table) in saved.tables().enumerate() {
        let unsaved = table.holds_unsaved().then_some(place);
        let own = loader.by_successor(table.columns().map(as_source), 0)?;
        let (own, mut stayers) = (own.into_keys().collect::<Vec<_>>(), Vec::new());
        let mut leavers = BTreeMap::<_, Vec<_>>::new();
        for (id, holder) in table.ids().iter().filter_map(|id| draft.entities.get_key_value(id)) {
            if let Origin::Row(_) = holder.origin {
                match types_of(loader, holder)? {
                    types if types == own && own.len() == table.columns().len() => {
                        stayers.push(*id)
                    }
                    types => leavers.entry(types).or_default().push(*id),
                }
            }
        }
        movers.extend(leavers.into_iter().map(|(types, ids)| ((types, unsaved), place, ids)));
        if table.is_empty() {
            empty.push(((own, unsaved), place, stayers));
        } else if !stayers.is_empty() {
            add(&mut tables, (own, unsaved), place, stayers);
        }
    }
    // An empty table keeps an archetype's place, unless that would move another's entities.
    movers.into_iter().chain(empty).for_each(|(key, place, ids)| add(&mut tables, key, place, ids));
    for (id, holder) in &draft.entities {
        if let Origin::Spawned = holder.origin {
            add(&mut tables, (types_of(loader, holder)?, None), usize::MAX, vec![*id]);
        }
    }
    limits.check_tables(tables.len() as u64)?;

    let mut tables: Vec<_> = tables.into_iter().collect();
    if saved.is_scoped() {
        // As a scoped capture has them: by types, and then by id.
        tables.iter_mut().for_each(|(_, (_, ids))| ids.sort_unstable());
    } else {
        tables.sort_by_key(|(_, (place, _))| *place);
    }
    Ok(tables.into_iter().map(|(key, (_, ids))| (key, ids)).collect())
}
