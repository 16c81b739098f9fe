//! What is measured, and on which pools.

use bounded_executor::Capacity;

use crate::drills::{self, Drill, Sample};
use crate::pools::ours::{Ours, WithMetrics, WithSpans};
use crate::pools::peers::{Affinity, Crossbeam, Rayon, SpawnBlocking};
use crate::pools::{gated::Gated, ours};

pub struct Workload {
    pub name: &'static str,
    pub drill: Drill,
    pub workers: usize,
    pub queue: Capacity,
    ours: fn(&Workload) -> Sample,
    peers: &'static [Entrant],
}

#[derive(Clone, Copy)]
pub enum Entrant {
    Rust(&'static str, fn(&Workload) -> Sample),
    Jdk(&'static str),
}

impl Entrant {
    pub fn name(self) -> &'static str {
        let (Self::Rust(name, _) | Self::Jdk(name)) = self;
        name
    }
}

impl Workload {
    pub const fn new(name: &'static str, drill: Drill, peers: &'static [Entrant]) -> Self {
        Self {
            name,
            drill,
            workers: 2,
            queue: Capacity::Bounded(1024),
            ours: drills::run::<Ours>,
            peers,
        }
    }

    pub const fn workers(self, workers: usize) -> Self {
        Self { workers, ..self }
    }

    const fn queue(self, queue: Capacity) -> Self {
        Self { queue, ..self }
    }

    pub const fn ours(self, ours: fn(&Workload) -> Sample) -> Self {
        Self { ours, ..self }
    }

    pub fn entrants(&self) -> impl Iterator<Item = Entrant> {
        std::iter::once(Entrant::Rust("ours", self.ours)).chain(self.peers.iter().copied())
    }
}

const TPE: Entrant = Entrant::Jdk("jdk-tpe");
const FORK_JOIN: Entrant = Entrant::Jdk("jdk-forkjoin");
const SPAWN_BLOCKING: Entrant = Entrant::Rust("spawn-blocking", drills::run::<SpawnBlocking>);
const RAYON: Entrant = Entrant::Rust("rayon", drills::run::<Rayon>);
const CROSSBEAM: Entrant = Entrant::Rust("crossbeam", drills::run::<Crossbeam>);
const AFFINITY: Entrant = Entrant::Rust("affinitypool", drills::run::<Affinity>);
const GATED: Entrant = Entrant::Rust("spawn-blocking-semaphore", drills::run::<Gated>);
const GATED_WITH_SPANS: Entrant =
    Entrant::Rust("spawn-blocking-semaphore", drills::run::<Gated<true>>);

const ALL: &[Entrant] = &[TPE, FORK_JOIN, SPAWN_BLOCKING, RAYON, CROSSBEAM, AFFINITY];
/// Dropping affinitypool's handle cancels the task.
const DETACHING: &[Entrant] = &[TPE, FORK_JOIN, SPAWN_BLOCKING, RAYON, CROSSBEAM];
const IN_RUST: &[Entrant] = &[SPAWN_BLOCKING, RAYON, CROSSBEAM, AFFINITY];
const BOUNDED: &[Entrant] = &[TPE, GATED];
const REFUSING: &[Entrant] = &[TPE, Entrant::Jdk("jdk-tpe-no-throw"), CROSSBEAM];
const BESIDE_PROXY: &[Entrant] = &[
    Entrant::Rust("ours-direct", drills::run::<Ours>),
    TPE,
    GATED,
];

pub fn all() -> impl Iterator<Item = &'static Workload> {
    #[cfg(feature = "database")]
    return WORKLOADS.iter().chain(crate::database::WORKLOADS);
    #[cfg(not(feature = "database"))]
    WORKLOADS.iter()
}

const WORKLOADS: &[Workload] = &[
    Workload::new("detached-1", Drill::Detached1, DETACHING),
    Workload::new("detached-4", Drill::Detached4, DETACHING),
    Workload::new("handles", Drill::Handles, ALL),
    Workload::new("round-trip-join", Drill::RoundTripJoin, ALL),
    Workload::new("round-trip-await", Drill::RoundTripAwait, IN_RUST),
    Workload::new("refusal", Drill::Refusal, REFUSING),
    Workload::new("cpu-10us", Drill::Cpu, ALL),
    Workload::new("trickle", Drill::Trickle, &[SPAWN_BLOCKING]),
    Workload::new("idle", Drill::Idle, &[SPAWN_BLOCKING]),
    // Fairness controls.
    Workload::new("round-trip-spin", Drill::RoundTripSpin, IN_RUST),
    Workload::new(
        "capture-128",
        Drill::LargeCapture,
        &[
            TPE,
            FORK_JOIN,
            SPAWN_BLOCKING,
            RAYON,
            CROSSBEAM,
            AFFINITY,
            GATED,
        ],
    ),
    // Other shapes and interfaces.
    Workload::new("proxy", Drill::SharedTarget, BESIDE_PROXY).ours(ours::through_proxy),
    Workload::new("async", Drill::Futures, &[GATED]),
    Workload::new("queue-0", Drill::BackPressure, BOUNDED).queue(Capacity::Bounded(0)),
    Workload::new("queue-1", Drill::BackPressure, BOUNDED).queue(Capacity::Bounded(1)),
    Workload::new("queue-100", Drill::BackPressure, BOUNDED).queue(Capacity::Bounded(100)),
    Workload::new("queue-unbounded", Drill::BackPressure, BOUNDED).queue(Capacity::Unbounded),
    Workload::new("workers-1", Drill::Handles, BOUNDED).workers(1),
    Workload::new("workers-8", Drill::Handles, BOUNDED).workers(8),
    Workload::new("workers-64", Drill::Handles, BOUNDED).workers(64),
    Workload::new("result-4k", Drill::LargeResult, BOUNDED),
    Workload::new("room", Drill::BackPressure, BOUNDED),
    Workload::new("room-await", Drill::AwaitedRoom, &[GATED]).queue(Capacity::Bounded(100)),
    Workload::new("tracing", Drill::WithContext, &[TPE, GATED_WITH_SPANS])
        .ours(drills::run::<Ours<WithSpans>>),
    Workload::new("metrics", Drill::WithTimings, BOUNDED).ours(drills::run::<Ours<WithMetrics>>),
    Workload::new("ten-million", Drill::Backlog, BOUNDED).queue(Capacity::Unbounded),
];
