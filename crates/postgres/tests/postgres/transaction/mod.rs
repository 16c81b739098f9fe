//! Transactions, from their binding to a task to their commit.

mod binding;
mod cancellation;
mod commit_outcome;
mod errors;
mod hooks;
mod joining;
mod savepoints;
