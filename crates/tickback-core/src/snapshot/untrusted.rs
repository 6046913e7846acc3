//! The only way from outside bytes to a snapshot.

use super::archive::{
    ARCHIVE_VERSION, ArchivedColumn, ArchivedRoot, HOLDS_UNSAVED, RootArchive, SCOPED,
};
use super::layout::{Cursor, Part};
use super::{Column, Parts, Piece, SharedTable, Snapshot, SnapshotBuffer, Table, unique};
use crate::counters::FIRST_SERIAL;
use crate::envelope::Envelope;
use crate::id::SERIAL_END;
use crate::inspect::{Role, SavedType};
use crate::persist::{Coded, Reader};
use crate::value::check_value;
use crate::{DecodeError, Fingerprint, Limits, PersistentId, SchemaInfo};

const ENVELOPE: Envelope = Envelope { magic: *b"TICKSNAP", name: "snapshot" };

/// Leaves a forged counter too far from its end for any game to get there.
pub(super) const MAX_COUNTER: u64 = SERIAL_END / 2;

/// Bytes from a socket or a file that claim to be a snapshot. They need not be aligned.
///
/// ```
/// # use tickback::prelude::*;
/// # #[derive(Debug, PartialEq, Persist)]
/// # struct Health(u32);
/// # let schema = Schema::builder().component::<Health>().build()?;
/// # let (mut store, mut world) = (Store::new(schema, WorldId(1)), hecs::World::new());
/// use tickback::UntrustedSnapshot;
///
/// store.spawn(&mut world, (Health(10),));
/// let mut packet = store.capture(&world)?.to_bytes();
///
/// let received = UntrustedSnapshot::new(&packet).validate(store.schema())?;
/// store.restore(&mut world, &received, TransientPolicy::Keep)?;
///
/// packet[20] ^= 1;
/// assert!(UntrustedSnapshot::new(&packet).validate(store.schema()).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct UntrustedSnapshot<'a> {
    bytes: &'a [u8],
    limits: Limits,
}

impl<'a> UntrustedSnapshot<'a> {
    /// Wraps what [`Snapshot::to_bytes`] gave on some peer.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, limits: Limits::default() }
    }

    /// Replaces the default limits.
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Checks the checksum, the version, the schema, the archive, the ids and every value.
    ///
    /// # Errors
    /// Names the first thing that is wrong.
    pub fn validate(self, schema: &SchemaInfo) -> Result<Snapshot, DecodeError> {
        let mut buffer = SnapshotBuffer::new();
        self.validate_into(schema, &mut buffer)?;
        Ok(buffer.into_snapshot().expect("validation succeeded"))
    }

    /// Like [`validate`](Self::validate), reusing the memory of `buffer`.
    ///
    /// # Errors
    /// Names the first thing that is wrong. The buffer may then be empty.
    pub fn validate_into<'b>(
        self,
        schema: &SchemaInfo,
        buffer: &'b mut SnapshotBuffer,
    ) -> Result<&'b Snapshot, DecodeError> {
        // Before the checksum, so that input past the limit is not even read.
        self.limits.check_bytes((self.bytes.len() as u64).saturating_sub(24))?;
        let archive = ENVELOPE.open(self.bytes, schema.format_version())?;
        buffer.load_archive(schema, archive.len(), self.limits, |room| {
            room.copy_from_slice(archive);
            Ok(())
        })
    }
}

impl SnapshotBuffer {
    /// Validates the `len` bytes that `fill` writes.
    pub(crate) fn load_archive(
        &mut self,
        schema: &SchemaInfo,
        len: usize,
        limits: Limits,
        fill: impl FnOnce(&mut [u8]) -> Result<(), DecodeError>,
    ) -> Result<&Snapshot, DecodeError> {
        limits.check_bytes(len as u64)?;
        let storage = self.storage();
        storage.try_grow_to(len)?;
        fill(&mut storage.bytes_mut()[..len])?;
        let archive = RootArchive::new(std::mem::take(storage), len).map_err(|(kept, error)| {
            *storage = kept;
            error
        })?;
        self.hold_checked(Snapshot::new(schema, archive, limits), limits)
    }

