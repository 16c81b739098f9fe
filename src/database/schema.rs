//! The run's schema, which is the only thing that a run creates in a database.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use task_postgres::{ConnectOptions, Error};
use tokio::time::timeout;
use tokio_postgres::Client;

use super::{ANSWER_DEADLINE, block_until_done, no_answer};

/// If `DROP SCHEMA` takes longer than this, assume that a session of this run holds a lock.
const FIRST_DROP_DEADLINE: Duration = Duration::from_millis(500);
const DROP_DEADLINE: Duration = Duration::from_secs(4);

pub(super) struct Schema {
    pub(super) name: String,
    pub(super) options: ConnectOptions,
    pub(super) monitor: Arc<Client>,
    needs_dropping: bool,
}

impl Schema {
    pub(super) async fn create(
        name: String,
        options: ConnectOptions,
        monitor: Client,
        server_outlives_run: bool,
    ) -> Result<Self> {
        // Make the value that drops the schema before creating it. If this future is cancelled,
        // the statement still executes on the server.
        let mut schema = Self {
            name,
            options,
            monitor: Arc::new(monitor),
            needs_dropping: server_outlives_run,
        };
        let create = format!("CREATE SCHEMA {}", schema.name);
        let created = timeout(ANSWER_DEADLINE, schema.monitor.batch_execute(&create)).await;
        if let Err(error) = created.map_err(|_| no_answer(&schema.options))? {
            let certainly_failed = error.as_db_error().is_some();
            schema.needs_dropping &= !certainly_failed;
            bail!(
                "cannot create this run's schema in {}: {}\n\
                 The lab needs a writable server, and `GRANT CREATE ON DATABASE` for its role.",
                schema.options,
                Error::from(error)
            );
        }
        Ok(schema)
    }

    pub(super) async fn remove(&mut self) -> Result<()> {
        if !mem::take(&mut self.needs_dropping) {
            return Ok(());
        }
        let statement = format!("DROP SCHEMA IF EXISTS {} CASCADE", self.name);
        // The transaction block commits the drop even if the monitor was left inside another.
        let committed = format!("BEGIN; {statement}; COMMIT");
        if let Ok(Ok(())) =
            timeout(FIRST_DROP_DEADLINE, self.monitor.batch_execute(&committed)).await
        {
            return Ok(());
        }
        timeout(DROP_DEADLINE, self.end_sessions_and_execute(&statement))
            .await
            .unwrap_or_else(|_| bail!("the server is silent, or another session holds a lock"))
            .map_err(|cause| {
                anyhow!(
                    "cannot drop this run's schema in {}: {cause}\nRemove it with: {statement};",
                    self.options
                )
            })
    }

    /// Ends this run's other sessions to release their locks, then executes `statement`.
    async fn end_sessions_and_execute(&self, statement: &str) -> Result<()> {
        let end_sessions = format!(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity \
             WHERE strpos(application_name, '{}') > 0 \
               AND usename = session_user AND pid <> pg_backend_pid(); \
             SET lock_timeout = {}",
            self.name,
            DROP_DEADLINE.as_millis()
        );
        let client = self.options.connect().await?;
        for sql in [&end_sessions, statement] {
            let outcome = client.batch_execute(sql).await;
            outcome.map_err(Error::from)?;
        }
        Ok(())
    }
}

impl Drop for Schema {
    fn drop(&mut self) {
        if self.needs_dropping
            && let Err(error) = block_until_done(self.remove())
        {
            tracing::error!("{error}");
        }
    }
}
