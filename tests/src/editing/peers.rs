//! A host and clients with their worlds, and messages carried by hand.

use hecs::World;
use tickback::StateHash;
use tickback::editing::{
    self, Client, EditId, EditLimits, Host, PlayerId, ProtocolError, RegionError, Rejection,
    SessionId, SubmitError,
};
use tickback::prelude::*;

use super::model::Model;
use super::village::{self, Edit, Ground, Refusal, SEED, Village};

/// An [`editing::Event`] that a test can write down, to compare with.
#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    Effect(EditId, &'static str),
    Accepted(EditId),
    Rejected(EditId, Rejection<Refusal>),
    Desync(i32),
    Repaired(i32),
    Joined(PlayerId),
    Dropped(PlayerId, ProtocolError),
}

impl Event {
    fn of(event: editing::Event<i32, &'static str, Refusal>) -> Self {
        match event {
            editing::Event::Effect { edit, effect, .. } => Self::Effect(edit, effect),
            editing::Event::Accepted { edit, .. } => Self::Accepted(edit),
            editing::Event::Rejected { edit, rejection, .. } => Self::Rejected(edit, rejection),
            editing::Event::Desync { region, .. } => Self::Desync(region),
            editing::Event::Repaired { region, .. } => Self::Repaired(region),
            editing::Event::Joined { player, .. } => Self::Joined(player),
            editing::Event::Dropped { player, error, .. } => Self::Dropped(player, error),
            other => panic!("{other:?} is unknown"),
        }
    }
}

pub struct Peer<End> {
    pub end: End,
    pub store: Store,
    pub world: World,
    /// All that `update` has seen.
    pub events: Vec<Event>,
}

pub type HostPeer = Peer<Host<Village>>;
pub type ClientPeer = Peer<Client<Village>>;

impl<End> Peer<End> {
    fn with(make: impl FnOnce(&Store) -> End) -> Self {
        let store = village::store();
        Self { end: make(&store), store, world: World::new(), events: Vec::new() }
    }

    pub fn model(&self) -> Model {
        Model::read(&self.world)
    }

    /// Changes a height behind the library's back.
    pub fn corrupt(&mut self, x: i32) {
        for ground in self.world.query_mut::<&mut Ground>() {
            ground.height += 1000 * i32::from(ground.x == x);
        }
    }
}

macro_rules! common_methods {
    () => {
        pub fn submit(&mut self, edit: &Edit) -> Result<EditId, SubmitError<Refusal>> {
            self.end.submit(&mut self.store, &mut self.world, edit)
        }

        pub fn explore(&mut self, region: i32) -> Result<(), RegionError> {
            self.end.explore(&mut self.store, &mut self.world, region)
        }

        pub fn release(&mut self, region: i32) -> bool {
            self.end.release(&mut self.store, &mut self.world, region).unwrap()
        }

        pub fn update(&mut self) {
            self.end.update(&mut self.store, &mut self.world);
            self.events.extend(std::iter::from_fn(|| self.end.next_event()).map(Event::of));
        }

        pub fn checksum(&mut self, region: i32) -> StateHash {
            self.end.regions().state_hash(&mut self.store, &self.world, region).unwrap()
        }
    };
}

impl HostPeer {
    pub fn host(rules: Village, limits: EditLimits, session: u64) -> Self {
        Self::with(|store| Host::new(rules, store, SEED, SessionId(session)).with_limits(limits))
    }

    common_methods!();
}

impl ClientPeer {
    pub fn client(rules: Village, limits: EditLimits) -> Self {
        Self::with(|store| Client::new(rules, store).with_limits(limits))
    }

    pub fn verify(&mut self, region: i32) -> Result<(), RegionError> {
        self.end.verify(&mut self.store, &mut self.world, region)
    }

    common_methods!();
}

/// The player of the client with this index.
pub fn player(index: usize) -> PlayerId {
    PlayerId(index as u32 + 1)
}

pub struct Session {
    pub host: HostPeer,
    pub clients: Vec<ClientPeer>,
    limits: EditLimits,
}

impl Session {
    /// The clients have joined, and no events are left.
    pub fn new(clients: usize, limits: EditLimits) -> Self {
        let host = HostPeer::host(Village::default(), limits, 1);
        let mut session = Self { host, clients: Vec::new(), limits };
        (0..clients).for_each(|_| _ = session.add(Village::default()));
        session.settle();
        session.host.events.clear();
        session.clients.iter_mut().for_each(|client| client.events.clear());
        session
    }

    /// Connects a new client, and returns its index.
    pub fn add(&mut self, rules: Village) -> usize {
        let index = self.clients.len();
        self.clients.push(ClientPeer::client(rules, self.limits));
        self.host.end.connect(player(index)).unwrap();
        index
    }

    /// Carries a client's messages to the host, and returns them.
    pub fn up(&mut self, index: usize) -> Vec<Vec<u8>> {
        let sent: Vec<_> = std::iter::from_fn(|| self.clients[index].end.next_message()).collect();
        sent.iter().for_each(|message| self.host.end.receive(player(index), message).unwrap());
        self.host.update();
        sent
    }

    /// Takes the host's messages for a client without delivering them.
    pub fn intercept(&mut self, index: usize) -> Vec<Vec<u8>> {
        std::iter::from_fn(|| self.host.end.next_message(player(index))).collect()
    }

    /// Carries the host's messages to a client, and returns them.
    pub fn down(&mut self, index: usize) -> Vec<Vec<u8>> {
        let sent = self.intercept(index);
        sent.iter().for_each(|message| self.clients[index].end.receive(message).unwrap());
        self.clients[index].update();
        sent
    }

    /// Carries messages until there are none.
    pub fn settle(&mut self) {
        for _ in 0..10_000 {
            let count = self.clients.len();
            let carry = |index| self.up(index).len() + self.down(index).len();
            if (0..count).map(carry).sum::<usize>() == 0 {
                return;
            }
        }
        panic!("the messages never end");
    }

    /// The client holds every edited region, and what it holds is the host's.
    pub fn assert_agrees(&mut self, index: usize) {
        let (host, client) = (&mut self.host, &mut self.clients[index]);
        assert!(client.end.is_settled() && client.end.revision() == Some(host.end.revision()));
        assert!(host.end.edited_regions().all(|region| client.end.regions().contains(region)));
        client.end.regions().iter().for_each(|region| host.explore(region).unwrap());
        assert_eq!(
            client.model(),
            host.model().only(|region| client.end.regions().contains(region))
        );
    }
}
