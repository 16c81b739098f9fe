//! The executor, through its public API.

mod admission;
mod alternatives;
mod context;
mod cooperation;
mod deadlines;
mod deadlocks;
mod dropped_runtime;
mod futures;
mod handles;
mod idle;
mod large_work;
mod limits;
mod observation;
mod panics;
mod policies;
mod proxy;
mod registry;
mod room;
mod routes;
#[cfg(feature = "serde")]
mod settings;
mod shutdown;
mod stress;
mod support;
mod thread_exit;
mod thread_shortage;
mod weave;