    /// Holds a memory-safe archive if everything else about it is sound too.
    pub(crate) fn hold_checked(
        &mut self,
        snapshot: Snapshot,
        limits: Limits,
    ) -> Result<&Snapshot, DecodeError> {
        match snapshot.check(limits) {
            Ok(()) => Ok(self.hold(snapshot)),
            Err(error) => {
                *self.storage() = snapshot.own.into_storage();
                Err(error)
            }
        }
    }
}

impl Snapshot {
    /// The archive with a version and a checksum, for a peer that has the same schema.
    /// A [`SaveFile`](crate::SaveFile) carries the schema too, and is written only if it can be
    /// read. Here that is for [`check`](Self::check) to say.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.byte_len() + 24);
        self.write_bytes(&mut bytes);
        bytes
    }

    /// Appends what [`to_bytes`](Self::to_bytes) gives.
    pub fn write_bytes(&self, out: &mut Vec<u8>) {
        let version = self.schema.format_version();
        ENVELOPE.seal(version, out, |out| out.extend_from_slice(self.archive_bytes()));
    }

    /// Checks that a reader with these limits would accept it. A captured snapshot can fail by
    /// being too large or too deeply nested, or by holding an opaque value that serde cannot read.
    ///
    /// # Errors
    /// What the reader would say.
    pub fn check(&self, limits: Limits) -> Result<(), DecodeError> {
        self.check_header(limits)?;
        LayoutCheck {
            bytes: self.archive_bytes(),
            schema: &self.schema,
            cursor: Cursor::default(),
        }
        .archive(self.archive().root())?;
        unique::check_ids(self)?;
        self.check_values(limits)
    }

    /// All of [`check`](Self::check) that a sound snapshot can fail.
    pub(crate) fn check_readable(&self, limits: Limits) -> Result<(), DecodeError> {
        self.check_header(limits)?;
        self.check_values(limits)
    }

    /// All of [`check`](Self::check) for a snapshot of our own layout whose pieces and pages were
    /// checked as they were made. It is faster beside a `sound` one that shares them.
    pub(crate) fn check_unshared(&self, sound: Option<&Self>) -> Result<(), DecodeError> {
        self.check_header(self.limits)?;
        match sound {
            Some(sound) => unique::check_ids_beside(self, sound)?,
            None => unique::check_ids(self)?,
        }
        self.check_own_columns(|column, ids| check_column(column, ids, self.limits))?;
        self.check_own_columns(decoder(&self.schema, has_typed_rule))
    }

    fn check_header(&self, limits: Limits) -> Result<(), DecodeError> {
        self.schema.check_has_bytes()?;
        limits.check_bytes(self.byte_len() as u64)?;
        check_header(self.own.root(), self.entity_count(), &self.schema, limits)
    }

    fn check_values(&self, limits: Limits) -> Result<(), DecodeError> {
        let is_constrained = |ty: &SavedType| !ty.shapes.facts(ty.shape).is_unconstrained;
        let check = |column: Column<'_>, ids: &_| check_column(column, ids, limits);
        self.check_own_columns(check)?;
        for piece in self.pieces_with(is_constrained) {
            check_piece(piece.table(&self.schema), check)?;
        }
        self.check_with_types(&self.schema, has_typed_rule)
    }

    /// Decodes every value of the `selected` types of `schema`, which has the same fingerprint.
    pub(crate) fn check_with_types(
        &self,
        schema: &SchemaInfo,
        selected: impl Fn(&SavedType) -> bool,
    ) -> Result<(), DecodeError> {
        let decode = decoder(schema, &selected);
        self.check_own_columns(decode)?;
        // Every caller selects the opaque types, and a capture keeps the rules of all others.
        let is_own_build = schema.is_same_build(&self.schema);
        self.pieces_with(|ty| selected(schema.get(ty.index()))).try_for_each(|piece| {
            let decode = || check_piece(piece.table(&self.schema), decode);
            if is_own_build { piece.decode_once(decode) } else { decode() }
        })
    }

    fn check_own_columns(&self, check: impl CheckColumn) -> Result<(), DecodeError> {
        self.own_tables().try_for_each(|table| check_piece(table, &check))?;
        self.own_resources().try_for_each(|column| check(column, &[]))
    }

    /// The pieces of the shared tables and resources that hold a `selected` type.
    fn pieces_with(&self, selected: impl Fn(&SavedType) -> bool) -> impl Iterator<Item = &Piece> {
        let holds_selected = move |table: &&SharedTable| {
            let first = table.piece(0).map(|piece| piece.table(&self.schema));
            first.is_some_and(|first| first.columns().any(|column| selected(column.ty)))
        };
        let shared = self.parts().into_iter().flat_map(Parts::all);
        shared.filter(holds_selected).flat_map(SharedTable::pieces)
    }

    /// A resource comes with no ids.
    pub(crate) fn try_for_each_column<'a, E>(
        &'a self,
        mut visit: impl FnMut(Column<'a>, &'a [PersistentId]) -> Result<(), E>,
    ) -> Result<(), E> {
        for table in self.tables() {
            table.columns().try_for_each(|column| visit(column, table.ids()))?;
        }
        self.resources().try_for_each(|column| visit(column, &[]))
    }
}

