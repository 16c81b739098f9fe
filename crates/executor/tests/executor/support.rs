use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, Sender};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use bounded_executor::{Builder, Capacity, Executor, Failure, Snapshot, Task};

/// Only bounds a failure.
pub const DEADLINE: Duration = Duration::from_secs(60);

pub fn pool(core: usize, max: usize, queue: impl Into<Capacity>) -> Builder {
    Executor::builder("test").core(core).max(max).queue(queue)
}

pub fn thread_name() -> String {
    std::thread::current().name().unwrap_or_default().into()
}

/// A task that holds its worker until this is released or dropped.
pub struct Held {
    gate: Sender<()>,
    pub task: Task<String>,
}

pub fn hold(pool: &Executor) -> Held {
    let (gate, opened) = mpsc::channel();
    let body = move || {
        opened.recv().unwrap_err();
        thread_name()
    };
    let task = pool.submit(body).unwrap();
    rest(pool);
    Held { gate, task }
}

impl Held {
    /// Returns the name of the thread that ran it.
    pub fn release(self) -> String {
        drop(self.gate);
        self.task.join().unwrap()
    }
}

#[track_caller]
pub fn rest(pool: &Executor) -> Snapshot {
    pool.wait_at_rest(DEADLINE).unwrap();
    let counts = pool.snapshot();
    assert!(counts.balances(), "{counts:?}");
    counts
}

#[track_caller]
pub fn finish(pool: &Executor) -> Snapshot {
    pool.shutdown();
    pool.wait_terminated(DEADLINE).unwrap();
    let counts = rest(pool);
    assert_eq!(
        (
            counts.threads,
            counts.running,
            counts.queued,
            counts.queue_len
        ),
        (0, 0, 0, 0)
    );
    counts
}

pub fn with_failures(builder: Builder) -> (Executor, Receiver<Failure>) {
    let (handler, failures) = mpsc::channel();
    (
        builder
            .on_failure(move |failure| _ = handler.send(failure))
            .build()
            .unwrap(),
        failures,
    )
}

pub fn poll_once<F: Future + Unpin>(future: &mut F) -> Poll<F::Output> {
    std::pin::Pin::new(future).poll(&mut Context::from_waker(Waker::noop()))
}

/// A waker that records having been woken.
#[derive(Default)]
pub struct Flag(pub AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

/// Turns a hang into a failure.
#[track_caller]
pub fn in_time<T: Send + 'static>(test: impl FnOnce() -> T + Send + 'static) -> T {
    let (send, result) = mpsc::channel();
    std::thread::spawn(move || send.send(test()));
    result.recv_timeout(DEADLINE).unwrap()
}

pub fn current_thread_runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .unwrap()
}

#[derive(Clone, Default)]
pub struct Log(Arc<std::sync::Mutex<Vec<u8>>>);

impl Log {
    pub fn subscriber(&self) -> impl tracing::Subscriber + Send + Sync + use<> {
        let log = self.clone();
        tracing_subscriber::fmt()
            .with_ansi(false)
            .with_writer(move || log.clone())
            .finish()
    }

    pub fn text(&self) -> String {
        String::from_utf8(self.0.lock().unwrap().clone()).unwrap()
    }
}

impl std::io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}
