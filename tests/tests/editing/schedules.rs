//! Whole sessions under random delay, duplication, rejection, reconnection and damage.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use tickback::editing::{EditId, EditLimits, ProtocolError, SubmitError};
use tickback_tests::editing::model::Model;
use tickback_tests::editing::peers::{ClientPeer, Event, Session, player};
use tickback_tests::editing::village::{CELLS, Edit, Village};
use tickback_tests::game::Rng;

const REGIONS: Range<i32> = -3..4;
const CLIENTS: usize = 3;
const STEPS: usize = 36;

struct Flight {
    due: usize,
    client: usize,
    is_to_host: bool,
    message: Vec<u8>,
}

struct Run {
    rng: Rng,
    session: Session,
    limits: EditLimits,
    has_faults: bool,
    max_delay: usize,
    flights: Vec<Flight>,
    edits: HashMap<EditId, Edit>,
    /// Clients that have followed every edit as an edit, and not as snapshots.
    is_unbroken: [bool; CLIENTS],
}

impl Run {
    fn new(seed: u64) -> Self {
        let mut rng = Rng(seed);
        let limits = match rng.below(3) {
            0 => EditLimits::default(),
            1 => EditLimits::default().with_window_bytes(100).with_regions_in_flight(2),
            _ => EditLimits::default().with_pending_edits(3).with_backlog_bytes(1000),
        };
        let mut session = Session::new(CLIENTS - 1, limits);
        session.host.end.rules_mut().censor = Some((Rng(seed), 3 + rng.below(10)));
        let (has_faults, max_delay) = (seed.is_multiple_of(3), 1 + rng.below(8));
        let (flights, edits) = Default::default();
        let is_unbroken = [true, true, false];
        Self { rng, session, limits, has_faults, max_delay, flights, edits, is_unbroken }
    }

    fn cell(&mut self) -> i32 {
        (REGIONS.start + 1) * CELLS + self.rng.below((REGIONS.len() - 2) * CELLS as usize) as i32
    }

    fn edit(&mut self, seen: &Model) -> Edit {
        let (x, to, radius) = (self.cell(), self.cell(), self.rng.below(4) as u16);
        let seen = seen.huts.range(x..).next().map(|(x, (id, _))| (Some(*id), *x));
        let (hut, at) = seen.unwrap_or((None, x));
        match self.rng.below(9) {
            0 | 1 => Edit::Raise { x, radius, by: self.rng.below(3) as i32 - 1 },
            2 | 3 => Edit::Flatten { x, radius },
            4 => Edit::Build { x },
            5 | 6 => Edit::Move { hut, x: at, to },
            7 => Edit::Write { hut, x: at, text: "é".repeat(radius.into()) },
            _ => Edit::Demolish { x: at },
        }
    }

    fn act(&mut self, index: usize) {
        let (x, choice) = (self.cell(), self.rng.below(40));
        let edit = self.edit(&self.session.clients[index].model());
        let Session { host, clients, .. } = &mut self.session;
        let client = &mut clients[index];
        let submitted = match choice {
            0..20 if client.end.seed().is_some() => client.submit(&edit),
            20..23 => host.submit(&edit),
            _ => {
                match choice {
                    23..26 => _ = client.explore(x / CELLS),
                    26..28 => _ = (client.release(x / CELLS), host.release(x / CELLS)),
                    28 if self.has_faults => client.corrupt(x),
                    29 if index > 0 => host.end.disconnect(player(index)),
                    30 | 31 if index > 0 => host.end.connect(player(index)).unwrap(),
                    _ => {}
                }
                self.is_unbroken[index] &= index == 0 || !(29..32).contains(&choice);
                return;
            }
        };
        match submitted {
            Ok(id) => assert_eq!(self.edits.insert(id, edit), None),
            Err(SubmitError::Rejected(_) | SubmitError::TooManyPending { .. }) => {}
            Err(other) => panic!("{other}"),
        }
    }

    /// Each message has a delay of its own, so they overtake one another and outlive connections.
    fn carry(&mut self, now: usize) {
        for client in 0..self.session.clients.len() {
            let down = self.session.intercept(client).into_iter().map(|message| (false, message));
            let up = std::iter::from_fn(|| self.session.clients[client].end.next_message());
            for (is_to_host, message) in down.chain(up.map(|message| (true, message))) {
                for copy in 0..1 + usize::from(self.rng.below(5) == 0) {
                    let due = now + self.rng.below(self.max_delay * (1 + 3 * copy));
                    self.flights.push(Flight { due, client, is_to_host, message: message.clone() });
                }
            }
        }
        let Session { host, clients, .. } = &mut self.session;
        for flight in self.flights.extract_if(.., |flight| flight.due <= now) {
            if flight.is_to_host {
                host.end.receive(player(flight.client), &flight.message).unwrap();
            } else if let Err(error) = clients[flight.client].end.receive(&flight.message) {
                assert!(matches!(error, ProtocolError::Closed { .. }), "{error}");
            }
        }
        host.update();
        clients.iter_mut().for_each(ClientPeer::update);
    }

    fn order(&self) -> Vec<EditId> {
        self.session.host.events.iter().filter_map(accepted).collect()
    }

    fn replay(&self, order: &[EditId]) -> Model {
        let mut model = Model::generate(REGIONS);
        assert!(order.iter().all(|id| model.apply(*id, &self.edits[id])));
        model
    }

