//! One pool and its tasks. Every result is read from the executor: its handles and its snapshot.

mod call;

use std::collections::BTreeMap;
use std::mem;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bounded_executor::{
    Cancellation, Executor, Outcome, Policy, Reason, Rejected, Snapshot, Task, TaskState, fallible,
    named,
};

use super::caller::Caller;
use super::parse::{PoolSettings, Step};
use super::step_result::{Difference, StepResult, name_list};
use crate::resources;
use crate::timeline::Recorder;
use crate::ui::input::quote;

/// The most threads that a script may start.
const MAX_THREADS: usize = 2000;
/// Longer than any script, so that only `expire` expires a thread.
const KEEP_ALIVE: Duration = Duration::from_secs(365 * 24 * 3600);
/// How long to wait for the pool to come to rest. Only a fault in the executor would reach it.
const DEADLINE: Duration = Duration::from_secs(60);
/// Small, so that many threads fit.
const STACK_SIZE: usize = 256 << 10;
/// A debug build needs far more for a transaction.
const STACK_SIZE_WITH_DATABASE: usize = 2 << 20;

type TaskResult = Result<(), &'static str>;

struct SubmittedTask<'a> {
    name: &'a str,
    task: Task<(), &'static str>,
    /// The task's body blocks until it receives its result from here, or until this is dropped.
    release: Sender<TaskResult>,
}

pub struct Player<'a> {
    pool: Executor,
    caller: Caller,
    /// Gets a message each time that the pool's failure handler is called.
    handled: Receiver<()>,
    /// Each task's position in the order of submission, which is its key in `queued` and `running`.
    positions: BTreeMap<&'a str, usize>,
    queued: BTreeMap<usize, SubmittedTask<'a>>,
    running: BTreeMap<usize, SubmittedTask<'a>>,
    /// What the current step has done so far.
    result: StepResult,
    difference: Option<Difference<'a>>,
}

impl<'a> Player<'a> {
    pub fn new(
        settings: PoolSettings,
        caller: Caller,
        recorder: Option<&Recorder>,
    ) -> Result<Self> {
        let PoolSettings {
            core,
            max,
            queue,
            policy,
            core_timeout,
        } = settings;
        let (handler, handled) = mpsc::channel();
        let builder = Executor::builder("pool")
            .core(core)
            .max(max)
            .queue(queue)
            .policy(policy)
            .core_timeout(core_timeout)
            .keep_alive(KEEP_ALIVE)
            .on_failure(move |_| _ = handler.send(()))
            .stack_size(match caller.db {
                Some(_) => STACK_SIZE_WITH_DATABASE,
                None => STACK_SIZE,
            });
        let pool = match recorder {
            Some(recorder) => recorder.build(builder),
            None => builder.build().map_err(Into::into),
        };
        Ok(Self {
            pool: pool.context("invalid pool")?,
            caller,
            handled,
            positions: BTreeMap::new(),
            queued: BTreeMap::new(),
            running: BTreeMap::new(),
            result: StepResult::default(),
            difference: None,
        })
    }

    /// Takes the step, waits for the pool to come to rest, and says what it did.
    pub fn play(&mut self, step: Step<'a>) -> Result<(StepResult, Option<Difference<'a>>)> {
        let needs_open_pool = matches!(step, Step::Expire | Step::Resize { .. } | Step::Prestart);
        ensure!(
            !(needs_open_pool && self.pool.is_shut_down()),
            "the pool is shut down"
        );
        let threads_before = self.pool.snapshot().threads;
        match step {
            Step::Pool(_) => {}
            Step::Submit(name) => self.submit(name)?,
            Step::Finish(name) => self.finish(name, Ok(()))?,
            Step::Fail(name) => self.finish(name, Err("told to fail"))?,
            Step::Cancel(name) => self.cancel(name)?,
            Step::Expire => {
                self.pool.set_keep_alive(Duration::from_nanos(1))?;
                self.pool.wait_at_rest(DEADLINE)?;
                self.pool.set_keep_alive(KEEP_ALIVE)?;
            }
            Step::Resize { core, max } => {
                let has_cancelled = self.pool.snapshot().queue_len != self.queued.len();
                ensure!(
                    !has_cancelled,
                    "cannot resize while a cancelled task is queued: in the JDK the result is a race"
                );
                within_thread_limit(core.min(self.running.len() + self.queued.len()))?;
                self.pool.resize(core, max).context("invalid resize")?;
            }
            Step::Prestart => {
                within_thread_limit(self.pool.snapshot().core)?;
                self.pool.prestart();
            }
            Step::Shutdown => self.pool.shutdown(),
            Step::ShutdownNow => self.pool.shutdown_now(),
            Step::Call(name, call) => self.call(name, call)?,
            Step::Begin => self.caller.begin()?,
            Step::Write(row) => self.caller.write(row)?,
            Step::Commit => {
                let events: &[_] = if self.caller.commit()? {
                    &["transaction committed"]
                } else {
                    &["commit failed", "transaction rolled back"]
                };
                self.result
                    .events
                    .extend(events.iter().copied().map(String::from));
            }
            Step::Rollback => {
                self.caller.rollback()?;
                self.result.events.push("transaction rolled back".into());
            }
        }
        if step.needs_database() {
            let rows = self.caller.committed_rows()?;
            self.result.fields.push(("rows", rows));
        }
        self.pool.wait_at_rest(DEADLINE)?;
        let Snapshot { threads, core, .. } = self.pool.snapshot();
        within_thread_limit(threads)?;
        // A pool below its core size reports no error when the system cannot start a thread. So if
        // this step should have added one and did not, find out whether the system has run out.
        let may_lack_thread = match step {
            Step::Submit(_) => threads == threads_before && !self.pool.is_shut_down(),
            Step::Call(_, call) => {
                !call.on_self && threads == threads_before && !self.pool.is_shut_down()
            }
            Step::Prestart => true,
            Step::Resize { .. } => !self.queued.is_empty(),
            _ => false,
        };
        if may_lack_thread && threads < core {
            resources::require_threads(1)?;
        }
        self.update_queue();
        Ok((self.report(), self.difference.take()))
    }

