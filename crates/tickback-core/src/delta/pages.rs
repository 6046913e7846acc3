//! Taking the large paged values out of unpacked tails, as trees in which only changed pages are new.

use foldhash::HashMap;

use super::unpacked::{Heap, UnpackedColumn};
use crate::inspect::{Role, SavedType, TypeIndex};
use crate::persist::paged::{
    Hole, PAGE_BYTES, PagePools, PageTree, has_stub, items_per_page, stub_of,
};
use crate::persist::shape::ShapeId;
use crate::persist::{Coded, Reader};
use crate::snapshot::ArchiveWriter;
use crate::value::{check_value, walk};
use crate::{DecodeError, Limits, PersistentId};

/// The entity, the type, the shape of the items, and how many paged values come before it there.
/// It only says where to look for equal pages.
type Key = (PersistentId, TypeIndex, ShapeId, usize);

/// Checked pages, which were the heap's bytes from `start` on when it was last settled.
struct Known {
    start: usize,
    pages: PageTree,
}

#[derive(Default)]
pub(super) struct Pager {
    /// Those of the last snapshot, and of the one being made.
    old: HashMap<Key, Known>,
    new: HashMap<Key, Known>,
    pools: PagePools,
    /// Of the snapshot being made. Their offsets count from the start of their column's tails.
    pub holes: Vec<Hole>,
    /// For each column with paged values, the end of its holes.
    pub column_ends: Vec<usize>,
    // One column with its stubs.
    tails: Vec<u8>,
    ends: Vec<u8>,
}

impl Pager {
    /// Call it before each snapshot, and settle the heap after each.
    pub fn begin(&mut self) {
        std::mem::swap(&mut self.old, &mut self.new);
        self.new.clear();
        self.holes.clear();
        self.column_ends.clear();
    }

    /// Lets go of the values that the last snapshot had and this one has not.
    pub fn finish(&mut self) {
        self.old.clear();
    }

    /// Writes a column of a type that holds paged values, with stubs in their places.
    pub fn pack(
        &mut self,
        (ty, column, ids): (&SavedType, &UnpackedColumn, &[PersistentId]),
        heap: &Heap,
        limits: Limits,
        writer: &mut ArchiveWriter<'_>,
    ) -> Result<(), DecodeError> {
        self.tails.clear();
        self.ends.clear();
        for (row, (&id, tail)) in ids.iter().zip(&column.tails).enumerate() {
            let (bytes, mut copied, mut count) = (heap.get(tail), 0, 0);
            let mut take = |item: ShapeId, cells: &[u8]| {
                count += 1;
                if !has_stub(cells.len()) {
                    return Ok(false);
                }
                let offset = cells.as_ptr().addr() - bytes.as_ptr().addr();
                let key = (id, ty.index(), item, count);
                let pages = self.pages_of(key, ty, (tail.start + offset, cells), heap)?;
                self.tails.extend_from_slice(&bytes[copied..offset]);
                let stub = stub_of(&pages, self.holes.len());
                self.holes.push(Hole { offset: self.tails.len(), pages });
                self.tails.extend_from_slice(&stub);
                copied = offset + cells.len();
                Ok(true)
            };
            let cell = &column.cells[row * ty.size..][..ty.size];
            let mut reader = Reader::untrusted(bytes, limits.nesting());
            let walked = walk(&ty.shapes, ty.shape, cell, &mut reader, &mut take);
            walked.and_then(|()| reader.finish()).map_err(|source| DecodeError::Value {
                type_name: ty.name().into(),
                entity: (ty.role() != Role::Resource).then_some(id),
                source,
            })?;
            self.tails.extend_from_slice(&bytes[copied..]);
            self.ends.extend((self.tails.len() as u32).to_le_bytes());
        }
        self.column_ends.push(self.holes.len());
        let mut sink = writer.column(ty, ids.len(), self.tails.len())?;
        sink.cells.put(&column.cells);
        sink.ends.put(&self.ends);
        sink.tails.put(&self.tails);
        Ok(())
    }

    /// The tree of the `cells` that lie in the heap from `start` on. New pages are checked.
    fn pages_of(
        &mut self,
        key @ (.., item, _): Key,
        ty: &SavedType,
        (start, cells): (usize, &[u8]),
        heap: &Heap,
    ) -> Coded<PageTree> {
        let facts = ty.shapes.facts(item);
        let page_bytes = items_per_page(facts.size) * facts.size;
        // An outsize page must not come back from the pool as an ordinary one, with all its memory.
        let mut own_pools = (page_bytes > PAGE_BYTES).then(PagePools::default);
        let pools = own_pools.as_mut().unwrap_or(&mut self.pools);
        let known = self.old.remove(&key);
        let is_in_place = known
            .as_ref()
            .is_some_and(|it| (it.start, it.pages.byte_len()) == (start, cells.len()));
        let mut pages = known.map_or_else(|| PageTree::new(page_bytes, pools), |it| it.pages);
        let old_count = pages.page_count();
        pages.resize(cells.len(), pools);
        let all = 0..if is_in_place { 0 } else { pages.page_count() };
        let noted = start..start + if is_in_place { cells.len() } else { 0 };
        for index in all.chain(heap.doubted_pages(noted, page_bytes)) {
            let page = &cells[index * page_bytes..cells.len().min((index + 1) * page_bytes)];
            if index < old_count && pages.page(index) == page {
                continue;
            }
            for cell in page.chunks_exact(facts.size).take_while(|_| !facts.is_unconstrained) {
                // The items have no tails, and so no nesting.
                check_value(&ty.shapes, item, cell, &mut Reader::untrusted(&[], 0))?;
            }
            pages.write(index, pools, |bytes| {
                bytes.copy_from_slice(page);
                Coded::Ok(())
            })?;
        }
        self.new.insert(key, Known { start, pages: pages.clone() });
        Ok(pages)
    }
}
