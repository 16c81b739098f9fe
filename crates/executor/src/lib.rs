#![doc = include_str!("../README.md")]

// The folders form layers, each importing only those after it in this list:
// `executor`, `task`, `pool`, `hooks`, `raw`, `sync`. ARCHITECTURE.md has the map.
mod executor;
mod hooks;
#[cfg(all(test, loom))]
mod loom_tests;
mod pool;
#[allow(unsafe_code)]
mod raw;
mod sync;
mod task;

pub use bounded_executor_macros::{proxy, weave};
#[cfg(feature = "serde")]
pub use executor::Settings;
pub use executor::{Builder, Executor, Executors, RegistryError, Room};
#[cfg(feature = "metrics")]
pub use executor::{MetricFamilies, Metrics};
pub use hooks::{
    BoxError, Cause, Event, Failure, Moment, Outcome, Placement, Reason, Route, context,
};
pub use pool::{Capacity, Policy, Rejected, SettingsError, Snapshot, Unfinished};
pub use sync::panic::Panic;
pub use task::{
    AsyncWork, Cancellation, Canceller, Deadline, Deadlock, Fallible, FallibleTask, Named, Task,
    TaskError, TaskState, TimedOut, Work, deadline, fallible, named, stop_requested, stop_signal,
};

/// What the code that `#[proxy]` and `#[weave]` generate needs.
#[doc(hidden)]
pub mod __private {
    pub use crate::task::{Method, Split, labelled};
}
