//! How a task is stored between its admission and its start.
//!
//! Each queued task costs memory and cache traffic, so it stores only what it uses. That is why
//! this file is generic: a missing handle, name or set of hooks takes no bytes. The code that runs
//! a task has only one type parameter, its [`Entry`].

use std::marker::PhantomData;

use super::completion::{Completion, StoredFailure};
use super::deadline::MaybeDeadline;
use super::handle::Task;
use super::label::Label;
use super::run::{self, Claimed};
use crate::hooks::{BoxError, MaybeHooks};
use crate::pool::{Pool, PoolId};
use crate::raw::cell::{self, Cancel, Unclaimed};
use crate::raw::{Dismissal, Purpose};
use crate::sync::panic::contain;

/// An accepted task that has not started.
///
/// There are two kinds. A task with no handle is its [`Payload`] alone, which fits inside its queue
/// slot if it is three words or fewer, so it allocates nothing. A task with a handle is a pointer
/// to a cell that holds the payload. An enum of the two would spend one of those words on its tag.
/// A task with a deadline is a third kind: see [`Timed`](super::deadline::Timed).
pub(crate) trait Entry: Send + Sized + 'static {
    type Label: Label;
    /// The closure or the future.
    type Body;
    type Hooks: MaybeHooks;
    type Output: Send + 'static;
    type Error: Into<BoxError> + Send + 'static;
    type Deadline: MaybeDeadline<Self::Output, Self::Error>;

    /// Takes the task in order to run or dismiss it. `None` if a canceller or its deadline took
    /// it first.
    fn claim(self, purpose: Purpose) -> Option<(Self::Body, Claimed<Self>)>;

    /// Tells the handle, if there is one, that only a tokio runtime can run the task.
    fn mark_spawned(&self) {}
}

/// The caller's choice between `submit` ([`WithHandle`]) and `execute` ([`Detached`]).
///
/// The two return different types and store different kinds of [`Entry`]. With the choice as a type
/// parameter, the code for submitting is written once, and `execute` pays nothing for handles.
pub(crate) trait Delivery<T, E> {
    /// What the caller gets back.
    type Handle;

    /// Makes the entry that the job will hold, and the handle that goes with it.
    fn store<L: Label, B: Send + 'static, H: MaybeHooks>(
        pool: &Pool,
        payload: Payload<L, B, H>,
    ) -> (
        impl Entry<Body = B, Output = T, Error = E> + use<Self, L, B, H, T, E>,
        Self::Handle,
    );

    /// What the caller gets back for a task that has a handle in any case.
    fn deliver(task: Task<T, E>) -> Self::Handle;
}

/// What a task carries: its [`Label`], its closure or future, and its [`MaybeHooks`]. For an
/// unnamed task on an executor with no hooks, only the body has a size.
pub(crate) struct Payload<L, B, H> {
    pub(crate) label: L,
    pub(crate) body: B,
    pub(crate) hooks: H,
}

pub(crate) struct Detached;

impl<E: Into<BoxError> + Send + 'static> Delivery<(), E> for Detached {
    type Handle = ();

    #[inline]
    fn store<L: Label, B: Send + 'static, H: MaybeHooks>(
        _: &Pool,
        payload: Payload<L, B, H>,
    ) -> (
        impl Entry<Body = B, Output = (), Error = E> + use<L, B, H, E>,
        (),
    ) {
        (DetachedEntry(payload, PhantomData), ())
    }

    fn deliver(_: Task<(), E>) {}
}

/// A payload, and the type of the error that its body returns.
struct DetachedEntry<P, E>(P, PhantomData<E>);

impl<L, B, H, E> Entry for DetachedEntry<Payload<L, B, H>, E>
where
    L: Label,
    B: Send + 'static,
    H: MaybeHooks,
    E: Into<BoxError> + Send + 'static,
{
    type Label = L;
    type Body = B;
    type Hooks = H;
    type Output = ();
    type Error = E;
    type Deadline = ();

    #[inline]
    fn claim(self, _: Purpose) -> Option<(B, Claimed<Self>)> {
        let Payload { label, body, hooks } = self.0;
        Some((body, Claimed::new(label, hooks, Completion::Detached, ())))
    }
}

pub(crate) struct WithHandle;

impl<T: Send + 'static, E: Into<BoxError> + Send + 'static> Delivery<T, E> for WithHandle {
    type Handle = Task<T, E>;

    #[inline]
    fn store<L: Label, B: Send + 'static, H: MaybeHooks>(
        pool: &Pool,
        payload: Payload<L, B, H>,
    ) -> (
        impl Entry<Body = B, Output = T, Error = E> + use<L, B, H, T, E>,
        Task<T, E>,
    ) {
        let (unclaimed, reader) = cell::new(pool.id.0, payload);
        (unclaimed, Task(reader))
    }

    fn deliver(task: Task<T, E>) -> Task<T, E> {
        task
    }
}

impl<L, B, H, T, E> Entry for Unclaimed<Payload<L, B, H>, T, Box<StoredFailure<E>>>
where
    L: Label,
    B: Send + 'static,
    H: MaybeHooks,
    T: Send + 'static,
    E: Into<BoxError> + Send + 'static,
{
    type Label = L;
    type Body = B;
    type Hooks = H;
    type Output = T;
    type Error = E;
    type Deadline = ();

    #[inline]
    fn claim(self, purpose: Purpose) -> Option<(B, Claimed<Self>)> {
        let (Payload { label, body, hooks }, writer) = Unclaimed::claim(self, purpose)?;
        Some((
            body,
            Claimed::new(label, hooks, Completion::Handle(writer), ()),
        ))
    }

    fn mark_spawned(&self) {
        Unclaimed::mark_spawned(self);
    }
}

impl<L: Label, B: Send + 'static, H: MaybeHooks> Cancel for Payload<L, B, H> {
    fn cancel(mut self, pool_id: u32) {
        let pool = PoolId(pool_id).find();
        let pool = pool.expect("`Canceller::cancel` keeps the pool alive");
        pool.counters.count_cancelled_in_queue();
        contain(|| drop(self.body));
        let (name, hooks) = (self.label.name(), self.hooks.get());
        run::record_dismissal(&pool, name, hooks, Dismissal::Cancelled);
    }
}
