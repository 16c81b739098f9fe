//! Proves that a connection finds tables in the run's schema and nowhere else.
//!
//! The lab asks for its schema as it logs in. A connection pooler may drop that request, and
//! `task_outbox` is then the application's own table.

use anyhow::{Result, ensure};
use task_postgres::{ConnectOptions, Database};
use tokio_postgres::Client;

use super::query_value;

/// `reset_val` is what the session began with. A pooler that lends out its own sessions can set the
/// path on them, but a reset of the session would take it away again.
fn query(schema: &str) -> String {
    format!(
        "SELECT (setting = reset_val AND setting = '\"{schema}\"')::text \
         FROM pg_catalog.pg_settings WHERE name = 'search_path'"
    )
}

pub(super) async fn require_on_monitor(
    monitor: &Client,
    target: &ConnectOptions,
    schema: &str,
) -> Result<()> {
    require_true(&query_value(monitor, target, &query(schema)).await?, target)
}

/// Inside a transaction this checks its connection, and otherwise any one of the pool's.
pub async fn require_search_path(db: &Database, schema: &str) -> Result<()> {
    let answer = db.query_one(&query(schema), &[]).await?;
    require_true(answer.get(0), db.connect_options())
}

fn require_true(answer: &str, target: &ConnectOptions) -> Result<()> {
    ensure!(
        answer == "true",
        "{target} did not start the session with the search_path that the lab asked for, \
         so the lab could write to an application's tables\n\
         A connection pooler does this. Name PostgreSQL's own host and port, \
         or use `--database embedded`."
    );
    Ok(())
}
