use std::hint::black_box;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use bounded_executor::context::CurrentSpan;
use bounded_executor::{Builder, Capacity, Executor, Executors, Metrics, Task, proxy, weave};

use super::{Body, Handle, Pool, Value};
use crate::future_io;
use crate::params::Params;
use crate::scenarios::{RUNTIME, with_workers_blocked};
use crate::timing::{self, Sample};

pub trait Extra: Send + Sync + 'static {
    fn add(builder: Builder) -> Builder;
}

impl Extra for () {
    fn add(builder: Builder) -> Builder {
        builder
    }
}

pub struct WithSpans;

impl Extra for WithSpans {
    fn add(builder: Builder) -> Builder {
        builder.decorator(CurrentSpan)
    }
}

pub struct WithMetrics;

impl Extra for WithMetrics {
    fn add(builder: Builder) -> Builder {
        builder.metrics(&Metrics::new())
    }
}

impl<T: Value> Handle<T> for Task<T> {
    async fn wait(self) -> T {
        self.await.unwrap()
    }

    fn join(self) -> T {
        Task::join(self).unwrap()
    }
}

pub struct Ours<X = ()>(Executor, PhantomData<X>);

impl<X: Extra> Pool for Ours<X> {
    fn new(workers: usize, queue: Capacity) -> Self {
        Self(
            X::add(Executor::builder("ours").threads(workers).queue(queue))
                .build()
                .unwrap(),
            PhantomData,
        )
    }

    fn submit<T: Value>(&self, body: impl Body<T>) -> impl Handle<T> {
        self.0.submit(body).unwrap()
    }

    fn detach(&self, body: impl Body<()>) {
        self.0.execute(body).unwrap();
    }

    fn offer(&self, body: impl Body<()>) -> bool {
        self.0.execute(body).is_ok()
    }

    fn detach_when_free(&self, body: impl Body<()>) {
        self.0
            .wait_for_room(Duration::from_secs(60))
            .unwrap()
            .execute(body);
    }

    async fn detach_awaiting_room(&self, body: impl Body<()>) {
        self.0.room().await.unwrap().execute(body);
    }

    async fn submit_future<T: Value>(
        &self,
        future: impl Future<Output = T> + Send + 'static,
    ) -> impl Handle<T> {
        self.0.submit_async(future).await.unwrap()
    }
}

struct Target(u64);

#[proxy]
impl Target {
    #[submit]
    fn add(&self, n: u64) -> u64 {
        self.0 + n
    }
}

pub fn through_proxy(params: &Params) -> Sample {
    let executors = Executors::new([<Ours>::new(params.workers, params.queue).0]).unwrap();
    let proxy = TargetProxy::new(Target(31), &executors).unwrap();
    timing::handles(|n| proxy.add(n).unwrap(), Handle::join)
}

struct Woven {
    executors: WovenExecutors,
    base: u64,
}

#[weave]
impl Woven {
    #[submit]
    fn add(self: &Arc<Self>, n: u64) -> u64 {
        self.base + n
    }
}

pub fn woven(params: &Params) -> Sample {
    let executors = Executors::new([<Ours>::new(params.workers, params.queue).0]).unwrap();
    let executors = WovenExecutors::new(&executors).unwrap();
    let woven = Arc::new(Woven {
        executors,
        base: 31,
    });
    timing::handles(|n| woven.add(n).unwrap(), Handle::join)
}

/// A join and a wait for room that may take no time, on a pool that is full.
pub fn zero_timeouts(params: &Params) -> Sample {
    let pool = <Ours>::new(params.workers, Capacity::Bounded(1));
    with_workers_blocked(&pool, params.workers, || {
        let mut task = Some(pool.0.submit(|| ()).unwrap());
        timing::repeat(|| {
            for _ in 0..timing::BATCH {
                task = task.take().unwrap().join_timeout(Duration::ZERO).err();
                black_box(pool.0.wait_for_room(Duration::ZERO).is_err());
            }
            2 * timing::BATCH
        })
    })
}

pub fn io_on_tokio_tasks(params: &Params) -> Sample {
    let executor = Executor::builder("ours").tokio_tasks(RUNTIME.handle().clone(), params.workers);
    let executor = executor.build().unwrap();
    future_io::run(params.workers, move |conversation| {
        let executor = executor.clone();
        async move {
            let task = executor.room().await.unwrap().submit_async(conversation);
            task.await.unwrap();
        }
    })
}
