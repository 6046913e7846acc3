//! Saving a [`Paged`]: as a list, or page by page where the snapshot takes pages.

use super::{
    Hole, Ledger, PageSink, PageTree, Paged, STUB_BYTES, Stubbed, has_stub, stub_of, unlocked,
};
use crate::bulk::prefetch;
use crate::persist::sequence::{self, LEN_SIZE, cells_match, read_len, write_len};
use crate::persist::shape::{Describer, Description, Shape};
use crate::persist::{Coded, Native, Persist, Reader, ValueError, Writer, array};

impl Ledger {
    /// The items are now exactly those of `pages`.
    fn settle(&mut self, pages: &PageTree) {
        self.saved = Some(pages.clone());
        self.clean.fill(pages.page_count());
    }

    /// Visits each of `pages` that the items are not known to hold, until `visit` says to stop.
    /// Says whether it got to the end.
    fn all_doubted(&self, pages: &PageTree, mut visit: impl FnMut(usize, &[u8]) -> bool) -> bool {
        let mut noted = self.clean.gaps(pages.page_count());
        noted.all(|index| visit(index, pages.page(index)))
            && pages.all_unshared(self.saved.as_ref(), |index, page| {
                !self.clean.has(index) || visit(index, page)
            })
    }
}

impl<T: Persist> Paged<T> {
    fn byte_len(&self) -> usize {
        self.items.len().saturating_mul(T::SIZE)
    }

    /// The items of a page, as far as there are any.
    fn page(items: &[T], index: usize) -> &[T] {
        items.chunks(Self::PAGE_ITEMS).nth(index).unwrap_or_default()
    }

    fn write_stub(&self, stub: &mut [u8], sink: &mut PageSink) -> Coded<()> {
        let (mut ledger, pools) = (self.ledger(), &mut sink.pools);
        // Taken out, so that a panic in an item's code leaves nothing half done behind.
        let mut pages = ledger.saved.take().unwrap_or_else(|| {
            ledger.clean.remove_from(0);
            PageTree::new(Self::PAGE_ITEMS * T::SIZE, pools)
        });
        if T::HAS_HANDLE {
            // What a handle is saved as changes with its entity, which no write to the items notes.
            ledger.clean.remove_from(0);
            let kept = 0..pages.page_count().min(self.items.len().div_ceil(Self::PAGE_ITEMS));
            kept.filter(|index| Self::has_page(&self.items, *index, pages.page(*index)))
                .for_each(|index| ledger.clean.insert(index));
        }
        pages.resize(self.byte_len(), pools);
        for index in ledger.clean.gaps(pages.page_count()) {
            Self::page(&self.items, ledger.clean.next_gap(index + 1))
                .iter()
                .step_by(64 / size_of::<T>().clamp(1, 64))
                .for_each(|item| prefetch(item));
            pages.write(index, pools, |cells| {
                let (items, none) = (Self::page(&self.items, index), &mut Writer::new(&mut []));
                sequence::write_cells::<T, Native>(items, cells, T::SIZE, none)
            })?;
        }
        ledger.settle(&pages);
        stub.copy_from_slice(&stub_of(&pages, sink.holes.len()));
        sink.holes.push(Hole { offset: stub.as_ptr().addr(), pages });
        Ok(())
    }

