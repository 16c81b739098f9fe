//! A relay in a process of its own, for an experiment to kill.

use std::env;
use std::future::pending;
use std::process::Stdio;

use anyhow::{Context, Result};
use task_postgres::{ConnectOptions, Database, Message, Outbox};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use tokio::sync::mpsc;

use super::{Lab, pool};
use crate::database::require_search_path;
use crate::ui::output;

// The address has a password, so it must not be an argument, which other users can read.
const ADDRESS: &str = "CHAPTER31_RELAY_ADDRESS";
const SCHEMA: &str = "CHAPTER31_RELAY_SCHEMA";
const ACKNOWLEDGES_FIRST: &str = "CHAPTER31_RELAY_ACKNOWLEDGES_FIRST";

/// When a relay deletes the message that it is delivering.
#[derive(Clone, Copy, PartialEq)]
pub enum Acknowledge {
    AfterDelivery,
    BeforeDelivery,
}

impl Lab {
    /// Starts a relay process, and sends it SIGKILL once it is at work on a message. Returns that
    /// message's id.
    pub async fn kill_a_relay_mid_delivery(&self, acknowledge: Acknowledge) -> Result<i64> {
        let acknowledges_first = acknowledge == Acknowledge::BeforeDelivery;
        let connections = self.connections()?;
        let mut command = Command::new(env::current_exe()?);
        command
            .arg("relay-process")
            .env(ADDRESS, &connections.secret_address)
            .env(SCHEMA, &connections.schema);
        command.env(ACKNOWLEDGES_FIRST, acknowledges_first.to_string());
        let mut relay = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let mut lines =
            BufReader::new(relay.stdout.take().context("no pipe from the relay")?).lines();
        let id = lines
            .next_line()
            .await?
            .context("the relay process ended early")?;
        relay.kill().await?;
        Ok(id.parse()?)
    }
}

/// The child process. It prints the id of the message that it has taken, and waits to be killed.
/// If the lab dies first, the child's standard input closes, and it exits.
pub fn relay_process() -> Result<()> {
    let setting = |name| env::var(name).context("only the `outbox` experiment starts this command");
    let (schema, acknowledges_first) = (setting(SCHEMA)?, setting(ACKNOWLEDGES_FIRST)?.parse()?);
    let options = ConnectOptions::parse(&setting(ADDRESS)?)?
        .search_path(&schema)
        .application_name(&schema);
    let runtime = tokio::runtime::Runtime::new()?;
    let workers = pool("relay", 1, 0).build()?;
    let _relay = runtime.block_on(async {
        let (begin, mut begun) = mpsc::unbounded_channel();
        let deliver = move |message: Message| {
            let begun = begin.send(message.id);
            async move {
                if acknowledges_first {
                    begun
                } else {
                    pending().await
                }
            }
        };
        let db = Database::builder(options).build()?;
        require_search_path(&db, &schema).await?;
        let outbox = Outbox::open(&db).await?;
        let relay = outbox
            .relay(&workers)
            .topics(["interrupted"])
            .start(deliver)
            .await?;
        let id = begun.recv().await.context("the relay stopped")?;
        relay
            .until(|report| !acknowledges_first || report.delivered > 0)
            .await;
        output::print(&format!("{id}\n"))?;
        anyhow::Ok(relay)
    })?;
    std::io::read_to_string(std::io::stdin())?;
    workers.shutdown_now();
    runtime.shutdown_background();
    Ok(())
}