    /// A client shows the host's order as far as it has heard, and its pending edits on top.
    fn check_prediction(&self, index: usize) {
        let client = &self.session.clients[index];
        let is_heard = |event: &&Event| match event {
            Event::Effect(id, _) => id.author() != player(index),
            other => accepted(other).is_some(),
        };
        let mut model = self.replay(&self.order()[..client.events.iter().filter(is_heard).count()]);
        client.end.pending().for_each(|(id, edit)| _ = model.apply(id, edit));
        assert_eq!(client.model(), model.only(|region| client.end.regions().contains(region)));
    }

    fn play(&mut self) {
        let arrival = self.rng.below(STEPS);
        for now in 0..STEPS {
            if now == arrival {
                let generator_fault = i32::from(self.has_faults);
                self.session.add(Village { generator_fault, ..Village::default() });
            }
            (0..self.session.clients.len()).for_each(|index| self.act(index));
            self.carry(now);
            let index = now % CLIENTS;
            if self.is_unbroken[index] && !self.has_faults {
                self.check_prediction(index);
            }
        }
        for now in STEPS..STEPS + 1000 {
            if now % 200 == STEPS {
                for index in 0..CLIENTS {
                    if now == STEPS || !self.session.clients[index].end.is_settled() {
                        self.session.host.end.connect(player(index)).unwrap();
                    }
                }
            }
            self.carry(now);
            let are_settled = self.session.clients.iter().all(|client| client.end.is_settled());
            if are_settled && self.flights.is_empty() && now > STEPS + 4 * self.max_delay {
                break;
            }
        }
        self.session.settle();
    }

    fn check_end(&mut self) {
        let expected = self.replay(&self.order());
        for index in 0..CLIENTS {
            // Damage where nobody edits is found only on request.
            let held: Vec<_> = self.session.clients[index].end.regions().iter().collect();
            for region in held.into_iter().filter(|_| self.has_faults) {
                self.session.clients[index].verify(region).unwrap();
            }
            self.session.settle();
            self.session.assert_agrees(index);
            REGIONS.for_each(|region| self.session.clients[index].explore(region).unwrap());
        }
        self.session.settle();
        let Session { host, clients, .. } = &mut self.session;
        REGIONS.for_each(|region| host.explore(region).unwrap());
        assert_eq!(host.model(), expected);
        assert!(effects(&host.events).eq(host.events.iter().filter_map(accepted)));
        for (index, client) in clients.iter_mut().enumerate() {
            assert_eq!(client.model(), expected);
            REGIONS.for_each(|region| assert_eq!(client.checksum(region), host.checksum(region)));
            assert!(self.has_faults || client.end.stats().repairs == 0);

            let own = |events| decisions(events).filter(|(id, _)| id.author() == player(index));
            assert!(own(&client.events).eq(own(&host.events)), "the author hears each decision");
            let submitted = self.edits.keys().filter(|id| id.author() == player(index));
            assert_eq!(own(&client.events).count(), submitted.clone().count());
            let mut fired = HashSet::new();
            assert!(effects(&client.events).all(|id| fired.insert(id)), "an effect fired twice");
            assert!(submitted.into_iter().all(|id| fired.contains(id)));
        }
        let is_stall = |error: &_| {
            matches!(error, ProtocolError::Stalled { .. }) && self.limits != EditLimits::default()
        };
        assert!(drops(&host.events).all(is_stall));
        let is_told = |error: &_| matches!(error, ProtocolError::Closed { .. });
        assert!(clients.iter().all(|client| drops(&client.events).all(is_told)));
    }
}

fn accepted(event: &Event) -> Option<EditId> {
    if let Event::Accepted(id) = event { Some(*id) } else { None }
}

fn effects(events: &[Event]) -> impl Iterator<Item = EditId> {
    events
        .iter()
        .filter_map(|event| if let Event::Effect(id, _) = event { Some(*id) } else { None })
}

fn drops(events: &[Event]) -> impl Iterator<Item = &ProtocolError> {
    events.iter().filter_map(|event| if let Event::Dropped(_, e) = event { Some(e) } else { None })
}

fn decisions(events: &[Event]) -> impl Iterator<Item = (EditId, &Event)> {
    events.iter().filter_map(|event| match event {
        Event::Accepted(id) | Event::Rejected(id, _) => Some((*id, event)),
        _ => None,
    })
}

#[test]
fn every_peer_ends_with_the_hosts_order_applied_from_scratch() {
    let schedules = std::env::var("TICKBACK_SCHEDULES").map_or(300, |count| count.parse().unwrap());
    let [mut reorders, mut repairs, mut rejections, mut rejoins, mut stalls] = [0; 5];
    for seed in 0..schedules {
        println!("schedule {seed}");
        let mut run = Run::new(seed);
        run.play();
        run.check_end();
        let Session { host, clients, .. } = &run.session;
        reorders += clients.iter().map(|client| client.end.stats().reorders).sum::<u64>();
        repairs += host.end.stats().repairs;
        for event in &host.events {
            rejections += u64::from(matches!(event, Event::Rejected(..)));
            rejoins += u64::from(matches!(event, Event::Joined(id) if *id == player(1)));
            stalls += u64::from(matches!(event, Event::Dropped(..)));
        }
    }
    println!("{reorders} reorders, {repairs} repairs, {rejections} rejections, {stalls} stalls");
    assert!([reorders, repairs, rejections, rejoins].iter().all(|count| *count > schedules / 2));
    assert!(stalls > 0);
}
