//! Order without sleeps.

use std::sync::{Arc, OnceLock};

use tokio::sync::SetOnce;

/// Opens its [`Gate`] when told to or dropped, so that no failure leaves a task waiting.
pub struct Latch(Gate);

/// The side that waits, from a thread or from async code.
#[derive(Clone, Default)]
pub struct Gate(Arc<(OnceLock<()>, SetOnce<()>)>);

pub fn latch() -> (Latch, Gate) {
    let gate = Gate::default();
    (Latch(gate.clone()), gate)
}

impl Latch {
    pub fn open(self) {}
}

impl Drop for Latch {
    fn drop(&mut self) {
        let (for_threads, for_futures) = &*self.0.0;
        let _ = (for_threads.set(()), for_futures.set(()));
    }
}

impl Gate {
    pub fn wait(&self) {
        self.0.0.wait();
    }

    pub async fn opened(&self) {
        self.0.1.wait().await;
    }
}
