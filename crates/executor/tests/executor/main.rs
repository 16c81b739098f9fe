//! The executor, through its public API.

mod admission;
mod alternatives;
mod context;
mod cooperation;
mod deadlocks;
mod dropped_runtime;
mod futures;
mod handles;
mod large_work;
mod limits;
mod observation;
mod panics;
mod policies;
mod proxy;
mod registry;
mod room;
mod routes;
mod shutdown;
mod stress;
mod support;
mod thread_exit;
mod thread_shortage;
mod weave;
