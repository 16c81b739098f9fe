//! What a timed loop is asked to do.

use bounded_executor::Capacity;

#[derive(Clone, Copy)]
pub struct Params {
    pub scenario: Scenario,
    pub workers: usize,
    pub queue: Capacity,
}

/// Which loop to time. `java/Peers.java` is given the variant's name.
#[derive(Debug, Clone, Copy)]
pub enum Scenario {
    Detached1,
    Detached4,
    Handles,
    RoundTripJoin,
    RoundTripAwait,
    RoundTripSpin,
    Refusal,
    Cpu,
    BusyCore,
    /// This many tasks a second.
    Paced(u32),
    ZeroTimeout,
    Idle,
    WithContext,
    WithTimings,
    LargeCapture,
    LargeResult,
    SharedTarget,
    Futures,
    FutureIo,
    BackPressure,
    AwaitedRoom,
    Backlog,
}
