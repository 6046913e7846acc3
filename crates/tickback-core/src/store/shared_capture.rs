//! The part of a capture that decides what the snapshot shares with earlier ones.

use super::sharing::{Allowance, Declared, SHARED_FROM_BYTES};
use super::{Access, CaptureError, Store, counts_on_sharing, unlocked};
use crate::backend::Backend;
use crate::hash::Hasher;
use crate::persist::paged::{PAGE_BYTES, PageSink, Stubbed};
use crate::pool::{Pool, Pooled};
use crate::snapshot::{Parts, STOCKED_VERSIONS};

/// Every so many captures, the store looks for tables that have become large.
const REVIEW_INTERVAL: u32 = 64;
const SPARE_PAGES: usize = 256;

/// What a capture may share.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Share {
    /// It reads everything, and trusts no note.
    Nothing,
    /// Its target can hold the whole, so it allocates no more than warm-up has promised.
    WhatFits,
    /// Its target counts on sharing.
    Everything,
}

#[derive(Default)]
pub(super) struct Scratch {
    pool: Pool<Parts>,
    /// Of the capture that has been measured.
    pub parts: Option<Pooled<Parts>>,
    pub pages: PageSink,
    /// The archetypes whose tables the outline leaves empty.
    outlined: Vec<usize>,
    until_review: u32,
    /// The size of the last snapshot, if there was one.
    pub last_bytes: Option<usize>,
}

impl Scratch {
    /// Prepares for so many shelves and paged values, and for a quarter of their pages to change.
    pub fn stock(&mut self, shelves: usize, paged: Stubbed) {
        let holes = paged.count + paged.count / 4;
        if holes > 0 {
            // Items may fill as little as half a page, and then the pools grow.
            let pages = paged.bytes / PAGE_BYTES + paged.count;
            self.pages.pools.stock(pages, SPARE_PAGES.max(pages / 4));
            self.pages.holes.reserve(holes);
        }
        self.pool = Pool::default();
        self.pool.stock(if shelves + holes == 0 { 0 } else { STOCKED_VERSIONS }, || Parts {
            holes: Vec::with_capacity(holes),
            tables: Vec::with_capacity(shelves),
            resources: Vec::with_capacity(shelves),
            byte_len: 0,
        });
        self.outlined.reserve(shelves);
    }
}

impl<B: Backend> Store<B> {
    /// Call it after a sync.
    #[inline]
    pub(super) fn lend(
        &mut self,
        access: &mut Access<'_, B::World>,
        share: Share,
        hasher: Option<&mut Hasher>,
    ) -> Result<(), CaptureError> {
        let is_small = self.lending.last_bytes.is_some_and(|bytes| bytes < SHARED_FROM_BYTES);
        if is_small
            && !counts_on_sharing(self)
            && unlocked(&mut self.tracker).shelves.is_empty()
            && self.lending.outlined.is_empty()
        {
            return Ok(());
        }
        self.lend_shelves(access, share, hasher)
    }

    fn lend_shelves(
        &mut self,
        access: &mut Access<'_, B::World>,
        share: Share,
        hasher: Option<&mut Hasher>,
    ) -> Result<(), CaptureError> {
        self.lending.parts = None;
        let allowance = self.allowance(share);
        let tracker = unlocked(&mut self.tracker);
        let Some(allowance) = allowance else {
            tracker.shelves.lend_none();
            self.gather_parts(false);
            return Ok(());
        };
        let mut lender = tracker.lender(&self.resources, access);
        let is_due = allowance == Allowance::Any && self.lending.until_review == 0;
        if is_due || self.schema.declares_seldom_changed() {
            lender.open_shelves(if is_due { allowance } else { Allowance::Declared });
        }
        self.lending.until_review =
            if is_due { REVIEW_INTERVAL } else { self.lending.until_review.saturating_sub(1) };
        let directory = &mut self.capturing.directory;
        match hasher {
            _ if lender.shelves.is_empty() => {}
            Some(hasher) => lender.lend(allowance, directory, hasher)?,
            None => lender.lend(allowance, directory, &mut Hasher::new())?,
        }
        self.gather_parts(self.schema.holds_paged());
        Ok(())
    }

    fn allowance(&self, share: Share) -> Option<Allowance> {
        match share {
            Share::Nothing => None,
            Share::WhatFits if self.is_within_bound() => {
                Some(match self.lending.pool.available() {
                    0 => Allowance::Declared,
                    _ => Allowance::Stocked,
                })
            }
            _ => Some(Allowance::Any),
        }
    }

    /// Whether warm-up's promise not to allocate holds, as far as the last capture tells.
    pub(super) fn is_within_bound(&self) -> bool {
        let bytes = self.lending.last_bytes.unwrap_or(0);
        self.capacity.as_ref().is_some_and(|capacity| bytes <= capacity.bound.bytes())
    }

    fn gather_parts(&mut self, has_stubs: bool) {
        let tracker = unlocked(&mut self.tracker);
        let Scratch { pool, parts, outlined, .. } = &mut self.lending;
        let lent = tracker.shelves.lent_tables();
        if !lent.clone().eq(outlined.iter().copied()) {
            outlined.clear();
            outlined.extend(lent);
            self.capturing.outline.invalidate();
        }
        if !(has_stubs || tracker.shelves.all().any(|shelf| shelf.is_lent)) {
            return;
        }
        let parts = parts.insert(pool.take()).sole();
        for (position, (archetype, _)) in tracker.saved_archetypes(self.order).enumerate() {
            let lent = tracker.shelves.table(archetype).filter(|shelf| shelf.is_lent);
            parts.tables.extend(lent.and_then(|shelf| Some((position, shelf.base()?.clone()))));
        }
        for ty in self.schema.resources().map(|ty| ty.index()) {
            let lent = tracker.shelves.resource(ty).filter(|shelf| shelf.is_lent);
            parts.resources.extend(lent.and_then(|shelf| Some((ty, shelf.base()?.clone()))));
        }
    }

    /// Whether a later capture may have to hold what this one shares.
    pub(super) fn lends_undeclared(&mut self) -> bool {
        let mut shelves = unlocked(&mut self.tracker).shelves.all();
        shelves.any(|shelf| shelf.is_lent && shelf.declared == Declared::No)
    }
}
