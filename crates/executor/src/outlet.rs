//! Where a task's result goes: to a handle, or nowhere. The rest of the crate is written once,
//! against these traits.

use crate::cells::state::{Purpose, State};
use crate::cells::task::{self, Dismiss, Ending, Waiting, Writer};
use crate::failure::Fault;
use crate::panic::contain;
use crate::pool::Pool;
use crate::task::Task;

pub(crate) type End<T, E> = Ending<T, Box<Fault<E>>>;

/// The caller's choice between `submit` and `execute`.
pub(crate) trait Delivery<T, E> {
    type Handle;

    fn pair<P: Dismiss>(
        pool: &Pool,
        packet: P,
    ) -> (impl Entry<P, T, E> + use<Self, P, T, E>, Self::Handle);
}

/// An accepted task that has not started.
pub(crate) trait Entry<P, T, E>: Send + 'static {
    type Outlet: Outlet<T, E>;

    /// `None` if it was cancelled meanwhile.
    fn claim(self, purpose: Purpose) -> Option<(P, Self::Outlet)>;

    /// Tells the handle, if there is one, that only a tokio runtime can run the task.
    fn mark_spawned(&self) {}
}

/// The duty to end a task.
pub(crate) trait Outlet<T, E>: Send + 'static {
    /// `None` for a task that has no handle.
    fn state(&self) -> Option<&State>;

    /// Whether the task has no handle, or its handle was dropped.
    #[inline]
    fn is_unread(&self) -> bool {
        self.state().is_none_or(|state| state.see().unread())
    }

    /// Hands the ending back if nobody will read it.
    fn deliver(self, ending: End<T, E>) -> Option<End<T, E>>;

    #[inline]
    fn resolve(self, ending: End<T, E>)
    where
        Self: Sized,
    {
        dispose(self.deliver(ending));
    }
}

/// Reports a failure that nobody read, and drops a value.
#[inline]
pub(crate) fn dispose<T, E>(unread: Option<End<T, E>>) {
    match unread {
        Some(Ending::Failure(fault)) => fault.report(),
        Some(Ending::Value(value)) => contain(|| drop(value)),
        Some(Ending::Dismissed(_)) | None => {}
    }
}

pub(crate) struct WithHandle;

impl<T: Send + 'static, E: Send + 'static> Delivery<T, E> for WithHandle {
    type Handle = Task<T, E>;

    #[inline]
    fn pair<P: Dismiss>(
        pool: &Pool,
        packet: P,
    ) -> (impl Entry<P, T, E> + use<P, T, E>, Task<T, E>) {
        let (waiting, reader) = task::pair(pool.id, packet);
        (waiting, Task(reader))
    }
}

impl<P: Dismiss, T: 'static, E: 'static> Entry<P, T, E> for Waiting<P, T, Box<Fault<E>>> {
    type Outlet = Writer<P, T, Box<Fault<E>>>;

    #[inline]
    fn claim(self, purpose: Purpose) -> Option<(P, Self::Outlet)> {
        Waiting::claim(self, purpose)
    }

    fn mark_spawned(&self) {
        Waiting::mark_spawned(self);
    }
}

impl<P: Dismiss, T: 'static, E: 'static> Outlet<T, E> for Writer<P, T, Box<Fault<E>>> {
    #[inline]
    fn state(&self) -> Option<&State> {
        Some(Writer::state(self))
    }

    #[inline]
    fn deliver(self, ending: End<T, E>) -> Option<End<T, E>> {
        Writer::resolve(self, ending)
    }
}

/// With nothing inside it is the choice and the outlet; with a packet, the entry.
pub(crate) struct Detached<P = ()>(P);

impl<E> Delivery<(), E> for Detached {
    type Handle = ();

    #[inline]
    fn pair<P: Dismiss>(_: &Pool, packet: P) -> (impl Entry<P, (), E> + use<P, E>, ()) {
        (Detached(packet), ())
    }
}

impl<P: Dismiss, E> Entry<P, (), E> for Detached<P> {
    type Outlet = Detached;

    #[inline]
    fn claim(self, _: Purpose) -> Option<(P, Detached)> {
        Some((self.0, Detached(())))
    }
}

impl<E> Outlet<(), E> for Detached {
    #[inline]
    fn state(&self) -> Option<&State> {
        None
    }

    #[inline]
    fn deliver(self, ending: End<(), E>) -> Option<End<(), E>> {
        Some(ending)
    }
}
