//! All the `unsafe` code of the project, behind safe types. It imports only [`crate::sync`], so it
//! can be audited alone.
//!
//! - [`InlineFn`] keeps a small closure inside its queue slot, so a task with no handle allocates
//!   nothing.
//! - [`cell`] keeps a task's work, [`State`], waker and result in one allocation, which
//!   [`free_list`] recycles.
//! - [`Ring`] is the lock-free part of the queue.
//! - [`KnownSend`] spares the compiler from proving again and again that a future is `Send`.
//! - [`at_exit`] registers a hook with the C library.
//!
//! The layers above plug in through two safe traits, [`Argument`] and [`cell::Cancel`]. Nothing
//! that an implementation of them does can cause undefined behaviour here.

pub(crate) mod at_exit;
pub(crate) mod cell;
mod free_list;
mod inline_fn;
mod known_send;
mod ring;
mod state;

pub(crate) use inline_fn::{Argument, InlineFn};
pub(crate) use known_send::KnownSend;
pub(crate) use ring::Ring;
pub(crate) use state::{Dismissal, Purpose, State};
