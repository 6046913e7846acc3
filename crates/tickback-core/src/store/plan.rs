//! Finds the entities that are not where a snapshot has them. It leaves the world alone.

use std::ops::Range;

use super::homes::Homes;
use super::reserve_total;
use super::tracker::Tracker;
use crate::backend::Backend;
use crate::compare::for_each_differing_row;
use crate::inspect::Row;
use crate::{PersistentId, Snapshot};

/// A row of the snapshot whose entity does not stand there.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub table: u32,
    pub row: u32,
    pub origin: Origin,
    pub occupant: Occupant,
    /// What it means depends on the occupant.
    pub link: u32,
}

impl Move {
    #[inline]
    pub fn saved_row(self, snapshot: &Snapshot) -> Row<'_> {
        let table = snapshot.pieced_table(self.table as usize);
        table.row(self.row as usize).expect("a move is to a row of the snapshot")
    }
}

/// Where the entity of a move is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// It is despawned or parked.
    Absent,
    Present {
        /// It is past the rows that the snapshot has, so it can leave without disturbing those.
        is_surplus: bool,
        archetype: Kinship,
    },
}

/// How the archetype that an entity is in compares with its table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kinship {
    Home,
    /// Only unsaved components set it apart.
    SameTypes,
    OtherTypes,
}

/// What stands in the row that a move is to fill.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Occupant {
    /// The entity of the linked move.
    Moving,
    /// An entity that the snapshot lacks. The link is its position in the list of removed ones.
    Doomed,
    /// The row does not exist yet. The chain of moves that ends in it begins with the linked one.
    Vacant,
    /// The move has been made.
    Settled,
}

/// How an archetype's rows divide into those that its table has too, and the surplus after them.
#[derive(Clone, Copy, Default)]
struct Extent {
    saved_rows: u32,
    /// Where its surplus rows begin in `Plan::surplus_survives`.
    first_surplus: u32,
}

#[derive(Default)]
pub(super) struct Plan {
    /// By table and row.
    pub moves: Vec<Move>,
    /// The part of the list of removed entities that stands in surplus rows, last rows first.
    pub doomed_surplus: Range<usize>,
    /// By table, and one more.
    first_moves: Vec<u32>,
    /// By archetype.
    extents: Vec<Extent>,
    surplus_survives: Vec<bool>,
}

impl Plan {
    pub fn reserve(&mut self, tables: usize, archetypes: usize, entities: usize) {
        reserve_total(&mut self.moves, entities);
        reserve_total(&mut self.first_moves, tables + 1);
        reserve_total(&mut self.extents, archetypes);
        reserve_total(&mut self.surplus_survives, entities);
    }

    /// Call it after a sync. It adds the entities that the snapshot lacks to `removed`.
    pub fn build<B: Backend>(
        &mut self,
        tracker: &mut Tracker<B>,
        world: &B::World,
        homes: &Homes,
        snapshot: &Snapshot,
        removed: &mut Vec<(PersistentId, B::Entity)>,
    ) {
        tracker.shelves.doubt_strangers(snapshot.parts(), &homes.table_of);
        self.find_moves(tracker, homes, snapshot);
        self.doubt_last_rows(tracker, homes, snapshot);
        self.find_survivors(tracker, world, homes, snapshot);
        self.find_doomed(tracker, world, homes, removed);
    }

    /// A row that is mended lies in a piece that is in doubt, but may move one of the last rows too.
    fn doubt_last_rows<B: Backend>(
        &self,
        tracker: &mut Tracker<B>,
        homes: &Homes,
        snapshot: &Snapshot,
    ) {
        for &(table, ref saved) in snapshot.parts().map_or(&[][..], |parts| &parts.tables) {
            let Some(home) = homes.archetype_of[table] else { continue };
            let moves = (self.first_moves[table + 1] - self.first_moves[table]) as usize;
            let kept = saved.rows().min(tracker.mirror()[home].len());
            if let Some(shelf) = tracker.shelves.table_mut(home) {
                shelf.doubt_from(kept.saturating_sub(moves));
            }
        }
    }