    /// Returns the new task's position.
    fn add_name(&mut self, name: &'a str) -> Result<usize> {
        let position = self.positions.len();
        ensure!(
            self.positions.insert(name, position).is_none(),
            "the task name {} is used twice",
            quote(name)
        );
        Ok(position)
    }

    fn submit(&mut self, name: &'a str) -> Result<()> {
        let position = self.add_name(name)?;
        let (caller, (release, released)) = (thread::current().id(), mpsc::channel());
        let body = move || {
            // Under caller-runs this is the player's own thread, and nobody else could release it.
            if thread::current().id() == caller {
                Ok(())
            } else {
                released.recv().unwrap_or(Ok(()))
            }
        };
        match self.pool.submit(named(name.to_owned(), fallible(body))) {
            Ok(task) => {
                _ = self.queued.insert(
                    position,
                    SubmittedTask {
                        name,
                        task,
                        release,
                    },
                )
            }
            Err(rejection) => self.rejected(name, rejection.without_work())?,
        }
        Ok(())
    }

    fn rejected(&mut self, name: &'a str, rejection: Rejected) -> Result<()> {
        if matches!(rejection.reason(), Reason::NoThread(_)) {
            return Err(rejection).context(resources::NO_THREAD);
        }
        if self.pool.is_shut_down() && self.pool.snapshot().policy != Policy::Abort {
            self.difference = Some(Difference::LateSubmission(name));
        }
        self.result.events.push(format!("{name} rejected"));
        Ok(())
    }

    fn position(&self, name: &str) -> Result<usize> {
        self.positions
            .get(name)
            .copied()
            .with_context(|| format!("no task named {} has been submitted", quote(name)))
    }

    fn finish(&mut self, name: &str, result: TaskResult) -> Result<()> {
        let Some(SubmittedTask { task, release, .. }) = self.running.remove(&self.position(name)?)
        else {
            bail!(
                "{} is not running, so it cannot finish or fail",
                quote(name)
            );
        };
        release.send(result)?;
        self.result.events.push(format!(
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
        let submitted = self.running.get(&position).or(self.queued.get(&position));
        match submitted.map(|submitted| submitted.task.cancel()) {
            Some(Cancellation::StillRunning) => {
                self.result.events.push(format!("{name} keeps running"))
            }
            Some(Cancellation::Stopped) => self.leave_queue(position),
            Some(Cancellation::AlreadyEnded) | None => {
                bail!("{} has ended, so it cannot be cancelled", quote(name))
            }
        }
        Ok(())
    }

    /// Finds the tasks that are no longer queued. Only those at the head of the queue and the one
    /// just submitted can have left it, so a step costs the same however long the queue is.
    fn update_queue(&mut self) {
        let moved = |(position, submitted): (&usize, &SubmittedTask<'_>)| {
            (submitted.task.state() != TaskState::Queued).then_some(*position)
        };
        while let Some(position) = self.queued.first_key_value().and_then(moved) {
            self.leave_queue(position);
        }
        if let Some(position) = self.queued.last_key_value().and_then(moved) {
            self.leave_queue(position);
        }
    }

    /// Moves a task from `queued` to `running`, or reports how it ended.
    fn leave_queue(&mut self, position: usize) {
        let Some(submitted) = self.queued.remove(&position) else {
            return;
        };
        if submitted.task.state() == TaskState::Running {
            self.running.insert(position, submitted);
            return;
        }
        let what = match submitted.task.join() {
            Ok(()) => "ran on caller",
            Err(error) => error.outcome().unwrap_or(Outcome::Failed).as_str(),
        };
        self.result
            .events
            .push(format!("{} {what}", submitted.name));
    }

    fn report(&mut self) -> StepResult {
        let mut result = mem::take(&mut self.result);
        let counts = self.pool.snapshot();
        let running = self.running.values().map(|submitted| submitted.name);
        result.fields.extend([
            ("threads", counts.threads.to_string()),
            ("running", name_list(running)),
            ("queued", counts.queue_len.to_string()),
        ]);
        result.terminated = self.pool.is_terminated();
        result
    }
}

impl Drop for Player<'_> {
    fn drop(&mut self) {
        self.pool.shutdown_now();
        self.queued.clear();
        self.running.clear();
        let _ = self.pool.wait_terminated(DEADLINE);
    }
}

fn within_thread_limit(threads: usize) -> Result<()> {
    ensure!(
        threads <= MAX_THREADS,
        "this needs {threads} threads, and a script may start at most {MAX_THREADS}"
    );
    Ok(())
}
