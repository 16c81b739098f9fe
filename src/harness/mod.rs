//! Runs experiments so that none can take the others down, and audits what each leaves behind.

mod experiment;
mod lab;
mod latch;
mod record;
mod runner;
#[cfg(test)]
mod tests;
mod words;

pub use experiment::{Claim, Experiment};
pub use lab::Lab;
pub use latch::{Gate, Latch, latch};
pub use record::{Check, Record};
pub use runner::Harness;
pub use words::{fate, outcome, thread};

/// Bounds a failure. Nothing that passes waits for it.
pub const DEADLINE: std::time::Duration = std::time::Duration::from_secs(5);
