//! What a client has heard in one session, and what it owes the server.

use std::collections::VecDeque;
use std::sync::Arc;

use tickback_core::{Persist, Tick};

use super::assembly::Assembly;
use super::clock::Clock;
use super::playback::Playback;
use crate::player::PlayerId;
use crate::prediction::PacketError;
use crate::prediction::limits::{EFFECTS, STATES};
use crate::prediction::packets::{Fragment, Header, Receipt};
use crate::prediction::update::{Reading, Update, UpdateReader};
use crate::prediction::wire::require;
use crate::view::{Moment, State, View, moment};

pub(super) struct Link<E> {
    /// Of the newest round.
    pub header: Header,
    /// The serial of the client's next packet.
    pub next_packet: u32,
    pub clock: Clock,
    pub playback: Playback,
    assembly: Assembly,
    /// Oldest first.
    states: VecDeque<Arc<State>>,
    lacks: u64,
    next_effect: u64,
    pub reported: VecDeque<(Tick, E)>,
}

impl<E: Persist> Link<E> {
    /// The link has not taken `header` in yet.
    pub fn new(header: Header, margin: u32) -> Self {
        // A client that is made anew within a session must not be taken for the old one's echo.
        let next_packet = header.echo.saturating_add(1);
        Self {
            header,
            next_packet,
            clock: Clock::new(margin, next_packet, 0),
            playback: Playback::default(),
            assembly: Assembly::default(),
            states: VecDeque::new(),
            lacks: 0,
            next_effect: 0,
            reported: VecDeque::new(),
        }
    }

    pub fn newest(&self) -> Option<&Arc<State>> {
        self.states.back()
    }

    pub fn view(&self, time: Moment) -> Option<View> {
        View::at(self.states.iter(), time)
    }

    pub fn view_for_drawing(&self, time: Moment) -> Option<View> {
        let mut view = self.view(time)?;
        view.upcoming.extend(self.states.iter().filter(|it| it.serial >= view.to.serial).cloned());
        Some(view)
    }

    pub fn receipt(&self) -> Receipt {
        let update = self.newest().map_or(0, |state| state.serial);
        Receipt { round: self.header.round, update, lacks: self.lacks, ..self.assembly.receipt() }
    }

    pub fn receive(
        &mut self,
        (header, fragment): (Header, Option<Fragment<'_>>),
        reader: &mut UpdateReader,
        player: PlayerId,
    ) -> Result<(), PacketError> {
        let is_newer = header.round > self.header.round;
        require(!is_newer || header.tick >= self.header.tick, "the server's tick goes back")?;
        let newest_header = if is_newer { header } else { self.header };
        let newest = self.newest().map_or((0, Tick(0)), |state| (state.serial, state.tick));
        if let Some(fragment) = fragment.filter(|fragment| fragment.serial > newest.0)
            && let Some(bytes) = self.assembly.add(fragment)?
        {
            let find = |serial| self.states.iter().find(|state| state.serial == serial);
            match reader.read(fragment.serial, &bytes, find)? {
                Reading::LacksBaseline(serial) => self.lacks = self.lacks.max(serial),
                Reading::Whole(update) => {
                    let State { tick, control, .. } = &update.state;
                    require(
                        (newest.1..=newest_header.tick).contains(tick),
                        "its state is out of time",
                    )?;
                    require(control.issuer == player.issuer(), "it is meant for another player")?;
                    self.keep(*update);
                }
            }
        }
        if is_newer {
            self.header = header;
            self.next_packet = self.next_packet.max(header.echo.saturating_add(1));
            self.clock.measure(header);
        }
        Ok(())
    }

    fn keep(&mut self, Update { state, baseline, first_effect, effects }: Update<E>) {
        let known = self.next_effect.saturating_sub(first_effect).try_into().unwrap_or(usize::MAX);
        self.next_effect = self.next_effect.max(first_effect + effects.len() as u64);
        self.reported.extend(effects.into_iter().skip(known));
        self.reported.drain(..self.reported.len().saturating_sub(EFFECTS));
        self.assembly.forget_through(state.serial);
        self.lacks = 0;
        self.states.push_back(Arc::new(state));

        // The server never goes back to an older baseline, nor the picture to an older moment.
        let shown = self.playback.moment(0.0).unwrap_or(Moment::MAX);
        let is_needless = |next: &Arc<State>| next.serial <= baseline && moment(next.tick) <= shown;
        while self.states.get(1).is_some_and(is_needless) {
            self.states.pop_front();
        }
        if self.states.len() > STATES {
            self.states.remove(usize::from(self.states[0].serial == baseline));
        }
    }
}
