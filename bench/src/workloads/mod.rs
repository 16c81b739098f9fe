//! The executor's workloads: a scenario, its parameters, and the pools that run it.
//!
//! This folder may import `scenarios`, `future_io`, `pools`, `timing` and `params`.

use bounded_executor::Capacity;

use crate::params::{Params, Scenario};
use crate::pools::gated::Gated;
use crate::pools::ours;
use crate::pools::ours::{Ours, WithMetrics, WithSpans};
use crate::pools::peers::{Affinity, Crossbeam, Rayon, SpawnBlocking};
use crate::timing::Sample;
use crate::{future_io, scenarios};

pub struct Workload {
    pub name: &'static str,
    pub params: Params,
    ours: fn(&Params) -> Sample,
    peers: &'static [Candidate],
}

/// One of the implementations that a workload compares, with its name in the output.
#[derive(Clone, Copy)]
pub enum Candidate {
    Rust(&'static str, fn(&Params) -> Sample),
    Jdk(&'static str),
}

impl Candidate {
    pub fn name(self) -> &'static str {
        let (Self::Rust(name, _) | Self::Jdk(name)) = self;
        name
    }
}

impl Workload {
    const fn new(name: &'static str, scenario: Scenario, peers: &'static [Candidate]) -> Self {
        Self {
            name,
            params: Params {
                scenario,
                workers: 2,
                queue: Capacity::Bounded(1024),
            },
            ours: scenarios::run::<Ours>,
            peers,
        }
    }

    const fn workers(mut self, workers: usize) -> Self {
        self.params.workers = workers;
        self
    }

    const fn queue(mut self, queue: Capacity) -> Self {
        self.params.queue = queue;
        self
    }

    const fn ours(self, ours: fn(&Params) -> Sample) -> Self {
        Self { ours, ..self }
    }

    pub fn candidates(&self) -> impl Iterator<Item = Candidate> {
        std::iter::once(Candidate::Rust("ours", self.ours)).chain(self.peers.iter().copied())
    }
}

const TPE: Candidate = Candidate::Jdk("jdk-tpe");
const FORK_JOIN: Candidate = Candidate::Jdk("jdk-forkjoin");
const SPAWN_BLOCKING: Candidate =
    Candidate::Rust("spawn-blocking", scenarios::run::<SpawnBlocking>);
const RAYON: Candidate = Candidate::Rust("rayon", scenarios::run::<Rayon>);
const CROSSBEAM: Candidate = Candidate::Rust("crossbeam", scenarios::run::<Crossbeam>);
const AFFINITY: Candidate = Candidate::Rust("affinitypool", scenarios::run::<Affinity>);
const GATED: Candidate = Candidate::Rust("spawn-blocking-semaphore", scenarios::run::<Gated>);
const GATED_WITH_SPANS: Candidate =
    Candidate::Rust("spawn-blocking-semaphore", scenarios::run::<Gated<true>>);

const ALL: &[Candidate] = &[TPE, FORK_JOIN, SPAWN_BLOCKING, RAYON, CROSSBEAM, AFFINITY];
/// Dropping affinitypool's handle cancels the task.
const DETACHING: &[Candidate] = &[TPE, FORK_JOIN, SPAWN_BLOCKING, RAYON, CROSSBEAM];
const IN_RUST: &[Candidate] = &[SPAWN_BLOCKING, RAYON, CROSSBEAM, AFFINITY];
const BOUNDED: &[Candidate] = &[TPE, GATED];
const REFUSING: &[Candidate] = &[TPE, Candidate::Jdk("jdk-tpe-no-throw"), CROSSBEAM];
const BESIDE_PROXY: &[Candidate] = &[
    Candidate::Rust("ours-direct", scenarios::run::<Ours>),
    TPE,
    GATED,
];

const BESIDE_FUTURE_IO: &[Candidate] = &[
    Candidate::Rust("ours-tokio-tasks", ours::io_on_tokio_tasks),
    Candidate::Rust("spawn-semaphore", future_io::spawn_behind_semaphore),
];

pub fn all() -> impl Iterator<Item = &'static Workload> {
    WORKLOADS.iter()
}

