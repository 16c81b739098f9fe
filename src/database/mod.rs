//! Four ways to a PostgreSQL 18, and a schema in it for one run.
//!
//! `choice` is the `--database` option. `provider` starts the chosen server: an embedded one, a
//! `docker` container, or none for an `external` server, which includes compose's. `schema` creates
//! and drops the run's schema, and `search_path` checks that connections stay inside it.

mod choice;
#[cfg(feature = "docker")]
mod container;
#[cfg(feature = "docker")]
mod docker;
mod external;
#[cfg(feature = "docker")]
mod image;
mod provider;
mod schema;
mod search_path;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use futures_util::future::try_join_all;
use task_postgres::{ConnectOptions, Error};
use tokio::runtime::Handle;
use tokio::task::block_in_place;
use tokio::time::timeout;
use tokio_postgres::{Client, SimpleQueryMessage};
use uuid::Uuid;

pub use choice::{Choice, DatabaseOption};
use provider::Provider;
use schema::Schema;
pub use search_path::require_search_path;

const MIN_MAJOR_VERSION: u32 = 18;
const ANSWER_DEADLINE: Duration = Duration::from_secs(3);
/// The most connections that an experiment opens outside the lab's pool, and closes again.
const SPARE_CONNECTIONS: usize = 3;

/// A database with a schema of this run's own. Dropping it tidies up too, but blocks.
pub struct LabDatabase {
    // Fields drop in order, and the schema must be dropped while its server still runs.
    schema: Schema,
    provider: Provider,
    description: String,
    address: String,
    choice: Choice,
}

/// Provides the chosen database. Dropping the future leaves nothing behind.
///
/// Needs the multi-threaded runtime.
pub async fn open(choice: &Choice) -> Result<LabDatabase> {
    let (provider, address) = Provider::start(choice).await?;
    let options = external::parse(&address)?;
    let name = format!("chapter31_{:016x}", Uuid::new_v4().as_u64_pair().1);
    let options = options.search_path(&name).application_name(&name);
    // A name of its own keeps the monitor out of any count of a pool's sessions.
    let monitor = options.clone().application_name(format!("{name}_monitor"));
    let monitor = monitor.connect().await;
    let monitor = monitor.map_err(|error| external::with_remedy(&error, choice))?;

    let version = require_version(&monitor, &options, choice).await?;
    search_path::require_on_monitor(&monitor, &options, &name).await?;
    let description = format!("{}, {options}, PostgreSQL {version}", choice.kind());
    let schema = Schema::create(name, options, monitor, provider.outlives_run()).await?;
    Ok(LabDatabase {
        schema,
        provider,
        description,
        address,
        choice: choice.clone(),
    })
}

impl LabDatabase {
    /// Options for connections that work in this run's schema.
    ///
    /// Their application name is [`Self::schema`]. Keep that as part of any other name: it is how
    /// [`Self::close`] tells this run's sessions from those that it must leave alone.
    pub fn options(&self) -> ConnectOptions {
        self.schema.options.clone()
    }

    /// The monitoring connection. It is outside every pool, and is used to ask the server what it sees.
    pub fn monitor(&self) -> Arc<Client> {
        Arc::clone(&self.schema.monitor)
    }

    /// The name of this run's schema, which needs no quoting.
    pub fn schema(&self) -> &str {
        &self.schema.name
    }

    /// The connection string, password included, for a child process.
    pub fn secret_address(&self) -> &str {
        &self.address
    }

    /// The kind, address and version of the database, without the password.
    pub fn description(&self) -> String {
        self.description.clone()
    }

    /// Fails unless the server answers, still has this run's schema, and has connections to spare.
    pub async fn require_usable(&self) -> Result<()> {
        let Schema {
            name,
            options,
            monitor,
            ..
        } = &self.schema;
        let exists = format!("SELECT (to_regnamespace('{name}') IS NOT NULL)::text");
        let exists = query_value(monitor, options, &exists).await.map_err(|_| {
            anyhow!("the database was lost\nCheck that the server is up, and run again.")
        })?;
        ensure!(
            exists == "true",
            "another session dropped this run's schema, {name}\n\
             Run again, and leave the schema until the run has ended."
        );
        let spare = try_join_all((0..SPARE_CONNECTIONS).map(|_| options.connect())).await;
        spare.map_err(|error| external::with_remedy(&error, &self.choice))?;
        Ok(())
    }

    /// Drops the schema, or removes the whole server if this run started it.
    pub async fn close(mut self) -> Result<()> {
        let dropped = self.schema.remove().await;
        dropped.and(self.provider.stop().await)
    }
}

/// The one value that `query` returns.
async fn query_value(monitor: &Client, target: &ConnectOptions, query: &str) -> Result<String> {
    let answer = timeout(ANSWER_DEADLINE, monitor.simple_query(query))
        .await
        .map_err(|_| no_answer(target))?
        .map_err(|error| anyhow!("cannot ask {target} `{query}`: {}", Error::from(error)))?;
    let value = answer.iter().find_map(|message| match message {
        SimpleQueryMessage::Row(row) => row.try_get(0).ok()?.map(str::to_owned),
        _ => None,
    });
    value.with_context(|| format!("{target} has no answer to `{query}`"))
}

async fn require_version(
    monitor: &Client,
    target: &ConnectOptions,
    choice: &Choice,
) -> Result<String> {
    let answer = query_value(monitor, target, "SHOW server_version").await?;
    let version = answer.split(' ').next().unwrap_or_default();
    let is_recent = format!(
        "SELECT (current_setting('server_version_num')::int / 10000 >= {MIN_MAJOR_VERSION})::text"
    );
    let is_recent = query_value(monitor, target, &is_recent).await? == "true";
    let remedy = match choice {
        Choice::Embedded => {
            "Unset CHAPTER31_POSTGRES and CHAPTER31_POSTGRES_MAJOR, or make them name a newer one."
        }
        _ => "Name a newer server, or use `--database embedded`, which brings its own.",
    };
    ensure!(
        is_recent,
        "{target} is PostgreSQL {version}, and the lab needs {MIN_MAJOR_VERSION} or later\n{remedy}"
    );
    Ok(version.to_owned())
}

fn no_answer(target: &ConnectOptions) -> anyhow::Error {
    anyhow!(
        "{target} accepted the login, then did not answer for {ANSWER_DEADLINE:?}\n\
         Check the server's health, or use `--database embedded`."
    )
}

/// Runs `step` to its end where awaiting is impossible, or where cancellation would leak.
fn block_until_done<T>(step: impl Future<Output = T>) -> T {
    block_in_place(|| Handle::current().block_on(step))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_choice_never_shows_its_connection_string() {
        let Ok(choice) = "postgres://me:secret@host/db".parse::<Choice>();
        assert_eq!(format!("{choice:?}"), "external");
    }
}
