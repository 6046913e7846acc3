//! The updates of one client: which it has, which are on their way, and when to make another.
//!
//! Each update is against the newest that the client has acknowledged, so a lost one needs no
//! repair. But updates of many fragments might all lose one. So one of them at a time is the
//! *anchor*, whose lost fragments are repeated. The budget that is left goes to newer updates.

use std::collections::VecDeque;
use std::sync::Arc;

use tickback_core::Tick;

use super::ServerOptions;
use super::transfer::{Outlet, Sent, Transfer};
use crate::prediction::limits::{EFFECTS, HEADER_BYTES, STATES};
use crate::prediction::packets::{Receipt, Sight};
use crate::prediction::update::UpdateWriter;
use crate::view::{State, View, moment};

/// An update that takes more rounds than this is unlikely to arrive without repair.
const ROUNDS_WITHOUT_REPAIR: usize = 8;

#[derive(Default)]
pub(super) struct Feed {
    /// Oldest first.
    sent: VecDeque<Sent>,
    baseline: Option<Arc<State>>,
    anchor: Option<Transfer>,
    /// Newer than the anchor, and dropped once it has gone out.
    extra: Option<Transfer>,
    last_len: usize,
    receipt: Receipt,
    /// Not acknowledged yet, and numbered from `first_effect`.
    effects: VecDeque<(Tick, Arc<[u8]>)>,
    first_effect: u64,
}

impl Feed {
    pub fn add_effect(&mut self, tick: Tick, effect: Arc<[u8]>) {
        self.effects.push_back((tick, effect));
        self.drop_effects(self.effects.len().saturating_sub(EFFECTS));
    }

    fn drop_effects(&mut self, count: usize) {
        self.effects.drain(..count);
        self.first_effect += count as u64;
    }

    fn find(&self, serial: u64) -> Option<&Sent> {
        let anchor = self.anchor.iter().map(|anchor| &anchor.sent);
        self.sent.iter().chain(anchor).find(|sent| sent.state.serial == serial)
    }

    pub fn acknowledge(&mut self, receipt: Receipt) {
        let baseline = self.baseline.as_ref().map(|state| state.serial);
        let newer = self.find(receipt.update).filter(|_| Some(receipt.update) > baseline);
        if let Some(Sent { state, effects_end }) = newer.cloned() {
            self.drop_effects(effects_end.saturating_sub(self.first_effect) as usize);
            self.anchor.take_if(|anchor| anchor.serial() <= state.serial);
            self.baseline = Some(state);
        }
        // What it lacks may be the anchor's baseline, which can be older than this one.
        if self.baseline.take_if(|it| receipt.lacks > 0 || receipt.update < it.serial).is_some() {
            (self.anchor, self.extra) = (None, None);
        }
        self.receipt = receipt;
    }

    /// Goes on with the updates that have begun, and says whether there is room for another.
    pub fn go_on(&mut self, options: &ServerOptions, outlet: &mut Outlet<'_>) -> bool {
        if self.anchor.is_none() {
            self.anchor = self.extra.take_if(|extra| extra.fragments() > 1);
        }
        if let Some(anchor) = &mut self.anchor {
            anchor.send_lost(&self.receipt, outlet);
        }
        self.send_unsent(outlet);
        let is_large = self.last_len > options.budget.saturating_mul(ROUNDS_WITHOUT_REPAIR);
        self.extra.is_none()
            && self.anchor.as_ref().is_none_or(|anchor| !anchor.has_unsent() && !is_large)
            && outlet.allowance >= self.last_len.min(options.fragment_bytes()) + HEADER_BYTES
    }

    fn send_unsent(&mut self, outlet: &mut Outlet<'_>) {
        self.anchor.iter_mut().for_each(|anchor| anchor.send_unsent(true, outlet));
        self.extra.iter_mut().for_each(|extra| extra.send_unsent(false, outlet));
        self.extra.take_if(|extra| !extra.has_unsent());
    }

    pub fn begin(
        &mut self,
        state: Arc<State>,
        writer: &mut UpdateWriter,
        options: &ServerOptions,
        outlet: &mut Outlet<'_>,
    ) {
        let effects = self.effects.iter().map(|(tick, effect)| (*tick, &**effect));
        let bytes = writer.write(&state, self.baseline.as_deref(), self.first_effect, effects);
        self.last_len = bytes.len();
        self.forget_before(state.tick.saturating_sub(options.rewind));
        let sent = Sent { state, effects_end: self.first_effect + self.effects.len() as u64 };
        self.sent.push_back(sent.clone());
        let transfer = Transfer::new(sent, bytes, options.fragment_bytes());
        match self.anchor {
            None if transfer.fragments() > 1 => self.anchor = Some(transfer),
            _ => self.extra = Some(transfer),
        }
        self.send_unsent(outlet);
    }

    /// Keeps what may still be acknowledged, and what a view of `tick` would start from.
    fn forget_before(&mut self, tick: Tick) {
        let baseline = self.baseline.as_ref().map_or(0, |state| state.serial);
        let is_needless = |next: &Sent| next.state.tick <= tick && next.state.serial <= baseline;
        while self.sent.len() >= STATES || self.sent.get(1).is_some_and(is_needless) {
            self.sent.pop_front();
        }
    }

    /// What the client says that it saw, if that was not before `oldest`.
    pub fn view(&self, sight: Sight, oldest: Tick) -> Option<View> {
        let states = self.sent.iter().map(|sent| &sent.state);
        // Older ones wait only to be acknowledged. A view would show what they hold at any moment.
        let first = states.clone().rposition(|state| state.tick <= oldest).unwrap_or(0);
        let find = |serial| states.clone().skip(first).find(|state| state.serial == serial);
        let claimed = find(sight.from).zip(find(sight.to));
        let claimed = claimed.map(|(from, to)| View::between(from, to, sight.offset.into()));
        claimed
            .filter(|view| view.moment() >= moment(oldest))
            .or_else(|| View::at(states, moment(oldest)))
    }
}
