//! A one-time signal, like Java's `CountDownLatch(1)`. It gives experiments their order.

use std::sync::{Arc, OnceLock};
use std::thread::{self, ThreadId};

use tokio::sync::SetOnce;

/// Opens its [`Gate`] when told to. It also does so when dropped, so that an experiment that fails
/// leaves no task waiting.
pub struct Latch(Gate);

/// The side that waits, from a thread or from async code.
#[derive(Clone)]
pub struct Gate(Arc<Signal>);

struct Signal {
    for_threads: OnceLock<()>,
    for_futures: SetOnce<()>,
    /// The thread that made the latch.
    creator: ThreadId,
}

pub fn latch() -> (Latch, Gate) {
    let gate = Gate(Arc::new(Signal {
        for_threads: OnceLock::new(),
        for_futures: SetOnce::new(),
        creator: thread::current().id(),
    }));
    (Latch(gate.clone()), gate)
}

impl Latch {
    pub fn open(self) {
        drop(self);
    }
}

impl Drop for Latch {
    fn drop(&mut self) {
        let Gate(signal) = &self.0;
        let _ = signal.for_threads.set(());
        let _ = signal.for_futures.set(());
    }
}

impl Gate {
    /// Holds a task's thread until the latch opens.
    ///
    /// A task that runs on the thread that made the latch, as under caller-runs, passes at once.
    /// It would otherwise block the code that is to open the latch.
    pub fn wait(&self) {
        if !self.is_on_creator() {
            self.0.for_threads.wait();
        }
    }

    /// [`wait`](Self::wait) for an async task, with the same exception.
    pub async fn wait_async(&self) {
        if !self.is_on_creator() {
            self.opened().await;
        }
    }

    /// Waits until the latch opens, on any thread. An experiment awaits a task's signal with this.
    pub async fn opened(&self) {
        self.0.for_futures.wait().await;
    }

    fn is_on_creator(&self) -> bool {
        thread::current().id() == self.0.creator
    }
}
