//! Servers that someone else runs, and what to do when one cannot be reached.

use anyhow::{Result, anyhow, bail};
use task_postgres::{ConnectError, ConnectOptions};
use tokio_postgres::error::SqlState;

use super::Choice;

pub(super) const COMPOSE_URL: &str =
    "postgres://spring_lab:spring_lab@127.0.0.1:55432/spring_lab?use_environment=false";

const START_COMPOSE: &str = "\
Start it from a checkout:
  docker compose -f db/compose.yaml up -d --wait
or from anywhere:
  docker run -d --rm --name chapter31-db -p 127.0.0.1:55432:5432 \
-e POSTGRES_USER=spring_lab -e POSTGRES_PASSWORD=spring_lab postgres:18";

pub(super) fn parse(text: &str) -> Result<ConnectOptions> {
    // The value is not quoted back: a stray word may be a password that the shell split off.
    if !text.contains([':', '=']) {
        bail!(
            "--database (or CHAPTER31_DATABASE) takes embedded, docker, compose, \
             or a URL such as postgres://user:password@host:5432/database"
        );
    }
    ConnectOptions::parse(text).map_err(|error| anyhow!("cannot read the database URL: {error}"))
}

pub(super) fn with_remedy(error: &ConnectError, choice: &Choice) -> anyhow::Error {
    use ConnectError::{Authentication, NoSuchDatabase, Refused, TimedOut, Tls};
    let remedy = match (choice, error) {
        _ if error.code() == Some(&SqlState::TOO_MANY_CONNECTIONS) => {
            "The lab needs up to 10 connections. Raise the limit, or use `--database embedded`."
        }
        (Choice::Embedded | Choice::Docker, _) => {
            "The lab started this server itself. Check the machine's load and limits, and try again."
        }
        (Choice::Compose, Authentication { .. } | NoSuchDatabase { .. }) => {
            "Another server seems to have port 55432. Stop it, or give its URL to --database."
        }
        (Choice::Compose, _) => START_COMPOSE,
        (_, Refused { .. }) => {
            "Check the host and port, and that the server is running; or use `--database embedded`."
        }
        (_, TimedOut { .. }) => {
            "Check that PostgreSQL is what listens there, and that no firewall drops the traffic."
        }
        (_, Authentication { .. }) => {
            "Check the user and the password, which comes from the URL, PGPASSWORD or ~/.pgpass."
        }
        (_, NoSuchDatabase { .. }) => "Create that database, or name another in the URL.",
        (_, Tls { .. }) => "Check sslmode and sslrootcert in the URL.",
        _ => "Check the URL and the server, or use `--database embedded`.",
    };
    anyhow!("{error}\n{remedy}")
}
