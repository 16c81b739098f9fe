//! The error of a refused submission.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use smallbox::SmallBox;
use smallbox::space::S4;

use crate::hooks::Reason;

/// A submission that was turned away. It holds the work, untouched, to be offered again.
pub struct Rejected<W = ()> {
    pub(super) executor: Arc<str>,
    pub(super) reason: Reason,
    pub(super) threads: usize,
    pub(super) busy: usize,
    pub(super) queue_len: usize,
    /// The mutex only makes the work `Sync`, which `anyhow` asks of an error.
    /// Large work is on the heap, or every submission's `Result` would be as large.
    pub(super) work: Mutex<SmallBox<W, S4>>,
}

impl<W> Rejected<W> {
    /// The name of the executor that refused.
    pub fn executor(&self) -> &str {
        &self.executor
    }

    /// Why it refused.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// How many threads it had.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// How many tasks it was running or about to start.
    pub fn busy(&self) -> usize {
        self.busy
    }

    /// How many queue slots were filled.
    pub fn queue_len(&self) -> usize {
        self.queue_len
    }

    /// The work that was submitted.
    pub fn into_work(self) -> W {
        self.work
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
            .into_inner()
    }

    /// Drops the work, leaving an error whose type can be named.
    pub fn without_work(self) -> Rejected {
        self.with_work(SmallBox::new(()))
    }

    #[inline]
    pub(crate) fn with_work<V>(self, work: SmallBox<V, S4>) -> Rejected<V> {
        let Self {
            executor,
            reason,
            threads,
            busy,
            queue_len,
            ..
        } = self;
        Rejected {
            executor,
            reason,
            threads,
            busy,
            queue_len,
            work: Mutex::new(work),
        }
    }
}

impl<W> fmt::Display for Rejected<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "executor {:?} refused the task: ", self.executor)?;
        match self.reason {
            Reason::Full => f.write_str("it is full")?,
            Reason::ShutDown => f.write_str("it is shut down")?,
            Reason::TimedOut => f.write_str("no room came free in time")?,
            Reason::NoThread(kind) => write!(f, "the system would not start a thread: {kind}")?,
        }
        write!(
            f,
            " (threads {}, busy {}, queued {})",
            self.threads, self.busy, self.queue_len
        )
    }
}

impl<W> fmt::Debug for Rejected<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Rejected({self})")
    }
}

impl<W> std::error::Error for Rejected<W> {}
