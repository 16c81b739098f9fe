//! The outbox, with a relay's default settings.

use std::iter::repeat_n;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use bounded_executor::{Builder, Executor};
use task_postgres::{Database, Outbox, Relay, Verdict};
use tokio::sync::OnceCell;
use tokio::time::{sleep, timeout};

use super::{Batch, Handler, PAYLOAD, PRODUCER_CONNECTIONS, Queue, TOPIC};
use crate::database::clients::Operation;
use crate::database::pools::our_pool;
use crate::database::server::Scratch;

pub struct Ours {
    db: Database,
    outbox: Outbox,
    executor: Executor,
    scratch: Scratch,
}

impl Ours {
    /// Delivers on an executor with the default threads and a queue of 1000.
    pub async fn open() -> Result<Arc<Self>> {
        Self::on(Executor::builder("relay").queue(1000)).await
    }

    pub async fn on(executor: Builder) -> Result<Arc<Self>> {
        let scratch = Scratch::create("").await?;
        let db = our_pool(&scratch.url, PRODUCER_CONNECTIONS)?;
        Ok(Arc::new(Self {
            outbox: Outbox::open(&db).await?,
            db,
            executor: executor.build()?,
            scratch,
        }))
    }
}

impl Operation for Ours {
    async fn once(&self) -> Result<()> {
        let enqueue = self.outbox.enqueue(TOPIC, PAYLOAD);
        Ok(self.db.transaction(enqueue).await.map(drop)?)
    }
}

impl Queue for Ours {
    const TABLE: &str = "task_outbox";
    type Consumer = Relay;

    fn scratch(&self) -> &Scratch {
        &self.scratch
    }

    async fn enqueue_all(&self, batches: &[Batch]) -> Result<()> {
        let enqueue = async {
            for batch in batches {
                let payloads = repeat_n(PAYLOAD, batch.messages as usize);
                match batch.key {
                    None => self.outbox.enqueue_all(TOPIC, payloads).await?,
                    Some(key) => {
                        let message = self.outbox.message(TOPIC).ordered_by(key);
                        message.enqueue_all(payloads).await?
                    }
                };
            }
            anyhow::Ok(())
        };
        self.db.transaction(enqueue).await
    }

    async fn start(&self, handler: Arc<Handler>) -> Result<Relay> {
        let relay = self.outbox.relay(&self.executor).topics([TOPIC]);
        let handle = move |_| async move {
            handler.handle();
            anyhow::Ok(())
        };
        Ok(relay.start(handle).await?)
    }

    async fn stop(relay: Relay) -> Result<()> {
        Ok(relay.stop(Duration::MAX).await.map(drop)?)
    }
}

/// Why a million messages are not for the relay to deliver.
#[derive(Clone, Copy)]
pub enum Undeliverable {
    Delayed,
    /// They have one ordering key, whose first message is a dead letter.
    Blocked,
    OtherTopic,
}

/// An outbox that holds a million such messages. It is filled on first use, and clones share it.
#[derive(Clone)]
pub struct Million(Undeliverable, Rc<OnceCell<Arc<Ours>>>);

impl Million {
    const KEY: &str = "blocked";

    pub fn new(reason: Undeliverable) -> Self {
        Self(reason, Rc::default())
    }

    pub async fn open(self) -> Result<Arc<Ours>> {
        self.1.get_or_try_init(|| self.fill()).await.cloned()
    }

    async fn fill(&self) -> Result<Arc<Ours>> {
        let ours = Ours::open().await?;
        let Ours { db, outbox, .. } = &*ours;
        if let Undeliverable::Blocked = self.0 {
            Self::block_key(&ours).await?;
        }
        for _ in 0..10 {
            let message = match self.0 {
                Undeliverable::Delayed => outbox.message(TOPIC).after(Duration::from_hours(24)),
                Undeliverable::Blocked => outbox.message(TOPIC).ordered_by(Self::KEY),
                Undeliverable::OtherTopic => outbox.message("other"),
            };
            let enqueue = message.enqueue_all(repeat_n(PAYLOAD, 100_000));
            db.transaction(enqueue).await?;
        }
        ours.scratch.vacuum().await?;
        // Otherwise these pages would be written out during a round.
        ours.scratch.client.batch_execute("CHECKPOINT").await?;
        Ok(ours)
    }

    async fn block_key(ours: &Ours) -> Result<()> {
        let first = ours.outbox.message(TOPIC).ordered_by(Self::KEY);
        ours.db.transaction(first.enqueue_all([PAYLOAD])).await?;
        let give_up = |_| async { anyhow::Ok(Verdict::GiveUp("to block its key".into())) };
        let relay = ours.outbox.relay(&ours.executor).start(give_up).await?;
        let recorded = async {
            while ours.outbox.dead_letters(0, 1).await?.is_empty() {
                sleep(Duration::from_millis(10)).await;
            }
            anyhow::Ok(())
        };
        let recorded = timeout(Duration::from_mins(1), recorded).await;
        recorded.context("the first message became no dead letter")??;
        Ours::stop(relay).await
    }
}
