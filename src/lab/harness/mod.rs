//! Runs each experiment in isolation, and checks that it leaves nothing behind.

mod describe;
mod environment;
mod experiment;
mod hold;
mod lab;
mod latch;
mod pools;
mod record;
mod relay_process;
mod rows;
mod runner;
#[cfg(test)]
mod tests;
mod transactions;
mod verdict;

pub use describe::{await_outcome, outcome, thread_name};
pub use experiment::{Check, Control, Experiment, Procedure};
pub use hold::{Held, hold, hold_many};
pub use lab::Lab;
pub use latch::{Gate, Latch, latch};
pub use pools::{ExecutorKind, orders_pool, pool};
pub use record::{CheckResult, Mode, Record, Trial};
pub use relay_process::{Acknowledge, relay_process};
pub use rows::insert_row;
pub use runner::Harness;
pub use transactions::{Propagation, transaction_id};

/// The limit on any wait. It only ends a run that has gone wrong: a passing run never reaches it.
pub const DEADLINE: std::time::Duration = std::time::Duration::from_secs(5);
