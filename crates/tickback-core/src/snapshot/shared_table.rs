//! A table as a tree of pieces. A new version shares every branch that has not changed.

use arrayvec::ArrayVec;

use super::Piece;
use crate::SchemaInfo;
use crate::pool::{Pool, Pooled, Recycle, VisitMemory, address};

const GROUP_PIECES: usize = 16;

#[derive(Default)]
struct Group(ArrayVec<Pooled<Piece>, GROUP_PIECES>);

impl Recycle for Group {
    fn recycle(&mut self) {
        self.0.clear();
    }
}

/// Every piece but the last has `piece_rows`, and none is empty. The totals are those of the pieces.
#[derive(Default)]
pub(crate) struct SharedTable {
    piece_rows: usize,
    groups: Vec<Pooled<Group>>,
    rows: usize,
    hash: u64,
    /// By column.
    tails_lens: Vec<usize>,
}

impl Recycle for SharedTable {
    fn recycle(&mut self) {
        self.groups.clear();
        self.tails_lens.clear();
        (self.rows, self.hash) = (0, 0);
    }
}

impl SharedTable {
    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline]
    pub fn piece_rows(&self) -> usize {
        self.piece_rows
    }

    #[inline]
    pub fn piece_count(&self) -> usize {
        self.groups.last().map_or(0, |last| (self.groups.len() - 1) * GROUP_PIECES + last.0.len())
    }

    /// Its rows' part of the state hash.
    pub fn hash(&self) -> u64 {
        self.hash
    }

    pub fn tails_lens(&self) -> &[usize] {
        &self.tails_lens
    }

    #[inline]
    pub fn piece(&self, index: usize) -> Option<&Piece> {
        self.groups.get(index / GROUP_PIECES)?.0.get(index % GROUP_PIECES).map(|piece| &**piece)
    }

    pub fn pieces(&self) -> impl Iterator<Item = &Piece> + Clone {
        self.groups.iter().flat_map(|group| &group.0).map(|piece| &**piece)
    }

    /// The positions, in either table, of the pieces that the two do not share.
    pub fn unshared<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = usize> + 'a {
        fn differ<T: Recycle>(a: Option<&Pooled<T>>, b: Option<&Pooled<T>>) -> bool {
            // Addresses suffice: a node is neither changed nor recycled while two tables hold it.
            a.zip(b).map_or(a.or(b).is_some(), |(a, b)| !a.is_same(b))
        }
        let groups = 0..self.groups.len().max(other.groups.len());
        let groups = groups.filter(|at| differ(self.groups.get(*at), other.groups.get(*at)));
        groups.flat_map(move |group| {
            let pieces = |table: &'a Self| table.groups.get(group).map_or(&[][..], |it| &it.0);
            let (own, others) = (pieces(self), pieces(other));
            let within = (0..GROUP_PIECES).filter(move |at| differ(own.get(*at), others.get(*at)));
            within.map(move |at| group * GROUP_PIECES + at)
        })
    }

    /// Visits its nodes from the top, and passes over what lies below those that `visit` refuses.
    pub fn visit_memory(&self, visit: &mut impl VisitMemory) {
        if !visit(address(self), size_of::<Self>() + size_of_val(&*self.groups)) {
            return;
        }
        for group in &self.groups {
            if visit(address::<Group>(group), size_of::<Group>()) {
                group.0.iter().for_each(|piece| _ = visit(address::<Piece>(piece), piece.memory()));
            }
        }
    }

    fn copy_from(&mut self, other: &Self) {
        (self.piece_rows, self.rows, self.hash) = (other.piece_rows, other.rows, other.hash);
        self.groups.clone_from(&other.groups);
        self.tails_lens.clone_from(&other.tails_lens);
    }

    fn count(&mut self, piece: &Piece, schema: &SchemaInfo, is_added: bool) {
        let step = |total: usize, part| if is_added { total + part } else { total - part };
        let table = piece.table(schema);
        self.rows = step(self.rows, table.len());
        // The state hash is a sum, so a piece's term can be taken out without the others.
        self.hash =
            self.hash.wrapping_add(if is_added { piece.hash } else { piece.hash.wrapping_neg() });
        for (total, column) in self.tails_lens.iter_mut().zip(table.columns()) {
            *total = step(*total, column.bytes.tails.len());
        }
    }
}

/// Makes new versions of one table, out of the memory that old versions give back.
#[derive(Default)]
pub(crate) struct TablePools {
    tables: Pool<SharedTable>,
    groups: Pool<Group>,
    pieces: Pool<Piece>,
}

/// The most versions of a table that warm-up prepares for.
pub(crate) const STOCKED_VERSIONS: usize = 160;

impl TablePools {
    /// Prepares for so many more pieces, in a table of up to `most_pieces`.
    pub fn stock(&mut self, pieces: usize, piece_bytes: usize, most_pieces: usize, columns: usize) {
        let groups = most_pieces.div_ceil(GROUP_PIECES);
        self.pieces.stock(pieces, || Piece::with_capacity(piece_bytes));
        self.groups.stock(pieces + groups, Group::default);
        self.tables.stock(STOCKED_VERSIONS.min(pieces + 1), || SharedTable {
            groups: Vec::with_capacity(groups),
            tails_lens: Vec::with_capacity(columns),
            ..SharedTable::default()
        });
    }

    /// Whether replacing so many pieces would allocate nothing.
    pub fn can_replace(&self, pieces: usize) -> bool {
        self.tables.available() > 0
            && self.pieces.available() >= pieces
            && self.groups.available() > pieces
    }

    pub fn empty_table(&mut self, piece_rows: usize, columns: usize) -> Pooled<SharedTable> {
        let mut table = self.tables.take();
        table.sole().piece_rows = piece_rows;
        table.sole().tails_lens.resize(columns, 0);
        table
    }

    pub fn blank_piece(&mut self) -> Pooled<Piece> {
        self.pieces.take()
    }

    /// Replaces the piece at `index`, or adds it after the last, which must be full.
    pub fn set(
        &mut self,
        table: &mut Pooled<SharedTable>,
        index: usize,
        piece: Pooled<Piece>,
        schema: &SchemaInfo,
    ) {
        let table = table.edit(&mut self.tables, SharedTable::copy_from);
        table.count(&piece, schema, true);
        if index / GROUP_PIECES == table.groups.len() {
            table.groups.push(self.groups.take());
        }
        let pieces = self.edit_group(&mut table.groups[index / GROUP_PIECES]);
        match pieces.get_mut(index % GROUP_PIECES) {
            Some(place) => {
                let old = std::mem::replace(place, piece);
                table.count(&old, schema, false);
            }
            None => pieces.push(piece),
        }
    }

    pub fn truncate(&mut self, table: &mut Pooled<SharedTable>, len: usize, schema: &SchemaInfo) {
        while table.piece_count() > len {
            let table = table.edit(&mut self.tables, SharedTable::copy_from);
            let pieces = self.edit_group(table.groups.last_mut().expect("it has a piece"));
            let old = pieces.pop().expect("no group is empty");
            if pieces.is_empty() {
                table.groups.pop();
            }
            table.count(&old, schema, false);
        }
    }

    fn edit_group<'g>(
        &mut self,
        group: &'g mut Pooled<Group>,
    ) -> &'g mut ArrayVec<Pooled<Piece>, GROUP_PIECES> {
        &mut group.edit(&mut self.groups, |copy, original| copy.0.clone_from(&original.0)).0
    }
}
