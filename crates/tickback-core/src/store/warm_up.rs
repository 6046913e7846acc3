//! Sizing: the bound of a snapshot, and room for everything that a restore touches.

use foldhash::HashMap;

use super::columns::measure_tails;
use super::hash::ENCODED_BYTES;
use super::sharing::{Allowance, Declared, SHARED_FROM_BYTES};
use super::{Access, QueryOrder, Store, reserve_total, unlocked};
use crate::SizeBound;
use crate::backend::{Archetype, Backend, ResourceHost, SPARE_ARCHETYPES, Values};
use crate::bound::{SPARE_ISSUERS, row_bytes};
use crate::inspect::TypeIndex;
use crate::persist::context::Detached;
use crate::persist::maps::reserve_sorting;
use crate::persist::paged::Stubbed;
use crate::persist::reserve_ordering;

/// Warm-up prepares for so many large hash maps inside one another.
const NESTED_MAPS: usize = 3;
/// And for sorting by maps of so many bytes, which are keys or the values of dead handles.
const ORDERED_BYTES: usize = 64 << 10;

type Visit<'a> = &'a mut dyn FnMut(Values<'_>);

/// What warm-up promised, kept so that a rebuilt world gets it too.
pub(super) struct Capacity {
    pub bound: SizeBound,
    /// In all archetypes together.
    entities: usize,
    /// The bytes of the bound that lie in pages, and so are never encoded in one run.
    paged_bytes: usize,
    /// For the archetypes of that time. Later ones grow as they are used.
    rows: HashMap<Box<[TypeIndex]>, usize>,
}

impl<B: Backend> Store<B> {
    /// A bound on the size of this world's snapshot as it is now. Add headroom to it.
    pub fn size_bound(&self, world: &B::World) -> SizeBound {
        self.size_up(world).0
    }

    /// The bound, and the paged values that it counts on sharing.
    fn size_up(&self, world: &B::World) -> (SizeBound, Stubbed) {
        let _context = self.schema.constants().map(|constants| Detached::enter(Some(constants)));
        let mut tracker = self.lock();
        tracker.survey(world);
        let mut bound = SizeBound::empty(&self.schema, self.ids.lock().used().count());
        let (mut heap_bytes, mut shared_bytes, mut paged) = (0, 0, Stubbed::default());
        let mut add = |types: &[TypeIndex],
                       cell_bytes: usize,
                       read: &dyn Fn(TypeIndex, Visit<'_>)| {
            let types = || types.iter().map(|ty| self.schema.get(*ty));
            // A value that cannot be measured is reported by the capture.
            let tails = types().flat_map(|ty| measure_tails(ty, |visit| read(ty.index(), visit)));
            let (tails_len, stubbed) = Stubbed::during(|| tails.sum::<usize>());
            let bytes = cell_bytes + tails_len;
            shared_bytes += match types().any(|ty| ty.holds_paged) {
                true => stubbed.saving(),
                false if bytes >= SHARED_FROM_BYTES || Declared::of(types()) != Declared::No => {
                    bytes
                }
                false => 0,
            };
            (heap_bytes, paged) = (heap_bytes + tails_len, paged + stubbed);
        };
        for (index, archetype) in tracker.archetypes().iter() {
            let rows = tracker.backend.len(world, index);
            bound.add_table(&self.schema, &archetype.types, rows);
            add(
                &archetype.types,
                rows * row_bytes(&self.schema, &archetype.types),
                &|ty, visit| {
                    tracker.backend.read(world, index, ty, 0..rows, visit);
                },
            );
        }
        for ty in self.schema.resources() {
            add(&[ty.index()], ty.row_bytes(), &|ty, visit| self.resources.read(world, ty, visit));
        }
        (bound.with_heap_bytes(heap_bytes).with_shared_bytes(shared_bytes), paged)
    }

    /// Creates the declared archetypes, and sizes the store's and the ECS's storage for `bound`.
    ///
    /// From then on capture, hash and restore allocate nothing while the world keeps to the bound
    /// and to the archetypes that exist now. State, hash and query order stay as they were. Call it
    /// at the same tick on every peer, or before any.
    pub fn warm_up(&mut self, world: &mut B::World, bound: SizeBound) {
        let tracker = unlocked(&mut self.tracker);
        tracker.survey(world);
        tracker.create_declared(world);
        tracker.sync(world);
        let (mut rows, mut entities) = (HashMap::default(), bound.spare_entities());
        for (index, archetype) in tracker.archetypes().iter() {
            let (len, most) = (tracker.mirror()[index].len(), rows.entry(archetype.types.clone()));
            let most: &mut usize = most.or_default();
            *most = (*most).max(len + bound.spare_entities());
            entities += len;
        }
        let paged =
            if self.schema.holds_paged() { self.size_up(world).1 } else { Stubbed::default() };
        self.capacity = Some(Capacity { bound, entities, paged_bytes: paged.saving(), rows });
        self.reserve_capacity(world);
        if bound.own_bytes() < bound.bytes() {
            self.enter().stock_shelves(world, bound, paged);
        }
    }

    /// Prepares to share the large and the declared tables and resources that exist now.
    fn stock_shelves(&mut self, world: &B::World, bound: SizeBound, paged: Stubbed) {
        let (tracker, access) = (unlocked(&mut self.tracker), &mut Access::Shared(world));
        tracker.sync(world);
        let mut lender = tracker.lender(&self.resources, access);
        lender.open_shelves(Allowance::Any);
        lender.stock(bound.spare_entities());
        self.lending.stock(tracker.shelves.all().count(), paged);
    }

    /// It takes time only for what is missing.
    pub(super) fn reserve_capacity(&mut self, world: &mut B::World) {
        let tracker = unlocked(&mut self.tracker);
        tracker.survey(world);
        let Some(Capacity { bound, entities, paged_bytes, rows }) = &self.capacity else { return };
        // A restore adds a row before it removes one.
        let room = |(index, archetype): (usize, &Archetype)| {
            Some((index, 1 + tracker.backend.len(world, index).max(*rows.get(&archetype.types)?)))
        };
        let rows: Vec<_> = tracker.archetypes().iter().filter_map(room).collect();
        let parked = bound.parked_entities();
        tracker.reserve(world, &rows, *entities, parked.unwrap_or(0));
        if self.order == QueryOrder::ById {
            tracker.reserve_places(*entities);
        }
        if let Some(parked) = parked {
            tracker.parking.reserve(parked);
        }

        let (types, tables) = (self.schema.types().len(), tracker.archetypes().positions().len());
        let issuers = {
            let mut counters = self.ids.lock();
            counters.reserve_issuers(SPARE_ISSUERS);
            counters.used().count() + SPARE_ISSUERS
        };
        let columns =
            tracker.archetypes().iter().map(|(_, archetype)| archetype.types.len()).sum::<usize>()
                + types;
        let encoded = self.schema.types().iter().filter(|ty| ty.plain.is_none());
        self.spare.reserve(bound.bytes(), bound.bytes());
        self.capturing.directory.reserve(tables, types);
        self.capturing.outline.reserve(tables, columns);
        reserve_total(&mut self.capturing.tails_lens, columns);
        reserve_total(
            &mut self.capturing.savings,
            if self.schema.holds_paged() { columns } else { 0 },
        );
        reserve_total(&mut self.capturing.short_tables, tables);
        reserve_total(&mut self.capturing.counters, issuers);
        reserve_total(&mut self.capturing.resource_tails_lens, types);
        let tails = bound.heap_bytes().saturating_sub(*paged_bytes);
        // Keys differ, so few bytes make few entries.
        let most = |size: &usize| (tails / size).min(256usize.saturating_pow(*size as u32));
        if let Some(entries) = self.schema.sorted_entries().iter().map(most).max() {
            reserve_sorting(entries, self.schema.sorted_entries().len().min(NESTED_MAPS));
            reserve_ordering(tails.min(ORDERED_BYTES));
        }
        if let Some(widest) = encoded.map(|ty| ty.row_bytes()).max() {
            reserve_total(&mut self.hashing, ENCODED_BYTES.max(widest) + tails);
        }
        let archetypes = tracker.archetypes().world_len() + SPARE_ARCHETYPES;
        reserve_total(&mut self.scoping.wanted, types);
        self.homes.reserve(tables, archetypes, types);
        self.plan.reserve(tables, archetypes, *entities);
        self.report.reserve(*entities, parked.unwrap_or(0));
        let spare_entities = bound.spare_entities();
        if !self.schema.filters().is_empty() {
            self.adopting.reserve(spare_entities);
        }
        self.reserve_handles(world, spare_entities);
    }
}
