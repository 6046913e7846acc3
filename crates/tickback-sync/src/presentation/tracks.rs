//! Each entity's last two values, its error, and what is drawn of them.
//!
//! What is drawn is the blend of the two values, plus an error that fades. The error comes only from
//! a correction, so ordinary motion passes through with no lag.

use std::time::Duration;

use tickback_core::__private::Blend;
use tickback_core::PersistentId;

use super::options::PresentOptions;
use super::sample::Sample;
use super::slots::Slots;

/// Ten half-lives. An error that has faded to this share is dropped.
const FADED: f32 = 1.0 / 1024.0;

/// What is known of the tick before one that is revised.
pub(super) enum Before<'a, V> {
    /// It was read again too.
    Read(&'a Sample<V>),
    /// The rollback went back to just that tick.
    Unchanged,
    /// The revised tick was restored, and none led to it.
    Unknown,
}

#[derive(Clone, Copy)]
struct Marks {
    /// The game's count of teleports, at the later tick.
    count: u32,
    /// It appeared or was teleported, so its earlier value is only a copy of the later one.
    is_cut: bool,
    /// The first frame from which it was drawn with no cut.
    since_frame: u64,
}

/// The two values whose difference is an error.
struct Error<V> {
    right: V,
    shown: V,
}

/// Every list has one item for each slot.
pub(super) struct Tracks<V> {
    slots: Slots,
    from: Vec<V>,
    to: Vec<V>,
    drawn: Vec<V>,
    marks: Vec<Marks>,
    errors: Vec<Error<V>>,
    /// The share of each error that is left.
    weights: Vec<f32>,
    has_errors: bool,
    /// How far the present two ticks have been drawn.
    fraction: f32,
    frame: u64,
    options: PresentOptions,
    is_smoothing: bool,
    // Working memory, kept for its capacity.
    counts: Vec<u32>,
    earlier: Vec<(Option<u32>, u32)>,
}

impl<V> Tracks<V> {
    pub fn new(options: PresentOptions) -> Self {
        let entities = options.capacity();
        Self {
            slots: Slots::with_capacity(entities),
            from: Vec::with_capacity(entities),
            to: Vec::with_capacity(entities),
            drawn: Vec::with_capacity(entities),
            marks: Vec::with_capacity(entities),
            errors: Vec::with_capacity(entities),
            weights: Vec::with_capacity(entities),
            has_errors: false,
            fraction: 0.0,
            frame: 0,
            options,
            is_smoothing: true,
            counts: Vec::with_capacity(entities),
            earlier: Vec::with_capacity(entities),
        }
    }

    pub fn ids(&self) -> &[PersistentId] {
        self.slots.ids()
    }

    pub fn drawn(&self) -> &[V] {
        &self.drawn
    }

    pub fn get(&self, id: PersistentId) -> Option<&V> {
        self.drawn.get(self.slots.get(id)?)
    }

    pub fn draw_instead(&mut self, other: impl Fn(PersistentId) -> Option<V>) {
        for slot in 0..self.drawn.len() {
            if let Some(value) = other(self.ids()[slot]) {
                self.drawn[slot] = value;
            }
        }
    }

    pub fn fraction(&self) -> f32 {
        self.fraction
    }

    pub fn is_smoothing(&self) -> bool {
        self.is_smoothing
    }

    pub fn set_smoothing(&mut self, is_on: bool) {
        self.is_smoothing = is_on;
        if !is_on {
            self.drop_errors();
        }
    }

    pub fn drop_errors(&mut self) {
        if std::mem::take(&mut self.has_errors) {
            self.weights.fill(0.0);
        }
    }
}

impl<V: Blend + Clone + PartialEq> Tracks<V> {
    /// Goes on to the next tick.
    pub fn advance(&mut self, sample: &Sample<V>) {
        let known = self.admit(sample);
        std::mem::swap(&mut self.from, &mut self.to);
        self.fraction = 0.0;
        for slot in 0..known {
            let value = self.value(sample, slot);
            if self.counts[slot] == self.marks[slot].count
                && self.options.is_motion(self.from[slot].distance_to(value))
            {
                self.to[slot].clone_from(value);
                self.marks[slot].is_cut = false;
            } else {
                self.cut(slot, value);
            }
        }
    }

