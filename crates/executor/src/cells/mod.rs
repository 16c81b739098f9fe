//! The only `unsafe` code in the project: two containers that save allocations, and [`at_exit`].
//!
//! - [`job`] keeps a small closure inside its queue slot, so a detached task allocates nothing.
//! - [`task`] keeps a task's closure, state, waker and result in one allocation, which
//!   [`spare`] recycles.

pub(crate) mod at_exit;
pub(crate) mod job;
mod spare;
pub(crate) mod state;
pub(crate) mod task;
