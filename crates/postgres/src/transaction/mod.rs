//! Transactions, and their binding to the current task.

mod binding;
mod handle;
mod interleaving;
mod lifecycle;
mod savepoints;
mod sender;
mod state;

pub(crate) use binding::current;
pub(crate) use handle::Transaction;
pub(crate) use lifecycle::run;
