//! What the three kinds of ggrs session have in common.

use ggrs::{
    Config, DesyncDetection, Frame, GgrsError, GgrsRequest, P2PSession, SpectatorSession,
    SyncTestSession,
};

/// A `P2PSession`, a `SpectatorSession` or a `SyncTestSession`. It cannot be implemented outside
/// Tickback.
pub trait Session: Sealed<Self::Config> {
    /// The session's types.
    type Config: Config;
}

impl<T: Config> Session for P2PSession<T> {
    type Config = T;
}

impl<T: Config> Session for SpectatorSession<T> {
    type Config = T;
}

impl<T: Config> Session for SyncTestSession<T> {
    type Config = T;
}

/// What the driver asks of a session. It is not exported, so it may change.
pub trait Sealed<T: Config> {
    const IS_SYNC_TEST: bool = false;

    fn advance(&mut self) -> Result<Vec<GgrsRequest<T>>, GgrsError>;

    fn players(&self) -> usize;

    /// How many frames it may roll back.
    fn window(&self) -> usize;

    fn next_frame(&self) -> Frame;

    /// The first frame that it may still run with other inputs.
    fn first_open_frame(&self) -> Frame;

    fn hash_interval(&self) -> Option<u64> {
        None
    }

    fn poll(&mut self) {}

    fn as_peers(&self) -> Option<&P2PSession<T>> {
        None
    }

    fn as_peers_mut(&mut self) -> Option<&mut P2PSession<T>> {
        None
    }
}

/// The methods that ggrs gives every session under the same names.
macro_rules! shared_methods {
    () => {
        fn advance(&mut self) -> Result<Vec<GgrsRequest<T>>, GgrsError> {
            self.advance_frame()
        }

        fn players(&self) -> usize {
            self.num_players()
        }
    };
}

impl<T: Config> Sealed<T> for P2PSession<T> {
    shared_methods!();

    fn as_peers(&self) -> Option<&Self> {
        Some(self)
    }

    fn as_peers_mut(&mut self) -> Option<&mut Self> {
        Some(self)
    }

    fn window(&self) -> usize {
        self.max_prediction()
    }

    fn next_frame(&self) -> Frame {
        self.current_frame()
    }

    fn first_open_frame(&self) -> Frame {
        self.confirmed_frame().saturating_add(1)
    }

    fn hash_interval(&self) -> Option<u64> {
        match self.desync_detection() {
            DesyncDetection::On { interval } => Some(interval.into()),
            DesyncDetection::Off => None,
        }
    }
}

impl<T: Config> Sealed<T> for SpectatorSession<T> {
    shared_methods!();

    fn poll(&mut self) {
        self.poll_remote_clients();
    }

    fn window(&self) -> usize {
        0
    }

    // A spectator's current frame is the last that has run.
    fn next_frame(&self) -> Frame {
        self.current_frame() + 1
    }

    fn first_open_frame(&self) -> Frame {
        self.next_frame()
    }
}

impl<T: Config> Sealed<T> for SyncTestSession<T> {
    const IS_SYNC_TEST: bool = true;

    shared_methods!();

    fn window(&self) -> usize {
        self.check_distance()
    }

    fn next_frame(&self) -> Frame {
        self.current_frame()
    }

    fn first_open_frame(&self) -> Frame {
        self.current_frame() - self.check_distance() as Frame
    }
}
