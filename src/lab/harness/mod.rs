//! Runs experiments so that none can take the others down, and audits what each leaves behind.

mod doomed_relay;
mod environment;
mod experiment;
mod hold;
mod lab;
mod latch;
mod marks;
mod record;
mod runner;
#[cfg(test)]
mod tests;
mod words;

pub use doomed_relay::doomed_relay;
pub use experiment::{Claim, Experiment};
pub use hold::{Held, hold, pool};
pub use lab::Lab;
pub use latch::{Gate, Latch, latch};
pub use marks::{mark, rolled_back, transaction_id};
pub use record::{Check, Mode, Record, Trial};
pub use runner::Harness;
pub use words::{fate, outcome, thread};

/// Bounds a failure. Nothing that passes waits for it.
pub const DEADLINE: std::time::Duration = std::time::Duration::from_secs(5);
