//! The user's code that an executor calls around its tasks, and the values that it passes to that
//! code: decorators ([`context`]), observers ([`events`]) and the [`failure`] handler.
//!
//! Nothing here knows the pool. The layers above call [`TaskHooks`] at each step of a task.

pub mod context;
mod events;
mod failure;
mod task_hooks;

use std::sync::Arc;

use crossbeam_utils::CachePadded;

use context::ErasedDecorator;
use events::Observer;
pub use events::{Event, Moment, Outcome, Placement, Reason, Route};
use failure::Handler;
pub use failure::{BoxError, Cause, Failure};
pub(crate) use task_hooks::{MaybeHooks, NoHooks, TaskHooks};

use crate::sync::AtomicU64;

/// One executor's hooks. They are never called while one of the pool's locks is held.
pub(crate) struct Hooks {
    /// The executor's name, for events.
    executor: Arc<str>,
    pub(crate) on_failure: Handler,
    pub(crate) decorators: Vec<Box<dyn ErasedDecorator>>,
    pub(crate) observers: Vec<Observer>,
    /// The latest [`Event::id`]. Every observed submission writes it, so it has its own cache line.
    last_id: Box<CachePadded<AtomicU64>>,
}

impl Hooks {
    pub(crate) fn new(executor: &str) -> Self {
        Self {
            executor: executor.into(),
            on_failure: Box::new(failure::log),
            decorators: Vec::new(),
            observers: Vec::new(),
            last_id: Box::default(),
        }
    }

    /// Whether each task must carry [`TaskHooks`].
    #[inline]
    pub(crate) fn are_per_task(&self) -> bool {
        !(self.decorators.is_empty() && self.observers.is_empty())
    }
}
