//! Checks that a snapshot's parent links describe a forest, before a restore acts on them.

use foldhash::{HashMap, HashSet};
use tickback_core::__private::pieces;
use tickback_core::inspect::{Column, TypeIndex, Value, ValueKind};
use tickback_core::{DecodeError, PersistentId, Snapshot};

use crate::ParentLink;

/// Working memory, kept for its capacity.
#[derive(Default)]
pub(crate) struct LinkCheck {
    children: Vec<Child>,
    positions: HashMap<PersistentId, usize>,
    /// The parents whose first child has been seen.
    parents: HashSet<PersistentId>,
}

#[derive(Clone, Copy)]
struct Child {
    id: PersistentId,
    link: ParentLink,
    has_next_sibling: bool,
    /// The position of its previous sibling or else its parent, if that is a child too.
    leads_to: Option<usize>,
    /// The position of the child from which a climb first reached it.
    reached_from: Option<usize>,
}

impl LinkCheck {
    pub fn reserve(&mut self, entities: usize) {
        self.children.reserve(entities.saturating_sub(self.children.len()));
        self.positions.reserve(entities.saturating_sub(self.positions.len()));
        self.parents.reserve(entities.saturating_sub(self.parents.len()));
    }

    /// The links of a scoped snapshot may name entities outside it.
    pub fn check(&mut self, snapshot: &Snapshot, ty: TypeIndex) -> Result<(), DecodeError> {
        self.gather(snapshot, ty);
        self.connect(snapshot.is_scoped())?;
        self.refuse_cycles()?;
        if snapshot.is_scoped() { Ok(()) } else { self.refuse_absent_parents(snapshot) }
    }

    fn gather(&mut self, snapshot: &Snapshot, ty: TypeIndex) {
        self.children.clear();
        let linked = pieces(snapshot)
            .flat_map(|(_, pieces)| pieces.map_while(|table| Some((table, table.column_of(ty)?))));
        for (table, column) in linked {
            self.children.extend(table.ids().iter().enumerate().map(|(row, id)| Child {
                id: *id,
                link: read_link(column, row).unwrap_or_default(),
                has_next_sibling: false,
                leads_to: None,
                reached_from: None,
            }));
        }
        self.positions.clear();
        self.positions.extend(self.children.iter().map(|child| child.id).zip(0..));
    }

    fn connect(&mut self, is_scoped: bool) -> Result<(), DecodeError> {
        self.parents.clear();
        for position in 0..self.children.len() {
            let Child { id, link, .. } = self.children[position];
            let find = |id: Option<PersistentId>| self.positions.get(&id?).copied();
            let sibling = find(link.previous_sibling());
            let has_own_place = match (link.parent(), link.previous_sibling(), sibling) {
                (None, previous, _) => previous.is_none(),
                (Some(parent), None, _) => self.parents.insert(parent),
                (Some(_), Some(_), None) => is_scoped,
                (Some(parent), Some(_), Some(sibling)) => {
                    let sibling = &mut self.children[sibling];
                    sibling.link.parent() == Some(parent)
                        && !std::mem::replace(&mut sibling.has_next_sibling, true)
                }
            };
            if !has_own_place {
                return Err(refusal(id, "has no place of its own among its parent's children"));
            }
            self.children[position].leads_to = sibling.or_else(|| find(link.parent()));
        }
        Ok(())
    }

    /// The way through the earlier siblings ends at the parent, so one climb finds cycles of both.
    fn refuse_cycles(&mut self) -> Result<(), DecodeError> {
        for start in 0..self.children.len() {
            let mut next = Some(start);
            while let Some(child) = next.map(|position| &mut self.children[position]) {
                match child.reached_from {
                    None => (child.reached_from, next) = (Some(start), child.leads_to),
                    Some(from) if from == start => {
                        return Err(refusal(child.id, "is its own ancestor or earlier sibling"));
                    }
                    Some(_) => break,
                }
            }
        }
        Ok(())
    }

    fn refuse_absent_parents(&mut self, snapshot: &Snapshot) -> Result<(), DecodeError> {
        // `Children` is unsaved, so the parents in a snapshot from Bevy are all found in the first pass.
        for holds_unsaved in [true, false] {
            let tables = pieces(snapshot).filter(|table| table.0 == holds_unsaved);
            for table in tables.flat_map(|(_, pieces)| pieces) {
                if self.parents.is_empty() {
                    return Ok(());
                }
                table.ids().iter().for_each(|id| _ = self.parents.remove(id));
            }
        }
        let is_orphan =
            |child: &&Child| child.link.parent().is_some_and(|id| self.parents.contains(&id));
        let orphan = self.children.iter().find(is_orphan);
        orphan.map_or(Ok(()), |child| Err(refusal(child.id, "has a parent that is absent")))
    }
}

fn read_link(column: Column<'_>, row: usize) -> Option<ParentLink> {
    if let Some(typed) = column.typed::<ParentLink>() {
        return typed.get(row);
    }
    // The snapshot was read without the game's types.
    let ValueKind::Struct(mut fields) = column.value(row)?.kind() else { return None };
    let mut next_id = || match fields.next()?.1.kind() {
        ValueKind::Option(inner) => match inner.map(Value::kind)? {
            ValueKind::Id(id) => Some(id),
            _ => None,
        },
        _ => None,
    };
    Some(ParentLink { parent: next_id(), previous_sibling: next_id() })
}

#[cold]
fn refusal(child: PersistentId, fault: &str) -> DecodeError {
    DecodeError::Malformed(format!("`bevy.child_of`: entity {child} {fault}"))
}
