//! Blocking work on a thread of its own, so that no particular runtime is needed.

use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use tokio::sync::oneshot;

use crate::error::Error;

/// A flag that is set when the future that waits for the work is dropped.
#[derive(Clone, Default)]
pub(crate) struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.0.load(Ordering::Relaxed) {
            return Err(Error::io("go on")(ErrorKind::Interrupted.into()));
        }
        Ok(())
    }
}

struct Worker {
    cancel: Cancel,
    thread: Option<JoinHandle<()>>,
}

impl Drop for Worker {
    // Waiting here lets a caller drop the future and exit, with everything already removed.
    fn drop(&mut self) {
        self.cancel.0.store(true, Ordering::Relaxed);
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

/// Runs `work`. Dropping the future cancels it and waits until it has tidied up.
pub(crate) async fn run<T: Send + 'static>(
    work: impl FnOnce(&Cancel) -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let (sender, receiver) = oneshot::channel();
    let cancel = Cancel::default();
    let seen = cancel.clone();
    let thread = thread::Builder::new()
        .name("throwaway-postgres".into())
        .spawn(move || drop(sender.send(work(&seen))))
        .map_err(Error::io("start a thread"))?;
    let _worker = Worker {
        cancel,
        thread: Some(thread),
    };
    receiver.await.expect("the work does not panic")
}
