//! Three relay processes. Their handlers write lines to one pipe, which the parent reads. So the
//! log has one order across processes, and survives both their deaths and the database's.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, PipeWriter, Write};
use std::process::Stdio;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, bail, ensure};
use bounded_executor::Executor;
use serde::{Deserialize, Serialize};
use task_postgres::{Message, Outbox, Verdict};
use tokio::process::{Child, Command};
use tokio::task::{JoinHandle, spawn_blocking};

use crate::plan::TOPICS;
use crate::{POLL_INTERVAL, Sent, TIMEOUT, connect};

const URL: &str = "CHAOS_DATABASE";
/// Each relay's topics. Two relays compete for each topic.
const FILTERS: [Option<&[&str]>; 3] = [Some(&[TOPICS[0]]), Some(&[TOPICS[1], TOPICS[2]]), None];
const RETRY_DELAY: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Step {
    Began,
    Delivered,
    /// The handler failed, or asked for a retry.
    PutOff,
}

#[derive(Serialize, Deserialize)]
pub struct Event {
    pub sent: Sent,
    pub step: Step,
    pub at: SystemTime,
}

pub struct Relays {
    url: String,
    /// Oldest first, each with the index of its filter.
    children: VecDeque<(usize, Child)>,
    pipe: PipeWriter,
    log: JoinHandle<Result<Vec<Event>>>,
}

impl Relays {
    pub fn start(url: String) -> Result<Self> {
        let (reader, pipe) = std::io::pipe()?;
        let lines = BufReader::new(reader).lines();
        let events = lines.map(|line| Ok(serde_json::from_str(&line?)?));
        let mut relays = Self {
            url,
            children: VecDeque::new(),
            pipe,
            log: spawn_blocking(|| events.collect()),
        };
        (0..FILTERS.len()).try_for_each(|filter| relays.spawn(filter))?;
        Ok(relays)
    }

    fn spawn(&mut self, filter: usize) -> Result<()> {
        let child = Command::new(std::env::current_exe()?)
            .arg(format!("--relay={filter}"))
            .env(URL, &self.url)
            .stdin(Stdio::piped())
            .stdout(self.pipe.try_clone()?)
            .spawn()?;
        self.children.push_back((filter, child));
        Ok(())
    }

    pub async fn kill_and_replace_oldest(&mut self) -> Result<()> {
        let Some((filter, mut child)) = self.children.pop_front() else {
            bail!("there is no relay");
        };
        child.kill().await?;
        self.spawn(filter)
    }

    /// Returns what the handlers did, in order.
    pub async fn stop(self) -> Result<Vec<Event>> {
        for (_, mut child) in self.children {
            // Waiting closes its input.
            ensure!(child.wait().await?.success(), "a relay failed");
        }
        drop(self.pipe);
        self.log.await?
    }
}

/// The main function of a relay process. It stops when its standard input closes.
pub async fn serve(filter: usize) -> Result<()> {
    let db = connect(&std::env::var(URL)?)?;
    let executor = Executor::builder("relay").threads(4).queue(200);
    // Handlers fail on purpose, and the log of events counts that.
    let executor = executor.on_failure(|_| {}).build()?;
    let start = async || {
        let mut relay = Outbox::open(&db).await?.relay(&executor);
        if let Some(topics) = FILTERS[filter] {
            relay = relay.topics(topics.iter().copied());
        }
        relay
            .backoff(RETRY_DELAY, 10 * RETRY_DELAY)
            .start(handle)
            .await
    };
    let began = Instant::now();
    let relay = loop {
        match start().await {
            Ok(relay) => break relay,
            Err(error) if began.elapsed() > TIMEOUT => return Err(error.into()),
            // The server is in the middle of a crash.
            Err(_) => tokio::time::sleep(POLL_INTERVAL).await,
        }
    };
    spawn_blocking(|| std::io::read_to_string(std::io::stdin())).await??;
    relay.stop(TIMEOUT).await?;
    Ok(())
}

async fn handle(message: Message) -> Result<Verdict> {
    let sent = Sent {
        number: message.json()?,
        id: message.id,
    };
    log(sent, Step::Began)?;
    // Some calls last long enough for a wrongly started successor to overlap or pass them.
    if fastrand::u8(..10) == 0 {
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    let (step, verdict) = match fastrand::u8(..100) {
        0 => (Step::PutOff, Err(anyhow::anyhow!("a planned failure"))),
        1 => (Step::PutOff, Ok(Verdict::RetryAfter(RETRY_DELAY))),
        _ => (Step::Delivered, Ok(Verdict::Delivered)),
    };
    log(sent, step)?;
    verdict
}

/// A pipe never splits or interleaves one short write.
fn log(sent: Sent, step: Step) -> Result<()> {
    let at = SystemTime::now();
    let line = serde_json::to_string(&Event { sent, step, at })? + "\n";
    Ok(std::io::stdout().write_all(line.as_bytes())?)
}
