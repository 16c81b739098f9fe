//! Transactions, and their binding to the current task.
//!
//! [`lifecycle`] runs a body from `BEGIN` to its hooks, and [`binding`] lets the body's statements
//! find their [`Transaction`]. That [`handle`] checks each statement, has [`sender`] send it, and
//! records the result in [`state`], which decides between commit and rollback. [`savepoints`] and
//! [`interleaving`] keep `ROLLBACK TO` from silently undoing other work.
//!
//! A *branch* is one of several futures that a body polls side by side, as with `join!`. This
//! folder may import `pool`, `sql` and `error`.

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