impl Piece {
    /// Checks the values of a piece that was made of bytes from outside.
    pub(crate) fn check(&self, schema: &SchemaInfo, limits: Limits) -> Result<(), DecodeError> {
        check_piece(self.table(schema), |column, ids| check_column(column, ids, limits))?;
        self.decode_once(|| check_piece(self.table(schema), decoder(schema, has_typed_rule)))
    }
}

fn has_typed_rule(ty: &SavedType) -> bool {
    ty.rust.as_ref().is_some_and(|rust| rust.has_typed_rule)
}

/// Decodes a column's values, if its type in `schema` is `selected`.
fn decoder(
    schema: &SchemaInfo,
    selected: impl Fn(&SavedType) -> bool + Copy,
) -> impl CheckColumn + Copy {
    move |Column { ty, bytes }: Column<'_>, ids: &[PersistentId]| {
        let ty = schema.get(ty.index());
        let Some(ops) = ty.ops().filter(|_| selected(ty)) else { return Ok(()) };
        let _context = ty.detached();
        for_each_row(ty, bytes.rows, ids, |row| {
            let tail = Reader::untrusted(bytes.tail(row), u32::MAX).with_holes(bytes.holes);
            ops.read(bytes.cell(row), tail, &mut ())
        })
    }
}

trait CheckColumn: Fn(Column<'_>, &[PersistentId]) -> Result<(), DecodeError> {}
impl<F: Fn(Column<'_>, &[PersistentId]) -> Result<(), DecodeError>> CheckColumn for F {}

fn check_piece(table: Table<'_>, check: impl CheckColumn) -> Result<(), DecodeError> {
    table.columns().try_for_each(|column| {
        check(column, if column.ty.role() == Role::Resource { &[] } else { table.ids() })
    })
}

fn check_header(
    root: &ArchivedRoot,
    entities: usize,
    schema: &SchemaInfo,
    limits: Limits,
) -> Result<(), DecodeError> {
    if root.version != ARCHIVE_VERSION {
        return Err(DecodeError::Version {
            found: root.version.to_native(),
            supported: ARCHIVE_VERSION,
        });
    }
    let (expected, found) = (schema.fingerprint(), Fingerprint(root.fingerprint.to_native()));
    if found != expected {
        return Err(DecodeError::Schema { expected, found });
    }
    limits.check_tables(root.tables.len() as u64)?;
    limits.check_entities(entities as u64)?;
    let flags_are_known = root.flags.to_native() & !SCOPED == 0
        && root.tables.iter().all(|table| table.flags.to_native() & !HOLDS_UNSAVED == 0);
    require(flags_are_known, "a flag is unknown")?;
    let counters_are_sound = root.counters.is_sorted_by(|a, b| a.issuer < b.issuer)
        && root.counters.iter().all(|counter| {
            counter.issuer <= u64::from(u16::MAX)
                && (FIRST_SERIAL + 1..=MAX_COUNTER).contains(&counter.next.to_native())
        });
    require(counters_are_sound, "an id counter is repeated, out of order or out of range")
}

fn require(condition: bool, otherwise: &'static str) -> Result<(), DecodeError> {
    if condition { Ok(()) } else { Err(DecodeError::malformed(otherwise)) }
}

/// Accepts only the one layout that the writer gives, so equal contents mean equal bytes.
struct LayoutCheck<'a> {
    bytes: &'a [u8],
    schema: &'a SchemaInfo,
    cursor: Cursor,
}

impl LayoutCheck<'_> {
    fn archive(mut self, root: &ArchivedRoot) -> Result<(), DecodeError> {
        self.expect(Part::counters(root.counters.len()), &root.counters)?;
        for table in root.tables.iter() {
            self.expect(Part::ids(table.ids.len()), &table.ids)?;
            self.columns(&table.columns, table.ids.len(), false)?;
        }
        self.expect(Part::table_entries(root.tables.len()), &root.tables)?;
        self.columns(&root.resources, 1, true)?;
        self.expect(Part::ROOT, std::slice::from_ref(root))?;
        require(self.cursor.0 == self.bytes.len(), "bytes follow the root")
    }

    fn columns(
        &mut self,
        columns: &[ArchivedColumn],
        rows: usize,
        of_resources: bool,
    ) -> Result<(), DecodeError> {
        require(
            columns.is_sorted_by(|a, b| a.type_index < b.type_index),
            "columns are repeated or out of order",
        )?;
        for column in columns {
            let ty = self.schema.types().get(column.type_index.to_native() as usize);
            let ty = ty.filter(|ty| (ty.role() == Role::Resource) == of_resources);
            let ty = ty.ok_or_else(|| {
                DecodeError::malformed("a column is of no type that may stand there")
            })?;
            let tails_len = column.tails_len.to_native() as usize;
            require(ty.has_tail || tails_len == 0, "a fixed-size type has a tail")?;
            self.expect(Part::column(ty, rows, tails_len), &column.data)?;
            let data: &[u8] = bytemuck::cast_slice(&column.data);
            require_zeros(&data[rows * ty.row_bytes() + tails_len..])?;
        }
        self.expect(Part::column_entries(columns.len()), columns)
    }

    fn expect<T>(&mut self, part: Part, found: &[T]) -> Result<(), DecodeError> {
        require(size_of_val(found) == part.len, "a column's length does not fit its table")?;
        let gap = self.cursor.0;
        let start = self.cursor.place(part);
        let offset = found.as_ptr().addr().wrapping_sub(self.bytes.as_ptr().addr());
        require(offset == start, "a part of the archive is out of place")?;
        require_zeros(&self.bytes[gap..start])
    }
}

