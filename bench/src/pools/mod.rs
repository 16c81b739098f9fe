//! Each pool behind one trait, used as its own documentation recommends.
//!
//! This folder may import `timing` and `params`. `ours` also has the loops that no peer can run.

pub mod gated;
pub mod ours;
pub mod peers;

use bounded_executor::Capacity;

pub trait Value: Send + 'static {}
impl<T: Send + 'static> Value for T {}

pub trait Body<T>: FnOnce() -> T + Send + 'static {}
impl<T, F: FnOnce() -> T + Send + 'static> Body<T> for F {}

pub trait Handle<T>: Send + Sized {
    fn wait(self) -> impl Future<Output = T> + Send;

    fn join(self) -> T {
        pollster::block_on(self.wait())
    }
}

/// A workload never asks a pool for one of the methods that it lacks.
pub trait Pool: Send + Sync + 'static {
    fn new(workers: usize, queue: Capacity) -> Self;
    fn submit<T: Value>(&self, body: impl Body<T>) -> impl Handle<T>;

    /// One task, waited for at once.
    fn call<T: Value>(&self, body: impl Body<T>) -> T {
        self.submit(body).join()
    }

    fn detach(&self, body: impl Body<()>) {
        drop(self.submit(body));
    }

    /// False if the pool is full.
    fn offer(&self, _: impl Body<()>) -> bool {
        unreachable!("this pool cannot refuse")
    }

    fn detach_when_free(&self, body: impl Body<()>) {
        pollster::block_on(self.detach_awaiting_room(body));
    }

    fn detach_awaiting_room(&self, _: impl Body<()>) -> impl Future<Output = ()> + Send {
        async { unreachable!("this pool has no bound to wait for") }
    }

    /// Drives a future on a worker, as a user of a pool of blocking threads would.
    fn submit_future<T: Value>(
        &self,
        future: impl Future<Output = T> + Send + 'static,
    ) -> impl Future<Output = impl Handle<T>> + Send {
        let runtime = tokio::runtime::Handle::current();
        std::future::ready(self.submit(move || runtime.block_on(future)))
    }
}
