//! Transactions, and their binding to the current task.
//!
//! [`lifecycle`] runs a body from `BEGIN` to its hooks, and [`binding`] lets the body's statements
//! find their [`Transaction`]. That [`handle`] checks each statement, has [`sender`] send it, and
//! records the result in [`state`], which decides between commit and rollback. [`savepoints`] and
//! [`interleaving`] keep `ROLLBACK TO` from silently undoing other work.
//!
//! Each [`nested`] transaction has a [`scope`] with a state of its own, and other branches take
//! [`turns`] with it. [`retry`] and [`timeouts`] wrap a body. [`cursor`] and [`copy`] carry results
//! and data that are too large to hold.
//!
//! A *branch* is one of several futures that a body polls side by side, as with `join!`. This
//! folder may import `pool`, `sql` and `error`.

mod binding;
mod copy;
mod cursor;
mod handle;
mod interleaving;
mod lifecycle;
mod nested;
mod retry;
mod savepoints;
mod scope;
mod sender;
mod state;
mod timeouts;
mod turns;

pub(crate) use binding::current;
pub(crate) use copy::RunningCopy;
pub(crate) use cursor::Cursor;
pub(crate) use handle::Transaction;
pub(crate) use lifecycle::run;
pub(crate) use nested::run_nested;
pub(crate) use retry::run_with_retry;
pub(crate) use timeouts::{statement_timeout, with_statement_timeout};

type Caller = &'static std::panic::Location<'static>;
