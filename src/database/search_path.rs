//! Proves that a connection finds tables in the run's schema and nowhere else.
//!
//! The lab asks for its schema as it logs in. A connection pooler may drop that request, and
//! `task_outbox` is then the application's own table.

use anyhow::{Result, ensure};
use task_postgres::{ConnectOptions, Database};
use tokio_postgres::Client;

use super::ask;

/// `reset_val` is what the session began with. A pooler that lends out its own sessions can set the
/// path on them, but a reset of the session would take it away again.
fn query(schema: &str) -> String {
    format!(
        "SELECT (setting = reset_val AND setting = '\"{schema}\"')::text \
         FROM pg_catalog.pg_settings WHERE name = 'search_path'"
    )
}

pub(super) async fn require_on_witness(
    witness: &Client,
    target: &ConnectOptions,
    schema: &str,
) -> Result<()> {
    judge(&ask(witness, target, &query(schema)).await?, target)
}

/// Asks the connection of the task's transaction, or else any one of the pool's.
pub async fn require_search_path(db: &Database, schema: &str) -> Result<()> {
    let answer = db.query_one(&query(schema), &[]).await?;
    judge(answer.get(0), db.connect_options())
}

fn judge(answer: &str, target: &ConnectOptions) -> Result<()> {
    ensure!(
        answer == "true",
        "{target} did not start the session with the search_path that the lab asked for, \
         so the lab could write to an application's tables\n\
         A connection pooler does this. Name PostgreSQL's own host and port, \
         or use `--database embedded`."
    );
    Ok(())
}
