//! The task that does a connection's I/O.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::Poll;

use futures_util::FutureExt;
use futures_util::future::Either;
use tokio::task::AbortHandle;

use crate::connect::IoFuture;
use crate::driver::run_io;
use crate::sync::lock;

/// A handle to the I/O task. It shares the socket with the task, so that it can close the socket
/// even if the task's runtime never polls it again.
pub(super) struct IoTask {
    socket: Socket,
    task: AbortHandle,
}

/// Closes the socket when either of its two owners is dropped.
struct Socket(Arc<Mutex<Option<IoFuture>>>);

impl IoTask {
    pub fn spawn(io: IoFuture) -> Self {
        let socket = Socket(Arc::new(Mutex::new(Some(io))));
        let shared = Socket(Arc::clone(&socket.0));
        let task = tokio::spawn(async move {
            let driving = poll_fn(|cx| match &mut *lock(&shared.0) {
                Some(io) => io.poll_unpin(cx),
                None => Poll::Ready(Ok(())),
            });
            run_io(driving).await;
            drop(shared);
        });
        let task = task.abort_handle();
        Self { socket, task }
    }

    /// The latest value of a setting that the server reports on every change, with no round trip.
    pub fn parameter(&self, name: &str) -> Option<String> {
        let socket = lock(&self.socket.0);
        let value = match socket.as_ref()? {
            Either::Left(io) => io.parameter(name),
            Either::Right(io) => io.parameter(name),
        };
        value.map(str::to_owned)
    }

    /// Awaits `requests`. During their first poll the socket is locked, so the I/O task cannot send
    /// the first request before the second is queued, and they go out in one write.
    pub async fn in_one_write<F: Future>(&self, mut requests: Pin<&mut F>) -> F::Output {
        let mut is_first = true;
        poll_fn(|cx| {
            let _held_back = std::mem::take(&mut is_first).then(|| lock(&self.socket.0));
            requests.as_mut().poll(cx)
        })
        .await
    }

    pub fn close(&self) {
        self.socket.close();
        self.task.abort();
    }
}

impl Drop for IoTask {
    fn drop(&mut self) {
        self.close();
    }
}

impl Socket {
    fn close(&self) {
        let io = lock(&self.0).take();
        drop(io);
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.close();
    }
}
