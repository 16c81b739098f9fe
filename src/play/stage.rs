//! One pool and its tasks. Every result is read from the executor: its handles and its snapshot.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bounded_executor::{
    Cancellation, Executor, Reason, Snapshot, Task, TaskError, TaskState, fallible, named,
};

use super::MOST_THREADS;
use super::parse::{PoolSettings, Step};
use crate::resources;
use crate::timeline::Recorder;
use crate::ui::input::quote;

/// Longer than any script, so that only `expire` expires a thread.
const KEEP_ALIVE: Duration = Duration::from_secs(365 * 24 * 3600);
/// Bounds a failure of the executor itself.
const DEADLINE: Duration = Duration::from_secs(60);

type Ending = Result<(), &'static str>;

struct Actor<'a> {
    name: &'a str,
    task: Task<(), &'static str>,
    /// The body waits for this to tell it how to end.
    cue: Sender<Ending>,
}

pub struct Stage<'a> {
    pool: Executor,
    /// Each name's place in the order of submission, which keys the two maps.
    order: BTreeMap<&'a str, usize>,
    waiting: BTreeMap<usize, Actor<'a>>,
    running: BTreeMap<usize, Actor<'a>>,
    events: Vec<String>,
}

impl<'a> Stage<'a> {
    pub fn new(settings: PoolSettings, recorder: Option<&Recorder>) -> Result<Self> {
        let PoolSettings {
            core,
            max,
            queue,
            policy,
            core_timeout,
        } = settings;
        let builder = Executor::builder("pool")
            .core(core)
            .max(max)
            .queue(queue)
            .policy(policy)
            .core_timeout(core_timeout)
            .keep_alive(KEEP_ALIVE)
            .stack_size(256 << 10);
        let pool = match recorder {
            Some(recorder) => recorder.build(builder),
            None => builder.build().map_err(Into::into),
        };
        Ok(Self {
            pool: pool.context("invalid pool")?,
            order: BTreeMap::new(),
            waiting: BTreeMap::new(),
            running: BTreeMap::new(),
            events: Vec::new(),
        })
    }

    /// Takes the step, waits for the pool to come to rest, and says what it did.
    pub fn play(&mut self, step: Step<'a>) -> Result<String> {
        let needs_open_pool = matches!(step, Step::Expire | Step::Resize { .. } | Step::Prestart);
        ensure!(
            !(needs_open_pool && self.pool.is_shut_down()),
            "the pool is shut down"
        );
        let threads_before = self.pool.snapshot().threads;
        match step {
            Step::Pool(_) => {}
            Step::Submit(name) => self.submit(name)?,
            Step::Finish(name) => self.release(name, Ok(()))?,
            Step::Fail(name) => self.release(name, Err("told to fail"))?,
            Step::Cancel(name) => self.cancel(name)?,
            Step::Expire => {
                self.pool.set_keep_alive(Duration::from_nanos(1))?;
                self.pool.wait_at_rest(DEADLINE)?;
                self.pool.set_keep_alive(KEEP_ALIVE)?;
            }
            Step::Resize { core, max } => {
                let has_cancelled = self.pool.snapshot().queue_len != self.waiting.len();
                ensure!(
                    !has_cancelled,
                    "cannot resize while a cancelled task is queued: in the JDK the result is a race"
                );
                within_thread_limit(core.min(self.running.len() + self.waiting.len()))?;
                self.pool.resize(core, max).context("invalid resize")?;
            }
            Step::Prestart => {
                within_thread_limit(self.pool.snapshot().core)?;
                self.pool.prestart();
            }
            Step::Shutdown => self.pool.shutdown(),
            Step::ShutdownNow => self.pool.shutdown_now(),
        }
        self.pool.wait_at_rest(DEADLINE)?;
        let Snapshot { threads, core, .. } = self.pool.snapshot();
        within_thread_limit(threads)?;
        // Below its core size, a pool that is refused a thread goes on without it.
        let may_lack_thread = match step {
            Step::Submit(_) => threads == threads_before && !self.pool.is_shut_down(),
            Step::Prestart => true,
            Step::Resize { .. } => !self.waiting.is_empty(),
            _ => false,
        };
        if may_lack_thread && threads < core {
            resources::require_threads(1)?;
        }
        self.notice_changes();
        Ok(self.report())
    }

