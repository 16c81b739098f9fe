//! The timed loops that fill a queue, empty it, or both.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::clients::Clients;
use super::meter::{Sample, Speed, timed};
use super::queues::bare::Bare;
use super::queues::{Batch, Handler, Queue};
use super::server::connect;
use super::workload::Round;
use crate::timing::median;

/// Less than the 10,000 at which graphile_worker also analyzes its table.
const BATCH: u64 = 5000;
const KEYS_IN_A_TRANSACTION: usize = 100;

/// Messages to enqueue in bulk. As a round, it times that.
#[derive(Clone, Copy)]
pub enum Fill {
    Unkeyed { messages: u64 },
    Keyed { keys: u64, messages_each: u64 },
}

impl Fill {
    /// Returns how many messages it enqueued.
    async fn enqueue(self, queue: &impl Queue) -> Result<u64> {
        let batch = |key, messages| Batch { key, messages };
        let (batches, in_a_transaction) = match self {
            Self::Unkeyed { messages } => {
                let starts = (0..messages).step_by(BATCH as usize);
                let batches = starts.map(|start| batch(None, BATCH.min(messages - start)));
                (Vec::from_iter(batches), 1)
            }
            Self::Keyed {
                keys,
                messages_each,
            } => {
                let batches = (0..keys).map(|key| batch(Some(key), messages_each));
                (Vec::from_iter(batches), KEYS_IN_A_TRANSACTION)
            }
        };
        for batches in batches.chunks(in_a_transaction) {
            queue.enqueue_all(batches).await?;
        }
        Ok(batches.iter().map(|batch| batch.messages).sum())
    }
}

impl<Q: Queue> Round<Arc<Q>> for Fill {
    async fn run(self, queue: &Arc<Q>) -> Result<Sample> {
        timed(self.enqueue(&**queue)).await
    }
}

/// Runs a round, and checks that it left as many rows in the table as it found.
async fn leaving_no_rows<Q: Queue>(
    queue: &Q,
    round: impl Future<Output = Result<Sample>>,
) -> Result<Sample> {
    let before = queue.scratch().rows(Q::TABLE).await?;
    let sample = round.await?;
    let after = queue.scratch().rows(Q::TABLE).await?;
    ensure!(after == before, "{before} rows became {after}");
    Ok(sample)
}

/// A running consumer.
pub struct Consumer<Q: Queue> {
    running: Q::Consumer,
    pub handler: Arc<Handler>,
}

impl<Q: Queue> Consumer<Q> {
    pub async fn start(queue: &Q) -> Result<Self> {
        let handler = Arc::new(Handler::new());
        let running = queue.start(handler.clone()).await?;
        Ok(Self { running, handler })
    }

    /// Waits until so many messages in all are delivered, and their outcomes recorded.
    pub async fn finish(self, messages: u64) -> Result<()> {
        self.handler.wait_for(messages).await;
        Q::stop(self.running).await?;
        let handled = self.handler.count();
        ensure!(
            handled == messages,
            "{handled} deliveries of {messages} messages"
        );
        Ok(())
    }
}

/// Times a backlog from the start of a consumer until every outcome is recorded.
#[derive(Clone, Copy)]
pub struct Drain(pub Fill);

impl<Q: Queue> Round<Arc<Q>> for Drain {
    async fn run(self, queue: &Arc<Q>) -> Result<Sample> {
        let queue = &**queue;
        let round = async {
            let messages = self.0.enqueue(queue).await?;
            queue.scratch().vacuum().await?;
            timed(async {
                Consumer::start(queue).await?.finish(messages).await?;
                Ok(messages)
            })
            .await
        };
        leaving_no_rows(queue, round).await
    }
}

impl Round<Arc<Bare>> for Drain {
    async fn run(self, bare: &Arc<Bare>) -> Result<Sample> {
        match self.0 {
            Fill::Unkeyed { messages } => bare.drain(messages).await,
            Fill::Keyed { .. } => anyhow::bail!("the bare loop knows no keys"),
        }
    }
}