    /// Every occupant counts as doomed until a move turns out to be its own.
    fn find_moves<B: Backend>(&mut self, tracker: &Tracker<B>, homes: &Homes, snapshot: &Snapshot) {
        let Self { moves, first_moves, extents, surplus_survives, .. } = self;
        let mirror = tracker.rows().mirror();
        moves.clear();
        first_moves.clear();
        extents.clear();
        extents.resize(tracker.archetypes().world_len(), Extent::default());
        for ((table, saved), home) in (0..).zip(snapshot.pieced_tables()).zip(&homes.archetype_of) {
            first_moves.push(moves.len() as u32);
            let present = home.map_or(&[][..], |home| &mirror[home]);
            let mut add = |row: usize, occupant| {
                moves.push(Move {
                    table,
                    row: row as u32,
                    origin: Origin::Absent,
                    occupant,
                    link: 0,
                });
            };
            tracker.shelves.for_each_doubted(saved, *home, |first, piece| {
                let present = present.get(first..).unwrap_or_default();
                for_each_differing_row(present, piece.ids(), |row| {
                    add(first + row, Occupant::Doomed);
                });
            });
            // These come last, so a table's moves are sorted by row and can be searched.
            (present.len()..saved.len()).for_each(|row| add(row, Occupant::Vacant));
            if let Some(home) = *home {
                extents[home].saved_rows = saved.len() as u32;
            }
        }
        first_moves.push(moves.len() as u32);

        let mut surplus = 0;
        for (extent, present) in extents.iter_mut().zip(mirror.columns()) {
            extent.first_surplus = surplus;
            surplus += (present.len() as u32).saturating_sub(extent.saved_rows);
        }
        surplus_survives.clear();
        surplus_survives.resize(surplus as usize, false);
    }

    /// It also makes sure of their handles, while their rows still tell them.
    fn find_survivors<B: Backend>(
        &mut self,
        tracker: &mut Tracker<B>,
        world: &B::World,
        homes: &Homes,
        snapshot: &Snapshot,
    ) {
        const AHEAD: usize = 8;
        let id_of = |step: &Move| step.saved_row(snapshot).id();
        for index in 0..self.moves.len() {
            if let Some(later) = self.moves.get(index + AHEAD) {
                tracker.rows().fetch_ahead(id_of(later));
            }
            let step = &mut self.moves[index];
            let id = id_of(step);
            let Some(place) = tracker.rows().place_of(id) else { continue };
            tracker.find_synced(world, id);
            let (table, archetype) = (step.table as usize, place.archetype as usize);
            let Extent { saved_rows, first_surplus } = self.extents[archetype];
            let kinship = if homes.table_of[archetype] == Some(table) {
                Kinship::Home
            } else if snapshot
                .own_table(table)
                .has_types(tracker.archetypes().get(archetype).types())
            {
                Kinship::SameTypes
            } else {
                Kinship::OtherTypes
            };
            step.origin =
                Origin::Present { is_surplus: place.row >= saved_rows, archetype: kinship };
            // In an archetype without a table, every row is surplus.
            match homes.table_of[archetype].filter(|_| place.row < saved_rows) {
                None => {
                    self.surplus_survives[(first_surplus + place.row - saved_rows) as usize] = true;
                }
                Some(table) => {
                    // The row in which it stands is another entity's, so that row has a move too.
                    let (first, end) = (self.first_moves[table], self.first_moves[table + 1]);
                    let moves = &mut self.moves[first as usize..end as usize];
                    let heir = moves.partition_point(|other| other.row < place.row);
                    (moves[heir].occupant, moves[heir].link) = (Occupant::Moving, index as u32);
                }
            }
        }
    }

    fn find_doomed<B: Backend>(
        &mut self,
        tracker: &Tracker<B>,
        world: &B::World,
        homes: &Homes,
        removed: &mut Vec<(PersistentId, B::Entity)>,
    ) {
        let mirror = tracker.rows().mirror();
        let doomed = |archetype: usize, row: usize| {
            (mirror[archetype][row], tracker.backend.entity_at(world, archetype, row))
        };
        let start = removed.len();
        for (archetype, extent) in self.extents.iter().enumerate() {
            let survives = &self.surplus_survives[extent.first_surplus as usize..];
            let surplus = (extent.saved_rows as usize..mirror[archetype].len()).enumerate().rev();
            let rows = surplus.filter(|(offset, _)| !survives[*offset]);
            removed.extend(rows.map(|(_, row)| doomed(archetype, row)));
        }
        self.doomed_surplus = start..removed.len();
        for step in self.moves.iter_mut().filter(|step| step.occupant == Occupant::Doomed) {
            let home = homes.archetype_of[step.table as usize].expect("an occupant has a row");
            step.link = removed.len() as u32;
            removed.push(doomed(home, step.row as usize));
        }
    }
}
