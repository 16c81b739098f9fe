//! Three relay processes. Each delivers by writing a line to its parent, so the record of what
//! arrived survives both its death and the database's.

use std::collections::HashMap;
use std::io::Write;
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use bounded_executor::Executor;
use task_postgres::{Message, Outbox};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::task::JoinSet;

use crate::{POLL_INTERVAL, Sent, TIMEOUT, connect};

const URL: &str = "CHAOS_DATABASE";

pub struct Relays {
    url: String,
    children: Vec<Child>,
    readers: JoinSet<Result<Vec<Sent>>>,
}

impl Relays {
    pub fn start(url: String) -> Result<Self> {
        let mut relays = Self {
            url,
            children: Vec::new(),
            readers: JoinSet::new(),
        };
        relays.children = vec![relays.spawn()?, relays.spawn()?, relays.spawn()?];
        Ok(relays)
    }

    fn spawn(&mut self) -> Result<Child> {
        let mut command = Command::new(std::env::current_exe()?);
        let mut child = command
            .arg("--relay")
            .env(URL, &self.url)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut lines = BufReader::new(child.stdout.take().context("no pipe")?).lines();
        self.readers.spawn(async move {
            let mut arrivals = Vec::new();
            while let Some(line) = lines.next_line().await? {
                let (number, id) = line.split_once(' ').context("a torn line")?;
                let (number, id) = (number.parse()?, id.parse()?);
                arrivals.push(Sent { number, id });
            }
            Ok(arrivals)
        });
        Ok(child)
    }

    pub async fn kill_and_replace_oldest(&mut self) -> Result<()> {
        self.children.remove(0).kill().await?;
        let replacement = self.spawn()?;
        self.children.push(replacement);
        Ok(())
    }

    /// Returns how often each message arrived.
    pub async fn stop(self) -> Result<HashMap<Sent, u64>> {
        for mut child in self.children {
            // Waiting closes its input.
            ensure!(child.wait().await?.success(), "a relay failed");
        }
        let mut times = HashMap::new();
        for arrivals in self.readers.join_all().await {
            arrivals?
                .into_iter()
                .for_each(|arrival| *times.entry(arrival).or_default() += 1);
        }
        Ok(times)
    }
}

/// The main function of a relay process. It stops when its standard input closes.
pub async fn serve() -> Result<()> {
    let (db, executor) = (
        connect(&std::env::var(URL)?)?,
        Executor::builder("relay").threads(4).queue(200).build()?,
    );
    let deliver = |message: Message| async move {
        let line = format!(
            "{} {}\n",
            String::from_utf8_lossy(&message.payload),
            message.id
        );
        std::io::stdout().write_all(line.as_bytes())
    };
    let began = Instant::now();
    let relay = loop {
        match async {
            Outbox::open(&db)
                .await?
                .relay(&executor)
                .topics(["order"])
                .start(deliver)
                .await
        }
        .await
        {
            Ok(relay) => break relay,
            Err(error) if began.elapsed() > TIMEOUT => return Err(error.into()),
            // The server is in the middle of a crash.
            Err(_) => tokio::time::sleep(POLL_INTERVAL).await,
        }
    };
    tokio::task::spawn_blocking(|| std::io::read_to_string(std::io::stdin())).await??;
    relay.stop(TIMEOUT).await?;
    Ok(())
}