/// Producers and a consumer at once, timed until all that was enqueued is recorded as delivered.
#[derive(Clone, Copy)]
pub struct Flow {
    pub producers: Clients,
    pub time: Duration,
}

impl<Q: Queue> Round<Arc<Q>> for Flow {
    async fn run(self, queue: &Arc<Q>) -> Result<Sample> {
        let round = async {
            let consumer = Consumer::start(&**queue).await?;
            let warm_up = self.producers.warm_up(queue).await?;
            consumer.handler.wait_for(warm_up).await;
            timed(async {
                let messages = self.producers.repeat(queue, self.time).await?;
                consumer.finish(warm_up + messages).await?;
                Ok(messages)
            })
            .await
        };
        leaving_no_rows(&**queue, round).await
    }
}

/// Sends one message at a time to an idle consumer. A latency runs from the start of the enqueuing
/// transaction to the start of the handler.
#[derive(Clone, Copy)]
pub struct Latency {
    pub time: Duration,
}

impl Latency {
    /// Lets the consumer record a delivery and become idle.
    const PAUSE: Duration = Duration::from_millis(10);
    const WARM_UP: Self = Self {
        time: Duration::from_millis(100),
    };

    /// In nanoseconds. The producer is a task, as it would be in a service.
    async fn latencies(self, queue: &Arc<impl Queue>, handler: &Arc<Handler>) -> Result<Vec<f64>> {
        let (queue, handler) = (queue.clone(), handler.clone());
        let producer = async move {
            let (began, mut latencies) = (Instant::now(), Vec::new());
            while latencies.is_empty() || began.elapsed() < self.time {
                let (handled, sent) = (handler.count(), Instant::now());
                queue.once().await?;
                handler.wait_for(handled + 1).await;
                latencies.push((handler.last_start() - sent).as_nanos() as f64);
                tokio::time::sleep(Self::PAUSE).await;
            }
            Ok(latencies)
        };
        tokio::spawn(producer).await?
    }

    /// The same consumer first delivers `backlog`.
    async fn after<Q: Queue>(self, backlog: u64, queue: &Arc<Q>) -> Result<Sample> {
        let messages = backlog;
        Fill::Unkeyed { messages }.enqueue(&**queue).await?;
        let consumer = Consumer::start(&**queue).await?;
        consumer.handler.wait_for(backlog).await;
        let warm_up = Self::WARM_UP.latencies(queue, &consumer.handler).await?;
        let mut latencies = Vec::new();
        let sample = timed(async {
            latencies = self.latencies(queue, &consumer.handler).await?;
            Ok(latencies.len() as u64)
        })
        .await?;
        let sent = (warm_up.len() + latencies.len()) as u64;
        consumer.finish(backlog + sent).await?;
        Ok(Sample {
            speed: Speed::MedianLatencyNs(median(latencies)),
            ..sample
        })
    }
}

impl<Q: Queue> Round<Arc<Q>> for Latency {
    async fn run(self, queue: &Arc<Q>) -> Result<Sample> {
        // What a drain left in a shared table is not the subject here.
        queue.scratch().vacuum().await?;
        leaving_no_rows(&**queue, self.after(0, queue)).await
    }
}

/// The latency after many deliveries, whose rows an open transaction keeps from being removed.
#[derive(Clone, Copy)]
pub struct OldSnapshot {
    pub delivered: u64,
    pub latency: Latency,
}

impl<Q: Queue> Round<Arc<Q>> for OldSnapshot {
    async fn run(self, queue: &Arc<Q>) -> Result<Sample> {
        let reader = connect(&queue.scratch().url).await?;
        // The first query takes the snapshot.
        let begin = "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1";
        reader.batch_execute(begin).await?;
        let sample = leaving_no_rows(&**queue, self.latency.after(self.delivered, queue)).await?;
        reader.batch_execute("COMMIT").await?;
        // Otherwise autovacuum would do it during the next candidate's round.
        queue.scratch().vacuum().await?;
        Ok(sample)
    }
}
