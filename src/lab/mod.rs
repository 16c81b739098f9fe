//! The experiments, and what runs them.

pub mod experiments;
pub mod harness;
