//! A service method that runs a transaction, called through its proxy.

use std::sync::Arc;

use anyhow::Result;
use bounded_executor::{Builder, Executors, proxy};
use task_postgres::Database;

use super::clients::Operation;
use super::pools::{Pooled, Statement};

struct Service(Arc<Pooled<Database>>);

#[proxy]
impl Service {
    #[submit]
    async fn place(&self) -> Result<()> {
        self.0.once().await
    }
}

pub struct Proxied(ServiceProxy);

impl Proxied {
    pub async fn on(executor: Builder) -> Result<Arc<Self>> {
        let service = Service(Statement::InsertInTransaction.on_ours().await?);
        let executors = Executors::new([executor.build()?])?;
        Ok(Arc::new(Self(ServiceProxy::new(service, &executors)?)))
    }
}

impl Operation for Proxied {
    async fn once(&self) -> Result<()> {
        let outcome = self.0.place().await?.await;
        outcome.map_err(|error| anyhow::anyhow!("{error}"))
    }
}
