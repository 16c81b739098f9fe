use bounded_executor::Capacity;
use tokio::runtime::{self, Runtime};
use tokio::task::JoinHandle;

use super::{Body, Handle, Pool, Value};

impl<T: Value> Handle<T> for JoinHandle<T> {
    async fn wait(self) -> T {
        self.await.unwrap()
    }
}

impl<T: Value> Handle<T> for oneshot::Receiver<T> {
    async fn wait(self) -> T {
        self.await.unwrap()
    }

    fn join(self) -> T {
        self.recv().unwrap()
    }
}

struct Awaitable<F>(F);

impl<F: Future + Send> Handle<F::Output> for Awaitable<F> {
    fn wait(self) -> impl Future<Output = F::Output> + Send {
        self.0
    }
}

pub struct SpawnBlocking(Runtime);

impl Pool for SpawnBlocking {
    fn new(workers: usize, _: Capacity) -> Self {
        Self(
            runtime::Builder::new_current_thread()
                .max_blocking_threads(workers)
                .build()
                .unwrap(),
        )
    }

    fn submit<T: Value>(&self, body: impl Body<T>) -> impl Handle<T> {
        self.0.spawn_blocking(body)
    }
}

/// A pool with no handles of its own, which gets them from a oneshot channel.
pub struct WithOneshot<S>(S);

pub trait Spawner: Send + Sync + 'static {
    fn new(workers: usize, queue: Capacity) -> Self;
    fn offer(&self, body: impl Body<()>) -> bool;
    fn spawn(&self, body: impl Body<()>);
    fn call<T: Value>(&self, body: impl Body<T>) -> T;
}

impl<S: Spawner> Pool for WithOneshot<S> {
    fn new(workers: usize, queue: Capacity) -> Self {
        Self(S::new(workers, queue))
    }

    fn submit<T: Value>(&self, body: impl Body<T>) -> impl Handle<T> {
        let (send, receive) = oneshot::channel();
        self.0.spawn(move || _ = send.send(body()));
        receive
    }

    fn call<T: Value>(&self, body: impl Body<T>) -> T {
        self.0.call(body)
    }

    fn detach(&self, body: impl Body<()>) {
        self.0.spawn(body);
    }

    fn offer(&self, body: impl Body<()>) -> bool {
        self.0.offer(body)
    }
}

pub type Rayon = WithOneshot<rayon::ThreadPool>;

impl Spawner for rayon::ThreadPool {
    fn new(workers: usize, _: Capacity) -> Self {
        rayon::ThreadPoolBuilder::new()
            .num_threads(workers)
            .build()
            .unwrap()
    }

    fn offer(&self, _: impl Body<()>) -> bool {
        unreachable!("rayon cannot refuse")
    }

    fn spawn(&self, body: impl Body<()>) {
        Self::spawn(self, body);
    }

    fn call<T: Value>(&self, body: impl Body<T>) -> T {
        self.install(body)
    }
}

type Channel = crossbeam_channel::Sender<Box<dyn FnOnce() + Send>>;
pub type Crossbeam = WithOneshot<Channel>;

impl Spawner for Channel {
    fn new(workers: usize, queue: Capacity) -> Self {
        let (send, receive): (Self, _) = match queue {
            Capacity::Bounded(slots) => crossbeam_channel::bounded(slots),
            Capacity::Unbounded => crossbeam_channel::unbounded(),
        };
        for receive in vec![receive; workers] {
            std::thread::spawn(move || receive.iter().for_each(|job| job()));
        }
        send
    }

    fn offer(&self, body: impl Body<()>) -> bool {
        self.try_send(Box::new(body)).is_ok()
    }

    fn spawn(&self, body: impl Body<()>) {
        self.send(Box::new(body)).unwrap();
    }

    /// crossbeam's own channel spins before it parks, which beats a oneshot for a single call.
    fn call<T: Value>(&self, body: impl Body<T>) -> T {
        let (send, receive) = crossbeam_channel::bounded(1);
        self.spawn(move || _ = send.send(body()));
        receive.recv().unwrap()
    }
}

pub struct Affinity(affinitypool::Threadpool);

impl Pool for Affinity {
    fn new(workers: usize, _: Capacity) -> Self {
        Self(affinitypool::Threadpool::new(workers))
    }

    fn submit<T: Value>(&self, body: impl Body<T>) -> impl Handle<T> {
        Awaitable(self.0.spawn(body))
    }
}