    /// Goes to a tick that has none before it. What was shown is kept for
    /// [`ease_from_drawn`](Self::ease_from_drawn).
    pub fn relocate(&mut self, sample: &Sample<V>) {
        let known = self.admit(sample);
        self.fraction = 0.0;
        for slot in 0..known {
            let marks = self.marks[slot];
            self.cut(slot, self.value(sample, slot));
            if marks.count == self.counts[slot] {
                self.marks[slot].since_frame = marks.since_frame;
            }
        }
    }

    /// Shows the sample as it is.
    pub fn snap(&mut self, sample: &Sample<V>) {
        for slot in 0..self.admit(sample) {
            self.cut(slot, self.value(sample, slot));
        }
        self.drawn.clone_from_slice(&self.to);
    }

    /// Shows what differs from the later tick as it is, and leaves the rest alone.
    pub fn snap_changed(&mut self, sample: &Sample<V>) {
        for slot in 0..self.admit(sample) {
            let value = self.value(sample, slot);
            if *value != self.to[slot] || self.counts[slot] != self.marks[slot].count {
                self.cut(slot, value);
            }
        }
    }

    /// Replaces the two ticks with what they have turned out to be.
    pub fn revise(&mut self, sample: &Sample<V>, before: &Before<'_, V>) {
        let known = self.admit(sample);
        if let Before::Read(earlier) = before {
            self.find_earlier(earlier);
        }
        for slot in 0..self.to.len() {
            let (to, count, marks) =
                (self.value(sample, slot), self.counts[slot], self.marks[slot]);
            let has_same_count = count == marks.count;
            let from = match before {
                Before::Read(earlier) => match self.earlier[slot] {
                    (Some(row), earlier_count) if earlier_count == count => {
                        Some(earlier.values[row as usize].clone())
                    }
                    _ => None,
                },
                _ if marks.is_cut || !has_same_count => None,
                Before::Unknown if *to != self.to[slot] => {
                    Some(self.from[slot].shifted(&self.to[slot], to))
                }
                Before::Unknown | Before::Unchanged => Some(self.from[slot].clone()),
            };
            let from = from.filter(|from| self.options.is_motion(from.distance_to(to)));
            self.marks[slot] = Marks { count, is_cut: from.is_none(), ..marks };
            let from = from.unwrap_or_else(|| to.clone());
            if from == self.from[slot] && *to == self.to[slot] {
                continue;
            }
            // Both at the moment that was last drawn, so that their difference holds no motion.
            let shown = self.with_error(slot, self.between(slot));
            (self.from[slot], self.to[slot]) = (from, to.clone());
            if slot < known && has_same_count {
                self.ease(slot, shown);
            } else {
                self.weights[slot] = 0.0;
            }
        }
    }

    /// Takes all that has changed since the last frame for a correction.
    pub fn ease_from_drawn(&mut self, fraction: f32) {
        self.fraction = fraction;
        for slot in 0..self.drawn.len() {
            self.ease(slot, self.drawn[slot].clone());
        }
    }

    /// `fraction` is from 0 to 1.
    pub fn draw(&mut self, fraction: f32, elapsed: Duration) {
        self.fraction = fraction;
        self.frame += 1;
        if fraction == 1.0 {
            self.drawn.clone_from_slice(&self.to);
        } else {
            blend_all(&mut self.drawn, &self.from, &self.to, fraction);
        }
        if std::mem::take(&mut self.has_errors) {
            self.fade(self.options.decay(elapsed));
        }
    }

