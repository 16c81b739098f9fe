//! The outbox and its relays.

mod delivery;
mod enqueue;
mod faults;
mod health;
mod ids;
#[cfg(feature = "metrics")]
mod metrics;
mod migration;
mod ordering;
mod pgbouncer;
mod sql_function;
mod stalls;
mod topics;
mod verdicts;
