#![doc = include_str!("../README.md")]

mod block;
mod builder;
#[allow(unsafe_code)]
mod cells;
pub mod context;
mod coop;
mod deadlock;
mod events;
mod executor;
mod exit;
mod failure;
mod future_job;
mod guest;
mod label;
#[cfg(all(test, loom))]
mod loom_tests;
#[cfg(feature = "metrics")]
mod metrics;
mod outlet;
mod panic;
mod pool;
mod registry;
mod rejected;
mod room;
mod run;
mod runtime_watch;
mod settings;
mod snapshot;
mod spin;
mod stop;
mod submit;
mod sync;
mod task;
mod task_error;
mod timeout;
mod trace;
mod waiters;
mod work;

pub use bounded_executor_macros::proxy;
pub use builder::Builder;
pub use deadlock::Deadlock;
pub use events::{Event, Moment, Outcome, Placement, Route};
pub use executor::Executor;
pub use failure::{BoxError, Cause, Failure};
#[cfg(feature = "metrics")]
pub use metrics::Metrics;
pub use panic::Panic;
pub use registry::{Executors, RegistryError};
pub use rejected::{Reason, Rejected};
pub use room::Room;
pub use settings::{Capacity, Policy, SettingsError};
pub use snapshot::{Snapshot, Unfinished};
pub use stop::{stop_requested, stop_signal};
pub use task::{Cancellation, Canceller, Task, TaskState};
pub use task_error::TaskError;
pub use work::{AsyncWork, Fallible, FallibleTask, Named, Work, fallible, named};

/// What the code that `#[proxy]` generates needs.
#[doc(hidden)]
pub mod __private {
    pub use crate::label::Method;
    pub use crate::work::{Split, labelled};
}
