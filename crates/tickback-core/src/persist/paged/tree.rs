//! The saved bytes of a [`Paged`](super::Paged), as a tree that versions share.

use arrayvec::ArrayVec;
use twox_hash::XxHash3_64;

use crate::pool::{Pool, Pooled, Recycle, VisitMemory, address};

/// A page holds as many whole items as fit, and at least one. It is part of the state hash.
pub(crate) const PAGE_BYTES: usize = 1024;
const FAN_BITS: u32 = 3;
const FAN: usize = 1 << FAN_BITS;

/// `size` is that of an item's cell, which is not empty.
pub(crate) const fn items_per_page(size: usize) -> usize {
    if size > PAGE_BYTES { 1 } else { PAGE_BYTES / size }
}

fn term(index: usize, page: &[u8]) -> u64 {
    XxHash3_64::oneshot_with_seed(index as u64, page)
}

/// What [`PageTree::digest`] would be for these cells.
pub(crate) fn digest_of(cells: &[u8], size: usize) -> u64 {
    let pages = cells.chunks(items_per_page(size) * size).enumerate();
    pages.map(|(index, page)| term(index, page)).fold(0, u64::wrapping_add)
}

/// A page, or a branch. Its digest is the sum of its pages' terms.
#[derive(Default)]
struct Node {
    digest: u64,
    bytes: Vec<u8>,
    children: ArrayVec<Pooled<Node>, FAN>,
}

impl Recycle for Node {
    fn recycle(&mut self) {
        self.digest = 0;
        self.children.iter().for_each(Pooled::fetch_ahead);
        self.children.clear();
    }
}

/// Memory for new versions, out of what old versions give back.
#[derive(Default)]
pub(crate) struct PagePools {
    pages: Pool<Node>,
    branches: Pool<Node>,
}

impl PagePools {
    /// Prepares for one version of so many pages, and for `spare` pages to change.
    pub fn stock(&mut self, pages: usize, spare: usize) {
        let page = || Node { bytes: Vec::with_capacity(PAGE_BYTES), ..Node::default() };
        self.pages.stock(pages + spare, page);
        self.branches.stock(pages / 4 + spare * height_for(pages) as usize, Node::default);
    }

    fn edit<'n>(&mut self, branch: &'n mut Pooled<Node>) -> &'n mut Node {
        branch.edit(&mut self.branches, |copy, original| {
            original.children.iter().for_each(Pooled::fetch_ahead);
            copy.digest = original.digest;
            copy.children.extend(original.children.iter().cloned());
        })
    }
}

/// The levels of branches above so many pages.
fn height_for(pages: usize) -> u32 {
    (pages.max(2) - 1).ilog2() / FAN_BITS + 1
}

/// Its branches are full from the left, and every page but the last is full.
#[derive(Clone)]
pub(crate) struct PageTree {
    root: Pooled<Node>,
    height: u32,
    byte_len: usize,
    page_bytes: usize,
}

impl PageTree {
    pub fn new(page_bytes: usize, pools: &mut PagePools) -> Self {
        Self { root: pools.branches.take(), height: 1, byte_len: 0, page_bytes }
    }

    pub fn digest(&self) -> u64 {
        self.root.digest
    }

    pub fn byte_len(&self) -> usize {
        self.byte_len
    }

    pub fn page_bytes(&self) -> usize {
        self.page_bytes
    }

    pub fn page_count(&self) -> usize {
        self.byte_len.div_ceil(self.page_bytes)
    }

    pub fn page(&self, index: usize) -> &[u8] {
        let levels = (0..self.height).rev();
        let step = |level: u32| (index >> (FAN_BITS * level)) % FAN;
        &levels.fold(&*self.root, |node, level| &node.children[step(level)]).bytes
    }

