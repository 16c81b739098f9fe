//! Clients that each repeat one operation as fast as they can.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::task::JoinSet;

use super::meter::{Sample, timed};
use super::server::Server;
use super::workload::Round;

const WARM_UP: Duration = Duration::from_millis(50);
const ROUND: Duration = Duration::from_millis(300);

pub trait Operation: Send + Sync + 'static {
    fn once(&self) -> impl Future<Output = Result<()>> + Send;
}

/// So many clients at once.
#[derive(Clone, Copy)]
pub struct Clients(pub usize);

impl Clients {
    /// Returns how many operations were done. Each client does at least one.
    pub async fn repeat(self, operation: &Arc<impl Operation>, time: Duration) -> Result<u64> {
        let began = Instant::now();
        let client = |_| {
            let operation = operation.clone();
            async move {
                let mut done = 0;
                while done == 0 || began.elapsed() < time {
                    operation.once().await?;
                    done += 1;
                }
                anyhow::Ok(done)
            }
        };
        let clients = JoinSet::from_iter((0..self.0).map(client));
        clients.join_all().await.into_iter().sum()
    }

    /// Twice, because the first time may all go on opening connections.
    pub async fn warm_up(self, operation: &Arc<impl Operation>) -> Result<u64> {
        Ok(
            self.repeat(operation, WARM_UP / 2).await?
                + self.repeat(operation, WARM_UP / 2).await?,
        )
    }
}

impl<O: Operation> Round<Arc<O>> for Clients {
    async fn run(self, operation: &Arc<O>) -> Result<Sample> {
        self.warm_up(operation).await?;
        timed(self.repeat(operation, ROUND)).await
    }
}

/// The same with 1 ms added to each flush of the WAL, as on a network disk.
#[derive(Clone, Copy)]
pub struct SlowFlush(pub Clients);

impl<O: Operation> Round<Arc<O>> for SlowFlush {
    async fn run(self, operation: &Arc<O>) -> Result<Sample> {
        set_commit_delay("1000").await?;
        let sample = self.0.run(operation).await;
        set_commit_delay("0").await?;
        sample
    }
}

async fn set_commit_delay(microseconds: &str) -> Result<()> {
    let admin = &Server::get().await?.admin;
    let set = format!("ALTER SYSTEM SET commit_delay = {microseconds}");
    // With no siblings required, every flush is delayed.
    let no_siblings = "ALTER SYSTEM SET commit_siblings = 0";
    for sql in [&set, no_siblings, "SELECT pg_reload_conf()"] {
        admin.batch_execute(sql).await?;
    }
    // The postmaster signals all sessions in one pass, so this one stands for the others.
    let show = "SHOW commit_delay";
    while admin.query_one(show, &[]).await?.get::<_, &str>(0) != microseconds {}
    Ok(())
}
