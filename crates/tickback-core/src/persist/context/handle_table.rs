//! Between an ECS's handles and the ids that are saved for them.
//!
//! Besides the live ones there are three kinds of handle, none of which finds an entity:
//!
//! - A *dead* one is saved as id 0, as is the handle of an entity that is gone or has no id.
//! - The ECS's own *placeholder* has an id to itself, since games compare with it.
//! - A *stand-in* is read for an id that the world lacks, and is saved as that id again.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::hint::select_unpredictable;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use foldhash::{HashMap, HashSet};

/// Serials start at 1, so no entity has either id.
pub(crate) const DEAD_ID: u64 = 0;
pub(crate) const NO_ENTITY_ID: u64 = 1 << 47;

/// The ids that relinking lends fall from here, where no counter gets.
const FIRST_LENT_ID: u64 = NO_ENTITY_ID - 1;

/// No world can have so many entities.
const DEAD_INDEX: u32 = u32::MAX - 3;
const STAND_IN_INDEX: u32 = u32::MAX - 4;
/// hecs takes a handle of generation 1 past its last one for reserved.
const FIRST_GENERATION: u32 = 2;

const MIN_GRAVES: usize = 4096;
const SPARE_STAND_INS: usize = 1024;

/// Shared by all tables, so that one's stand-in means nothing in another.
static NEXT_STAND_IN: AtomicU32 = AtomicU32::new(0);

pub(crate) fn is_reserved_id(id: u64) -> bool {
    id == DEAD_ID || id == NO_ENTITY_ID
}

/// A handle of either ECS.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct RawHandle {
    pub index: u32,
    pub generation: u32,
}

impl RawHandle {
    fn reserved(index: u32, ordinal: u32) -> Self {
        Self { index, generation: FIRST_GENERATION + ordinal % (u32::MAX - FIRST_GENERATION) }
    }

    #[inline]
    fn is_dead(self) -> bool {
        self.index == DEAD_INDEX
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// A handle matches the id that it is saved as.
    Saving,
    /// Entities are still coming and going, and handles will be written again afterwards.
    Provisional,
    /// A handle matches only if reading would give it. Any other may find something, now or later.
    Restoring,
    /// Values are written only to be read back. A handle that has no id gets one for that long.
    Relinking,
    /// There is no world.
    Detached,
}

#[derive(Clone, Copy)]
pub(crate) struct Slot {
    /// The generation of the live handle, or `VACANT`.
    generation: u64,
    id: u64,
}

const VACANT: u64 = u64::MAX;
const UNUSED: Slot = Slot { generation: VACANT, id: DEAD_ID };

/// What a live or a dead handle is saved as, or `None` where [`HandleTable::id`] has to decide.
/// Whether a target is alive is as good as random, so it takes no branch on that.
#[inline(always)]
pub(crate) fn usual_id(slots: &[Slot], handle: RawHandle) -> Option<u64> {
    let last = slots.len().checked_sub(1)?;
    let slot = slots[(handle.index as usize).min(last)];
    let id =
        select_unpredictable(slot.generation == u64::from(handle.generation), slot.id, DEAD_ID);
    (handle.index != STAND_IN_INDEX).then_some(id)
}

/// `index_of` lists each live slot, and may list one whose entity has gone until it is used again.
/// The last slot is never used, and a detached table has none.
pub(crate) struct HandleTable {
    /// Shared only while a column is written.
    slots: Arc<Vec<Slot>>,
    pub mode: Mode,
    /// Which of the dead handles id 0 is read as. The keys of one map must differ.
    pub dead_ordinal: u32,
    index_of: HashMap<u64, u32>,
    stand_in_for: HashMap<u64, RawHandle>,
    /// Stand-ins, and while holders are relinked, former handles.
    meant_by: HashMap<RawHandle, u64>,
    /// The entities that went last, oldest first.
    graves: VecDeque<(RawHandle, u64)>,
    stand_ins_in_use: usize,
    /// While holders are relinked, the stand-ins that were met.
    met: Option<HashSet<u64>>,
    has_met_outdated: bool,
    /// The handles that relinking has lent an id, and the other way round.
    borrowers: Vec<RawHandle>,
    lent_to: HashMap<RawHandle, u64>,
}

impl HandleTable {
    pub fn new(mode: Mode) -> Self {
        let (index_of, stand_in_for, meant_by, graves, borrowers, lent_to) = Default::default();
        Self {
            slots: Arc::new(if mode == Mode::Detached { Vec::new() } else { vec![UNUSED] }),
            mode,
            dead_ordinal: 0,
            index_of,
            stand_in_for,
            meant_by,
            graves,
            stand_ins_in_use: 0,
            met: None,
            has_met_outdated: false,
            borrowers,
            lent_to,
        }
    }

