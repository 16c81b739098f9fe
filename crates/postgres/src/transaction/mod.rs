//! Transactions, and their binding to the current task.

mod binding;
mod lifecycle;
mod options;
mod savepoints;
mod sender;
mod shared;
mod turns;

pub(crate) use binding::current;
pub(crate) use lifecycle::run;
pub use options::{Isolation, TransactionOptions};
pub(crate) use shared::Transaction;
