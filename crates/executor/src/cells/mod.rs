//! The two containers that save allocations, and the only `unsafe` code in the project.
//!
//! - [`job`] keeps a small closure inside its queue slot, so a detached task allocates nothing.
//! - [`task`] keeps a task's closure, state, waker and result in one allocation, which
//!   [`spare`] recycles.

pub(crate) mod job;
mod spare;
pub(crate) mod state;
pub(crate) mod task;
