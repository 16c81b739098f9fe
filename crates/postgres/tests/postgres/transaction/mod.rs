//! Transactions, from their binding to a task to their commit.

mod binding;
mod cancellation;
mod commit_outcome;
mod copy;
mod errors;
mod hooks;
mod joining;
mod nested;
mod pgbouncer;
mod retry;
mod savepoints;
mod streams;
mod timeouts;