    fn fade(&mut self, decay: f32) {
        for (slot, weight) in self.weights.iter_mut().enumerate().filter(|(_, it)| **it > 0.0) {
            *weight *= decay;
            if *weight < FADED {
                *weight = 0.0;
            } else {
                self.drawn[slot] = self.errors[slot].add_to(&self.drawn[slot], *weight);
                self.has_errors = true;
            }
        }
    }

    /// Makes the slots those of the sample, and reads its counts. Returns how many were there before,
    /// which come first. The others stand still at their first value.
    fn admit(&mut self, sample: &Sample<V>) -> usize {
        self.slots.follow(&sample.ids, &mut |slot| {
            for values in [&mut self.from, &mut self.to, &mut self.drawn] {
                values.swap_remove(slot);
            }
            self.marks.swap_remove(slot);
            self.errors.swap_remove(slot);
            self.weights.swap_remove(slot);
        });
        let (known, all) = (self.to.len(), self.slots.ids().len());
        self.counts.clear();
        self.counts.resize(all, 0);
        self.slots.find_each(&sample.counted, |row, slot| {
            if let Some(slot) = slot {
                self.counts[slot] = sample.counts[row as usize];
            }
        });
        for slot in known..all {
            let (value, count) = (self.value(sample, slot), self.counts[slot]);
            for values in [&mut self.from, &mut self.to, &mut self.drawn] {
                values.push(value.clone());
            }
            self.marks.push(Marks { count, is_cut: true, since_frame: self.frame });
            self.errors.push(Error { right: value.clone(), shown: value.clone() });
            self.weights.push(0.0);
        }
        known
    }

    /// Finds each slot's row and count in a sample of the earlier tick.
    fn find_earlier(&mut self, sample: &Sample<V>) {
        self.earlier.clear();
        self.earlier.resize(self.to.len(), (None, 0));
        self.slots.find_each(&sample.ids, |row, slot| {
            if let Some(slot) = slot {
                self.earlier[slot].0 = Some(row);
            }
        });
        self.slots.find_each(&sample.counted, |row, slot| {
            if let Some(slot) = slot {
                self.earlier[slot].1 = sample.counts[row as usize];
            }
        });
    }

    /// Of the sample that was last admitted.
    fn value<'a>(&self, sample: &'a Sample<V>, slot: usize) -> &'a V {
        &sample.values[self.slots.rows()[slot] as usize]
    }

    fn cut(&mut self, slot: usize, value: &V) {
        self.from[slot].clone_from(value);
        self.to[slot].clone_from(value);
        self.marks[slot] =
            Marks { count: self.counts[slot], is_cut: true, since_frame: self.frame };
        self.weights[slot] = 0.0;
    }

    fn between(&self, slot: usize) -> V {
        self.from[slot].blend(&self.to[slot], self.fraction)
    }

    fn with_error(&self, slot: usize, value: V) -> V {
        match self.weights[slot] {
            0.0 => value,
            weight => self.errors[slot].add_to(&value, weight),
        }
    }

    fn ease(&mut self, slot: usize, shown: V) {
        let right = self.between(slot);
        // A NaN is unequal to itself, and would spoil every frame until the error had faded.
        let is_sound = |value: &V| V::eq(value, value);
        let eases = self.is_smoothing
            && self.marks[slot].since_frame < self.frame
            && shown != right
            && self.options.eases(shown.distance_to(&right))
            && is_sound(&shown)
            && is_sound(&right);
        self.weights[slot] = if eases { 1.0 } else { 0.0 };
        self.has_errors |= eases;
        self.errors[slot] = Error { right, shown };
    }
}

impl<V: Blend> Error<V> {
    fn add_to(&self, value: &V, weight: f32) -> V {
        value.blend(&value.shifted(&self.right, &self.shown), weight)
    }
}

/// A function of its own, so that the compiler knows that the slices do not overlap.
fn blend_all<V: Blend>(drawn: &mut [V], from: &[V], to: &[V], fraction: f32) {
    for ((drawn, from), to) in drawn.iter_mut().zip(from).zip(to) {
        *drawn = from.blend(to, fraction);
    }
}
