//! What the three kinds of ggrs session have in common.

use ggrs::{
    Config, DesyncDetection, Frame, GgrsError, GgrsRequest, P2PSession, SpectatorSession,
    SyncTestSession,
};

mod sealed {
    pub trait Sealed {}
}

/// A `P2PSession`, a `SpectatorSession` or a `SyncTestSession`. It is sealed.
pub trait Session: sealed::Sealed {
    /// The session's types.
    type Config: Config;

    #[doc(hidden)]
    fn advance(&mut self) -> Result<Vec<GgrsRequest<Self::Config>>, GgrsError>;

    #[doc(hidden)]
    fn players(&self) -> usize;

    /// How many frames it may roll back.
    #[doc(hidden)]
    fn window(&self) -> usize;

    #[doc(hidden)]
    fn next_frame(&self) -> Frame;

    /// The first frame that it may still run with other inputs.
    #[doc(hidden)]
    fn first_open_frame(&self) -> Frame;

    #[doc(hidden)]
    fn hash_interval(&self) -> Option<u64> {
        None
    }
}

/// The methods that ggrs gives every session under the same names.
macro_rules! shared_methods {
    () => {
        type Config = T;

        fn advance(&mut self) -> Result<Vec<GgrsRequest<T>>, GgrsError> {
            self.advance_frame()
        }

        fn players(&self) -> usize {
            self.num_players()
        }
    };
}

impl<T: Config> sealed::Sealed for P2PSession<T> {}

impl<T: Config> Session for P2PSession<T> {
    shared_methods!();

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

impl<T: Config> sealed::Sealed for SpectatorSession<T> {}

impl<T: Config> Session for SpectatorSession<T> {
    shared_methods!();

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

impl<T: Config> sealed::Sealed for SyncTestSession<T> {}

impl<T: Config> Session for SyncTestSession<T> {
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