    /// For handles with indices below `indices`.
    pub fn reserve(&mut self, indices: usize) {
        let len = self.slots.len().max(indices + 1);
        Arc::make_mut(&mut self.slots).resize(len, UNUSED);
        // The map clears its tombstones in place only while it is at most half full.
        self.index_of.reserve((2 * self.slots.len()).saturating_sub(self.index_of.len()));
        self.graves.reserve(self.max_graves().saturating_sub(self.graves.len()));
    }

    fn max_graves(&self) -> usize {
        self.slots.len().max(MIN_GRAVES)
    }

    /// Takes in the rows that have changed. An entity that has only moved is on both sides.
    pub fn update(
        &mut self,
        left: impl Iterator<Item = (RawHandle, u64)> + Clone,
        entered: impl Iterator<Item = (RawHandle, u64)>,
    ) {
        let slots = Arc::make_mut(&mut self.slots);
        left.clone().for_each(|(handle, _)| slots[handle.index as usize].generation = VACANT);
        entered.for_each(|(handle, id)| Self::enter(slots, &mut self.index_of, handle, id));
        for (handle, id) in left {
            if self.live_id(handle).is_none() {
                if self.graves.len() >= self.max_graves() {
                    self.graves.pop_front();
                }
                self.graves.push_back((handle, id));
            }
        }
    }

    fn enter(
        slots: &mut Vec<Slot>,
        index_of: &mut HashMap<u64, u32>,
        RawHandle { index, generation }: RawHandle,
        id: u64,
    ) {
        if slots.len() <= index as usize + 1 {
            slots.resize(index as usize + 2, UNUSED);
        }
        let slot = Slot { generation: generation.into(), id };
        let old = std::mem::replace(&mut slots[index as usize], slot);
        if old.id != id
            && let Entry::Occupied(listed) = index_of.entry(old.id)
            && *listed.get() == index
        {
            listed.remove();
        }
        index_of.insert(id, index);
    }

    /// While two entities have one id, only the later is listed.
    pub fn list_again(&mut self) {
        let live = (0..).zip(&*self.slots).filter(|(_, slot)| slot.generation != VACANT);
        self.index_of.extend(live.map(|(index, slot)| (slot.id, index)));
    }

    fn live_id(&self, handle: RawHandle) -> Option<u64> {
        let slot = self.slots.get(handle.index as usize)?;
        (slot.generation == u64::from(handle.generation)).then_some(slot.id)
    }

    /// For [`usual_id`]. There are none while nothing is usual.
    #[inline(always)]
    pub fn slots(&self) -> Option<&Arc<Vec<Slot>>> {
        self.met.is_none().then_some(&self.slots)
    }

    #[inline]
    fn live_handle(&self, id: u64) -> Option<RawHandle> {
        let index = *self.index_of.get(&id)?;
        let generation = self.slots[index as usize].generation.try_into().ok()?;
        Some(RawHandle { index, generation })
    }

    /// What a handle is saved as. Without a world that is not always known.
    pub fn id(&mut self, handle: RawHandle) -> Option<u64> {
        self.live_id(handle).or_else(|| self.meant_id(handle)).or_else(|| match self.mode {
            Mode::Relinking => Some(self.lend_id(handle)),
            Mode::Detached => handle.is_dead().then_some(DEAD_ID),
            _ => Some(DEAD_ID),
        })
    }