    pub fn pages(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.page_count()).map(|index| self.page(index))
    }

    /// Visits, in order, each of its pages that `other` does not share, until `visit` says to stop.
    /// Says whether it got to the end.
    pub fn all_unshared(
        &self,
        other: Option<&Self>,
        mut visit: impl FnMut(usize, &[u8]) -> bool,
    ) -> bool {
        fn walk(
            (node, other): (&Pooled<Node>, Option<&Pooled<Node>>),
            (level, index): (u32, usize),
            visit: &mut impl FnMut(usize, &[u8]) -> bool,
        ) -> bool {
            if level == 0 {
                return visit(index, &node.bytes);
            }
            node.children.iter().enumerate().all(|(at, child)| {
                let other = other.and_then(|other| other.children.get(at));
                other.is_some_and(|other| other.is_same(child))
                    || walk((child, other), (level - 1, index * FAN + at), visit)
            })
        }
        let other = other.filter(|other| other.height == self.height).map(|other| &other.root);
        walk((&self.root, other), (self.height, 0), &mut visit)
    }

    /// Visits its nodes from the top, and passes over what lies below those that `visit` refuses.
    pub fn visit_memory(&self, visit: &mut impl VisitMemory) {
        fn walk(node: &Node, visit: &mut impl VisitMemory) {
            if visit(address(node), size_of::<Node>() + node.bytes.capacity()) {
                node.children.iter().for_each(|child| walk(child, visit));
            }
        }
        walk(&self.root, visit);
    }

    pub fn has_same_bytes(&self, other: &Self) -> bool {
        (self.byte_len, self.page_bytes) == (other.byte_len, other.page_bytes)
            && self.all_unshared(Some(other), |index, page| page == other.page(index))
    }

    /// Then [`write`](Self::write), in order, every page whose length this changes.
    pub fn resize(&mut self, byte_len: usize, pools: &mut PagePools) {
        fn keep(branch: &mut Pooled<Node>, level: u32, pages: usize, pools: &mut PagePools) {
            let (node, below) = (pools.edit(branch), 1 << (FAN_BITS * (level - 1)));
            node.children.truncate(pages.div_ceil(below));
            if let Some(last) = node.children.last_mut().filter(|_| !pages.is_multiple_of(below)) {
                keep(last, level - 1, pages % below, pools);
            }
            node.digest = node.children.iter().map(|child| child.digest).fold(0, u64::wrapping_add);
        }
        let (old, new) = (self.page_count(), byte_len.div_ceil(self.page_bytes));
        if new < old {
            keep(&mut self.root, self.height, new, pools);
        }
        while self.height > height_for(new) {
            (self.root, self.height) = (self.root.children[0].clone(), self.height - 1);
        }
        while self.height < height_for(new) {
            let below = std::mem::replace(&mut self.root, pools.branches.take());
            let root = self.root.sole();
            root.digest = below.digest;
            root.children.push(below);
            self.height += 1;
        }
        self.byte_len = byte_len;
    }

    /// Replaces a page, or adds the next one, with what `fill` writes.
    pub fn write<E>(
        &mut self,
        index: usize,
        pools: &mut PagePools,
        fill: impl FnOnce(&mut [u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        /// Returns by how much the digest has risen.
        fn put(
            branch: &mut Pooled<Node>,
            (level, index): (u32, usize),
            page: Pooled<Node>,
            pools: &mut PagePools,
        ) -> u64 {
            let (node, at) = (pools.edit(branch), (index >> (FAN_BITS * (level - 1))) % FAN);
            let rise = match (level, node.children.get_mut(at)) {
                (1, Some(old)) => page.digest.wrapping_sub(std::mem::replace(old, page).digest),
                (1, None) => {
                    node.children.push(page);
                    node.children[at].digest
                }
                (_, Some(child)) => put(child, (level - 1, index), page, pools),
                (_, None) => {
                    node.children.push(pools.branches.take());
                    put(&mut node.children[at], (level - 1, index), page, pools)
                }
            };
            node.digest = node.digest.wrapping_add(rise);
            rise
        }
        let mut page = pools.pages.take();
        let Node { digest, bytes, .. } = page.sole();
        bytes.resize(self.page_bytes.min(self.byte_len - index * self.page_bytes), 0);
        fill(bytes)?;
        *digest = term(index, bytes);
        put(&mut self.root, (self.height, index), page, pools);
        Ok(())
    }
}
