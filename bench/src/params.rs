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
    Trickle,
    Idle,
    WithContext,
    WithTimings,
    LargeCapture,
    LargeResult,
    SharedTarget,
    Futures,
    BackPressure,
    AwaitedRoom,
    Backlog,
}