    /// Id 0 would lose a transient's handle, and one that a later scoped restore could mend.
    fn lend_id(&mut self, handle: RawHandle) -> u64 {
        *self.lent_to.entry(handle).or_insert_with(|| {
            self.borrowers.push(handle);
            FIRST_LENT_ID + 1 - self.borrowers.len() as u64
        })
    }

    fn borrower_of(&self, id: u64) -> Option<RawHandle> {
        self.borrowers.get(usize::try_from(FIRST_LENT_ID.checked_sub(id)?).ok()?).copied()
    }

    /// Call it once the relinked values have been read back.
    pub fn take_back_lent_ids(&mut self) {
        self.borrowers.clear();
        self.lent_to.clear();
    }

    fn meant_id(&mut self, handle: RawHandle) -> Option<u64> {
        let id = *self.meant_by.get(&handle)?;
        if let Some(met) = &mut self.met {
            met.insert(id);
            self.has_met_outdated |=
                handle.index != STAND_IN_INDEX || self.live_handle(id).is_some();
        }
        Some(id)
    }

    /// Whether a handle that is saved as `id` has to be read again all the same.
    #[inline(always)]
    pub fn is_outdated(&self, handle: RawHandle, id: u64) -> bool {
        let has_returned = handle.index == STAND_IN_INDEX && self.live_handle(id).is_some();
        (self.mode == Mode::Restoring) & (has_returned | (id == DEAD_ID) & !handle.is_dead())
    }

    #[inline]
    pub fn handle_for(&mut self, id: u64) -> RawHandle {
        let dead = RawHandle::reserved(DEAD_INDEX, self.dead_ordinal);
        match id {
            DEAD_ID => dead,
            _ if self.mode == Mode::Provisional => self.live_handle(id).unwrap_or(dead),
            _ => (self.live_handle(id).or_else(|| self.borrower_of(id)))
                .unwrap_or_else(|| self.stand_in(id)),
        }
    }

    fn stand_in(&mut self, id: u64) -> RawHandle {
        *self.stand_in_for.entry(id).or_insert_with(|| {
            let ordinal = NEXT_STAND_IN.fetch_add(1, Ordering::Relaxed);
            let handle = RawHandle::reserved(STAND_IN_INDEX, ordinal);
            self.meant_by.insert(handle, id);
            handle
        })
    }

    pub fn has_stand_in(&self, id: u64) -> bool {
        self.stand_in_for.contains_key(&id)
    }

    /// Only relinking finds out which of them are still held.
    pub fn has_many_stand_ins(&self) -> bool {
        self.stand_in_for.len() > 2 * self.stand_ins_in_use + SPARE_STAND_INS
    }

    /// No value holds the handle of an entity that has gone.
    pub fn forget_graves(&mut self) {
        self.graves.clear();
    }

    /// Lets the former handles of the `selected` ids mean those ids until relinking ends. Says
    /// whether there are any.
    pub fn recall(&mut self, selected: impl Fn(u64) -> bool) -> bool {
        let known = self.meant_by.len();
        self.graves.retain(|&(handle, id)| {
            let is_recalled = selected(id);
            self.meant_by.extend(is_recalled.then_some((handle, id)));
            !is_recalled
        });
        self.meant_by.len() > known
    }

    /// Write every holder once before [`end_relinking`](Self::end_relinking).
    pub fn begin_relinking(&mut self) {
        self.mode = Mode::Relinking;
        (self.met, self.has_met_outdated) = (Some(HashSet::default()), false);
    }

    /// Whether what was written since the last call has a handle that reading would not give.
    pub fn take_outdated(&mut self) -> bool {
        std::mem::take(&mut self.has_met_outdated)
    }

    pub fn end_relinking(&mut self) {
        self.mode = Mode::Restoring;
        let met = self.met.take().unwrap_or_default();
        let mut stand_in_for = std::mem::take(&mut self.stand_in_for);
        stand_in_for.retain(|id, _| met.contains(id) && self.live_handle(*id).is_none());
        self.meant_by.retain(|handle, id| stand_in_for.get(id) == Some(handle));
        (self.stand_ins_in_use, self.stand_in_for) = (stand_in_for.len(), stand_in_for);
    }
}