    /// The pages of the value whose cell is `cell`, if it has a stub.
    fn read_stub<'a>(cell: &[u8], tail: &mut Reader<'a>) -> Coded<Option<&'a PageTree>> {
        let bytes = read_len(cell).saturating_mul(T::SIZE);
        let Some(holes) = tail.holes().filter(|_| has_stub(bytes)) else { return Ok(None) };
        let hole = holes.get(u32::from_le_bytes(array(&tail.take(STUB_BYTES)?[8..])) as usize);
        let pages = hole.map(|hole| &hole.pages).filter(|pages| pages.byte_len() == bytes);
        pages.map(Some).ok_or_else(|| ValueError::new("a paged value has lost its pages"))
    }

    /// Overwrites the items of one page, and adds those that are missing. The earlier pages are full.
    fn read_page(
        items: &mut Vec<T>,
        index: usize,
        cells: &[u8],
        tail: &mut Reader<'_>,
    ) -> Coded<()> {
        let kept = &mut items[index * Self::PAGE_ITEMS..];
        let kept_len = kept.len().min(cells.len() / T::SIZE);
        let (kept_cells, new_cells) = cells.split_at(kept_len * T::SIZE);
        sequence::read_cells_into::<T, Native>(&mut kept[..kept_len], kept_cells, T::SIZE, tail)?;
        for cell in new_cells.chunks_exact(T::SIZE) {
            items.push(T::read(cell, tail)?);
        }
        Ok(())
    }

    fn has_page(items: &[T], index: usize, cells: &[u8]) -> bool {
        let items = Self::page(items, index);
        items.len() * T::SIZE == cells.len()
            && cells_match::<T, Native>(items, cells, T::SIZE, &mut Reader::trusted(&[]))
    }
}

impl<T: Persist> Persist for Paged<T> {
    const SIZE: usize = {
        assert!(
            T::SIZE > 0 && !T::HAS_TAIL,
            "the items of a `Paged` need a fixed size that is not zero: use a `Vec` for others"
        );
        LEN_SIZE
    };
    const HAS_TAIL: bool = true;

    fn describe(shapes: &mut Describer) -> Description {
        Shape::Paged(shapes.shape::<T>()).into()
    }

    fn tail_len(&self) -> Coded<usize> {
        if has_stub(self.byte_len()) {
            Stubbed::note(self.byte_len());
        }
        Ok(self.byte_len())
    }

    fn write(&self, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
        if !(has_stub(self.byte_len()) && tail.page_sink().is_some()) {
            return self.items.write(cell, tail);
        }
        write_len(self.items.len(), cell)?;
        let stub = tail.take(STUB_BYTES)?;
        tail.page_sink().map_or(Ok(()), |sink| self.write_stub(stub, sink))
    }

    fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<Self> {
        if Self::read_stub(cell, &mut tail.clone())?.is_none() {
            return Vec::read(cell, tail).map(Self::from);
        }
        let mut paged = Self::from(Vec::with_capacity(read_len(cell)));
        paged.read_into(cell, tail).map(|()| paged)
    }

    fn read_into(&mut self, cell: &[u8], tail: &mut Reader<'_>) -> Coded<()> {
        if read_len(cell) != self.items.len() {
            self.truncate(read_len(cell));
        }
        let (items, ledger) = (&mut self.items, unlocked(&mut self.ledger));
        if T::HAS_HANDLE {
            ledger.clean.remove_from(0);
        }
        let Some(pages) = Self::read_stub(cell, tail)? else {
            // Comparing first keeps the pages that are equal shared.
            let cells = sequence::list_cells(cell, T::SIZE, tail)?;
            for (index, cells) in cells.chunks(Self::PAGE_ITEMS * T::SIZE).enumerate() {
                if !(ledger.clean.has(index) && Self::has_page(items, index, cells)) {
                    ledger.clean.remove(index);
                    Self::read_page(items, index, cells, tail)?;
                }
            }
            return Ok(());
        };
        let (mut before, mut result) = (std::mem::take(ledger), Ok(()));
        before.all_doubted(pages, |index, cells| {
            result = Self::read_page(items, index, cells, tail);
            result.is_ok()
        });
        result?;
        before.settle(pages);
        *ledger = before;
        Ok(())
    }

    fn matches(&self, cell: &[u8], tail: &mut Reader<'_>) -> bool {
        let pages = match Self::read_stub(cell, tail) {
            Ok(Some(pages)) => pages,
            Ok(None) => return self.items.matches(cell, tail),
            Err(_) => return false,
        };
        let mut ledger = self.ledger();
        if T::HAS_HANDLE {
            ledger.clean.remove_from(0);
        }
        let are_same = pages.byte_len() == self.byte_len()
            && ledger.all_doubted(pages, |index, cells| Self::has_page(&self.items, index, cells));
        if are_same {
            ledger.settle(pages);
        }
        are_same
    }
}
