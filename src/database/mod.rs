//! Four ways to a PostgreSQL 18, and a schema in it for one run.

mod choice;
#[cfg(feature = "docker")]
mod docker;
mod external;
mod provider;
mod schema;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use task_postgres::ConnectOptions;
use tokio::runtime::Handle;
use tokio::task::block_in_place;
use tokio::time::timeout;
use tokio_postgres::{Client, SimpleQueryMessage};
use uuid::Uuid;

pub use choice::Choice;
use provider::Provider;
use schema::Schema;

const OLDEST_MAJOR: u32 = 18;
const ANSWER_DEADLINE: Duration = Duration::from_secs(3);

/// A database with a schema of this run's own. Dropping it tidies up too, but blocks.
pub struct LabDatabase {
    // The schema goes before its server.
    schema: Schema,
    provider: Provider,
    description: String,
    address: String,
}

/// Provides the chosen database. Dropping the future leaves nothing behind.
///
/// Needs the multi-threaded runtime.
pub async fn open(choice: &Choice) -> Result<LabDatabase> {
    let (provider, address) = Provider::start(choice).await?;
    let options = external::parse(&address)?;
    let name = format!("chapter31_{:016x}", Uuid::new_v4().as_u64_pair().1);
    let options = options.search_path(&name).application_name(&name);
    // A name of its own keeps the witness out of any count of a pool's sessions.
    let witness = options.clone().application_name(format!("{name}_witness"));
    let witness = witness.connect().await;
    let witness = witness.map_err(|error| external::with_remedy(&error, choice))?;

    let version = require_version(&witness, &options).await?;
    let description = format!("{}, {options}, PostgreSQL {version}", choice.kind());
    let schema = Schema::create(name, options, witness, provider.outlives_run()).await?;
    Ok(LabDatabase {
        schema,
        provider,
        description,
        address,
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

    /// A connection outside every pool, from which to ask the server what it sees.
    pub fn witness(&self) -> Arc<Client> {
        Arc::clone(&self.schema.witness)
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

    /// Drops the schema, or removes the whole server if this run started it.
    pub async fn close(mut self) -> Result<()> {
        let dropped = self.schema.remove().await;
        dropped.and(self.provider.stop().await)
    }
}

async fn require_version(witness: &Client, target: &ConnectOptions) -> Result<String> {
    let answer = timeout(ANSWER_DEADLINE, witness.simple_query("SHOW server_version"))
        .await
        .map_err(|_| no_answer(target))?
        .map_err(|error| anyhow!("cannot ask {target} its version: {}", describe(&error)))?;
    let version = answer.iter().find_map(|message| match message {
        SimpleQueryMessage::Row(row) => row.try_get(0).ok()??.split(' ').next(),
        _ => None,
    });
    let version = version.with_context(|| format!("{target} does not tell its version"))?;
    ensure!(
        is_recent(version),
        "{target} is PostgreSQL {version}, and the lab needs {OLDEST_MAJOR} or later\n\
         Name a newer server, or use `--database embedded`, which brings its own."
    );
    Ok(version.to_owned())
}

fn is_recent(version: &str) -> bool {
    let major = version.split(|c: char| !c.is_ascii_digit()).next();
    major.and_then(|major| major.parse().ok()) >= Some(OLDEST_MAJOR)
}

fn no_answer(target: &ConnectOptions) -> anyhow::Error {
    anyhow!(
        "{target} accepted the login, then did not answer for {ANSWER_DEADLINE:?}\n\
         Check the server's health, or use `--database embedded`."
    )
}

/// The driver shows every error from the server as "db error".
fn describe(error: &tokio_postgres::Error) -> String {
    let from_server = error.as_db_error().map(|error| error.message().to_owned());
    from_server.unwrap_or_else(|| error.to_string())
}

/// Runs `step` to its end where awaiting is impossible, or where cancellation would leak.
fn uninterrupted<T>(step: impl Future<Output = T>) -> T {
    block_in_place(|| Handle::current().block_on(step))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_by_their_major_number() {
        for version in ["18.0", "18beta1", "19devel", "100.1"] {
            assert!(is_recent(version), "{version}");
        }
        for version in ["17.18", "9.6.24", "unknown", ""] {
            assert!(!is_recent(version), "{version}");
        }
    }

    #[test]
    fn a_choice_never_shows_its_connection_string() {
        let Ok(choice) = "postgres://me:secret@host/db".parse::<Choice>();
        assert_eq!(format!("{choice:?}"), "external");
    }
}
