//! The crate `graphile_worker`, on its default driver, sqlx.

use std::iter::repeat_n;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use graphile_worker::{
    IntoTaskHandlerResult, JobSpec, LocalQueueConfig, TaskHandler, Worker, WorkerContext,
    WorkerOptions, WorkerUtils,
};
use serde::{Deserialize, Serialize};
use sqlx::PgPool;
use sqlx::postgres::PgPoolOptions;
use tokio::task::JoinHandle;

use super::{Batch, Handler, PAYLOAD, PRODUCER_CONNECTIONS, Queue, TOPIC};
use crate::database::clients::Operation;
use crate::database::server::Scratch;

/// The size of the pool that a worker makes for itself by default.
const WORKER_CONNECTIONS: usize = 20;

/// No setting is its best at everything, so a workload takes those that suit it.
#[derive(Clone, Copy)]
pub enum Tuning {
    /// Each job is fetched and completed by itself, which its guide advises for rare jobs.
    Defaults,
    /// The "throughput-oriented worker" of its guide.
    Guide,
    /// The settings of `benches/perf_test.rs`, its own benchmark of a large backlog.
    Backlog,
    /// Four local queues that fetch at once, which its guide suggests for very small jobs.
    FourQueues,
    /// The guide's worker with the benchmark's local queue. It gets through a backlog, and does not
    /// poll every 5 ms once it is idle.
    LargeQueue,
    /// For one named queue. Its next job is found only by a poll, so this polls at once, and a
    /// batched completion would hold the queue for the delay, so there is none.
    Serial,
}

impl Tuning {
    fn options(self) -> WorkerOptions {
        // The local queue claims many jobs in a statement, and the delay completes many in one.
        let batched = |concurrency, local_queue: LocalQueueConfig, poll_ms| {
            Worker::options()
                .concurrency(concurrency)
                .local_queue(local_queue)
                .poll_interval(Duration::from_millis(poll_ms))
                .complete_job_batch_delay(Duration::from_millis(5))
        };
        let queue = |size| LocalQueueConfig::default().with_size(size);
        match self {
            Self::Defaults => Worker::options(),
            Self::Guide => batched(16, queue(100), 500),
            Self::Backlog => batched(500, queue(5000), 5),
            Self::FourQueues => batched(24, queue(1000).with_queue_count(4), 500),
            Self::LargeQueue => batched(16, queue(5000), 500),
            Self::Serial => Worker::options()
                .concurrency(1)
                .poll_interval(Duration::from_millis(1)),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Order {
    body: String,
}

impl TaskHandler for Order {
    const IDENTIFIER: &'static str = TOPIC;

    async fn run(self, context: WorkerContext) -> impl IntoTaskHandlerResult {
        let handler = context.get_ext::<Arc<Handler>>();
        handler.map(|handler| handler.handle()).ok_or("no handler")
    }
}

pub struct Graphile {
    tuning: Tuning,
    order: Order,
    utils: WorkerUtils,
    producers: PgPool,
    workers: PgPool,
    scratch: Scratch,
}

impl Graphile {
    pub async fn open(tuning: Tuning) -> Result<Arc<Self>> {
        let scratch = Scratch::create("").await?;
        // The test costs a round trip for each use of a connection.
        let pool = |connections: usize| {
            PgPoolOptions::new()
                .max_connections(connections as u32)
                .test_before_acquire(false)
                .connect_lazy(&scratch.url)
        };
        let (producers, workers) = (pool(PRODUCER_CONNECTIONS)?, pool(WORKER_CONNECTIONS)?);
        let utils = WorkerUtils::new(producers.clone(), "graphile_worker");
        utils.migrate().await?;
        Ok(Arc::new(Self {
            tuning,
            order: Order {
                body: str::from_utf8(PAYLOAD)?.into(),
            },
            utils,
            producers,
            workers,
            scratch,
        }))
    }
}

impl Operation for Graphile {
    async fn once(&self) -> Result<()> {
        let mut transaction = self.producers.begin().await?;
        let mut utils = self.utils.clone().with_executor(&mut *transaction);
        utils.add_job(self.order.clone(), JobSpec::new()).await?;
        Ok(transaction.commit().await?)
    }
}

impl Queue for Graphile {
    const TABLE: &str = "graphile_worker._private_jobs";
    type Consumer = (Arc<Worker>, JoinHandle<Result<()>>);

    fn scratch(&self) -> &Scratch {
        &self.scratch
    }

    /// A key becomes a named queue, whose jobs run one at a time.
    async fn enqueue_all(&self, batches: &[Batch]) -> Result<()> {
        let specs = Vec::from_iter(batches.iter().map(|batch| JobSpec {
            queue_name: batch.key.map(|key| key.to_string()),
            ..JobSpec::new()
        }));
        let jobs = Vec::from_iter(batches.iter().zip(&specs).flat_map(|(batch, spec)| {
            repeat_n((self.order.clone(), spec), batch.messages as usize)
        }));
        let mut transaction = self.producers.begin().await?;
        let mut utils = self.utils.clone().with_executor(&mut *transaction);
        utils.add_jobs(&jobs).await?;
        Ok(transaction.commit().await?)
    }

    async fn start(&self, handler: Arc<Handler>) -> Result<Self::Consumer> {
        let options = (self.tuning.options())
            .pg_pool(self.workers.clone())
            .listen_os_shutdown_signals(false)
            .add_extension(handler)
            .define_job::<Order>();
        let worker = Arc::new(options.init().await?);
        let running = worker.clone();
        let task = tokio::spawn(async move { Ok(running.run().await?) });
        Ok((worker, task))
    }

    /// A shutdown flushes the completions without waiting for their delay.
    async fn stop((worker, task): Self::Consumer) -> Result<()> {
        worker.request_shutdown();
        task.await?
    }
}