const WORKLOADS: &[Workload] = &[
    Workload::new("detached-1", Scenario::Detached1, DETACHING),
    Workload::new("detached-4", Scenario::Detached4, DETACHING),
    Workload::new("handles", Scenario::Handles, ALL),
    Workload::new("round-trip-join", Scenario::RoundTripJoin, ALL),
    Workload::new("round-trip-await", Scenario::RoundTripAwait, IN_RUST),
    Workload::new("refusal", Scenario::Refusal, REFUSING),
    Workload::new("cpu-10us", Scenario::Cpu, ALL),
    Workload::new("busy-core", Scenario::BusyCore, &[SPAWN_BLOCKING]),
    Workload::new("paced-1000", Scenario::Paced(1_000), &[SPAWN_BLOCKING]),
    Workload::new("paced-5000", Scenario::Paced(5_000), &[SPAWN_BLOCKING]),
    Workload::new("paced-12500", Scenario::Paced(12_500), &[SPAWN_BLOCKING]),
    Workload::new("paced-25000", Scenario::Paced(25_000), &[SPAWN_BLOCKING]),
    Workload::new("paced-50000", Scenario::Paced(50_000), &[SPAWN_BLOCKING]),
    Workload::new("zero-timeout", Scenario::ZeroTimeout, &[]).ours(ours::zero_timeouts),
    Workload::new("idle", Scenario::Idle, &[SPAWN_BLOCKING]),
    // These check that the comparison is fair: one spins where the others block, and one has a
    // large closure.
    Workload::new("round-trip-spin", Scenario::RoundTripSpin, IN_RUST),
    Workload::new(
        "capture-128",
        Scenario::LargeCapture,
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
    Workload::new("proxy", Scenario::SharedTarget, BESIDE_PROXY).ours(ours::through_proxy),
    Workload::new("weave", Scenario::SharedTarget, BESIDE_PROXY).ours(ours::woven),
    Workload::new("async", Scenario::Futures, &[GATED]),
    Workload::new("future-io-1", Scenario::FutureIo, BESIDE_FUTURE_IO).workers(1),
    Workload::new("future-io-8", Scenario::FutureIo, BESIDE_FUTURE_IO).workers(8),
    Workload::new("queue-0", Scenario::BackPressure, BOUNDED).queue(Capacity::Bounded(0)),
    Workload::new("queue-1", Scenario::BackPressure, BOUNDED).queue(Capacity::Bounded(1)),
    Workload::new("queue-100", Scenario::BackPressure, BOUNDED).queue(Capacity::Bounded(100)),
    Workload::new("queue-unbounded", Scenario::BackPressure, BOUNDED).queue(Capacity::Unbounded),
    Workload::new("workers-1", Scenario::Handles, BOUNDED).workers(1),
    Workload::new("workers-8", Scenario::Handles, BOUNDED).workers(8),
    Workload::new("workers-64", Scenario::Handles, BOUNDED).workers(64),
    Workload::new("result-4k", Scenario::LargeResult, BOUNDED),
    Workload::new("room", Scenario::BackPressure, BOUNDED),
    Workload::new("room-await", Scenario::AwaitedRoom, &[GATED]).queue(Capacity::Bounded(100)),
    Workload::new("tracing", Scenario::WithContext, &[TPE, GATED_WITH_SPANS])
        .ours(scenarios::run::<Ours<WithSpans>>),
    Workload::new("metrics", Scenario::WithTimings, BOUNDED)
        .ours(scenarios::run::<Ours<WithMetrics>>),
    Workload::new("ten-million", Scenario::Backlog, BOUNDED).queue(Capacity::Unbounded),
];