fn require_zeros(padding: &[u8]) -> Result<(), DecodeError> {
    require(padding.iter().all(|byte| *byte == 0), "a padding byte is not zero")
}

fn check_column(
    column @ Column { ty, bytes }: Column<'_>,
    ids: &[PersistentId],
    limits: Limits,
) -> Result<(), DecodeError> {
    if ty.shapes.facts(ty.shape).is_unconstrained {
        return Ok(());
    }
    let ends_are_sound = (0..=bytes.rows).map(|row| bytes.tail_start(row)).is_sorted()
        && bytes.tail_start(bytes.rows) == bytes.tails.len();
    require(ends_are_sound, "the ends of a column's tails are out of order")?;
    for_each_row(ty, bytes.rows, ids, |row| {
        let mut tail = Reader::untrusted(bytes.tail(row), limits.nesting());
        check_value(column.shapes(), ty.shape, bytes.cell(row), &mut tail)?;
        tail.finish()
    })
}

fn for_each_row(
    ty: &SavedType,
    rows: usize,
    ids: &[PersistentId],
    mut check: impl FnMut(usize) -> Coded<()>,
) -> Result<(), DecodeError> {
    (0..rows).try_for_each(|row| {
        let entity = ids.get(row).copied();
        check(row).map_err(|source| DecodeError::Value {
            type_name: ty.name().into(),
            entity,
            source,
        })
    })
}
