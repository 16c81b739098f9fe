//! A timeout by the real clock, for async waits on threads.
//!
//! A paused tokio clock jumps to the next timer whenever its runtime is idle, so a tokio timeout
//! would expire at once while the workers are still working.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use futures_util::future::{Either, select};
use tokio::sync::oneshot;

use crate::pool::note_executor_wait;
use crate::sync::coop;

/// `None` if the time ran out. A future that is ready at once starts no timer.
pub(super) async fn within<F: Future>(timeout: Duration, future: F) -> Option<F::Output> {
    coop::proceed().await;
    match select(pin!(future), pin!(sleep(timeout))).await {
        Either::Left((output, _)) => Some(output),
        Either::Right(_) => None,
    }
}

async fn sleep(duration: Duration) {
    if duration.is_zero() {
        return;
    }
    note_executor_wait();
    // Dropping this future drops the sender, which ends the thread.
    let (_keep_waiting, cancelled) = mpsc::channel::<Infallible>();
    let (expire, expired) = oneshot::channel();
    let timer = thread::Builder::new()
        .name("executor-timer".into())
        .spawn(move || {
            _ = cancelled.recv_timeout(duration);
            _ = expire.send(());
        });
    match timer {
        Ok(_) => _ = expired.await,
        Err(_) => tokio::time::sleep(duration).await,
    }
}