    fn submit(&mut self, name: &'a str) -> Result<()> {
        let position = self.order.len();
        ensure!(
            self.order.insert(name, position).is_none(),
            "the task name {} is used twice",
            quote(name)
        );
        let (caller, (cue, cued)) = (thread::current().id(), mpsc::channel());
        let body = move || {
            if thread::current().id() == caller {
                Ok(())
            } else {
                cued.recv().unwrap_or(Ok(()))
            }
        };
        match self.pool.submit(named(name.to_owned(), fallible(body))) {
            Ok(task) => _ = self.waiting.insert(position, Actor { name, task, cue }),
            Err(refusal) if matches!(refusal.reason(), Reason::NoThread(_)) => {
                return Err(refusal).context(resources::NO_THREAD);
            }
            Err(_) => self.events.push(format!("{name} rejected")),
        }
        Ok(())
    }

    fn position(&self, name: &str) -> Result<usize> {
        self.order
            .get(name)
            .copied()
            .with_context(|| format!("no task named {} has been submitted", quote(name)))
    }

    fn release(&mut self, name: &str, ending: Ending) -> Result<()> {
        let Some(Actor { task, cue, .. }) = self.running.remove(&self.position(name)?) else {
            bail!(
                "{} is not running, so it cannot finish or fail",
                quote(name)
            );
        };
        cue.send(ending)?;
        self.events.push(format!(
            "{name} {}",
            if task.join().is_ok() {
                "done"
            } else {
                "failed"
            }
        ));
        Ok(())
    }

    fn cancel(&mut self, name: &str) -> Result<()> {
        let position = self.position(name)?;
        let actor = self.running.get(&position).or(self.waiting.get(&position));
        match actor.map(|actor| actor.task.cancel()) {
            Some(Cancellation::StillRunning) => self.events.push(format!("{name} keeps running")),
            Some(Cancellation::Stopped) => self.notice(position),
            Some(Cancellation::AlreadyEnded) | None => {
                bail!("{} has ended, so it cannot be cancelled", quote(name))
            }
        }
        Ok(())
    }

    /// Only the head of the queue and the newcomer can have moved, so a step need not ask the rest.
    fn notice_changes(&mut self) {
        let moved = |(position, actor): (&usize, &Actor<'_>)| {
            (actor.task.state() != TaskState::Queued).then_some(*position)
        };
        while let Some(position) = self.waiting.first_key_value().and_then(moved) {
            self.notice(position);
        }
        if let Some(position) = self.waiting.last_key_value().and_then(moved) {
            self.notice(position);
        }
    }

    fn notice(&mut self, position: usize) {
        let Some(actor) = self.waiting.remove(&position) else {
            return;
        };
        if actor.task.state() == TaskState::Running {
            self.running.insert(position, actor);
            return;
        }
        let what = match actor.task.join() {
            Ok(()) => "ran on caller",
            Err(TaskError::Cancelled) => "cancelled",
            Err(TaskError::Discarded) => "discarded",
            Err(TaskError::Abandoned) => "abandoned",
            Err(_) => "failed",
        };
        self.events.push(format!("{} {what}", actor.name));
    }

    fn report(&mut self) -> String {
        let mut parts = std::mem::take(&mut self.events);
        let (counts, running) = (
            self.pool.snapshot(),
            Vec::from_iter(self.running.values().map(|actor| actor.name)),
        );
        parts.push(if self.pool.is_terminated() {
            "terminated".into()
        } else {
            let running = if running.is_empty() {
                "-".into()
            } else {
                running.join(",")
            };
            format!(
                "threads={} running={running} queued={}",
                counts.threads, counts.queue_len
            )
        });
        parts.join("; ")
    }
}

impl Drop for Stage<'_> {
    fn drop(&mut self) {
        self.pool.shutdown_now();
        self.waiting.clear();
        self.running.clear();
        let _ = self.pool.wait_terminated(DEADLINE);
    }
}

fn within_thread_limit(threads: usize) -> Result<()> {
    ensure!(
        threads <= MOST_THREADS,
        "this needs {threads} threads, and a script may start at most {MOST_THREADS}"
    );
    Ok(())
}
