//! Runs a trial, which is one run of one experiment, and audits what it leaves behind.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use bounded_executor::{Executor, Panic};
use futures_util::future::join_all;
use task_postgres::Database;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::lab::Connections;
use super::record::{EndState, Trial};
use super::{CheckResult, Control, DEADLINE, Experiment, Lab, Mode, environment, latch, verdict};
use crate::database::{LabDatabase, require_search_path};
use crate::resources;
use crate::ui::options::PoolOptions;
use crate::ui::output;

pub struct Harness<'a> {
    pool_options: PoolOptions,
    database: Option<&'a LabDatabase>,
    /// Shared by the experiments until one leaks a lease.
    pool: Option<Database>,
    pools_made: u32,
    /// Pool options were given, and no experiment has used them yet.
    ignores_pool_options: bool,
    executors: Vec<Executor>,
    pub(super) deadline: Duration,
}

impl<'a> Harness<'a> {
    pub fn new(pool_options: PoolOptions, database: Option<&'a LabDatabase>) -> Self {
        Self {
            pool_options,
            database,
            pool: None,
            pools_made: 0,
            ignores_pool_options: pool_options != PoolOptions::default(),
            executors: Vec::new(),
            deadline: DEADLINE,
        }
    }

    /// One run of the experiments.
    pub async fn run_all(
        &mut self,
        mode: Mode,
        experiments: &[&'static Experiment],
    ) -> Result<Vec<Trial>> {
        self.executors.clear();
        let mut trials = Vec::new();
        for experiment in experiments {
            match mode {
                Mode::Checks => trials.push(self.run(experiment, None).await?),
                Mode::Controls => {
                    for control in experiment.procedure.controls() {
                        trials.push(self.run(experiment, Some(control)).await?);
                    }
                }
            }
        }
        if mem::take(&mut self.ignores_pool_options) {
            output::note(
                "note: the pool options changed nothing, as none of these experiments has an `orders` pool",
            );
        }
        Ok(trials)
    }

    /// An experiment's own error, panic or hang becomes a failed check. This returns an error only if
    /// the machine or the database failed, since the trial would then prove nothing.
    pub async fn run(
        &mut self,
        experiment: &'static Experiment,
        control: Option<Control>,
    ) -> Result<Trial> {
        let lab = Arc::new(Lab {
            pool_options: self.pool_options,
            connections: if experiment.needs_database {
                self.connections().await?
            } else {
                None
            },
            earlier_executors: self.executors.clone(),
            state: Default::default(),
            progress: Default::default(),
            recorder: Default::default(),
        });
        let _stop = StopExecutors(&lab);
        let began = Instant::now();
        let ended = self.run_on_own_thread(experiment, control, &lab).await;
        lab.state().latches.clear();
        let (checks, executors, databases) = {
            let state = lab.state();
            self.ignores_pool_options &= !state.used_pool_options;
            (
                state.checks.clone(),
                state.executors.clone(),
                state.databases.clone(),
            )
        };
        let has_pool_options =
            lab.state().used_pool_options && self.pool_options != PoolOptions::default();
        let mut checks = verdict::results(experiment, control, checks, ended);
        // Look for a shortage now. The audit frees threads and connections, which would hide one.
        if control.is_some() || checks.iter().any(|check| !check.passed) {
            let database = self.database.filter(|_| experiment.needs_database);
            environment::require_healthy(&checks, database)
                .await
                .with_context(|| format!("cannot judge `{}`", experiment.name))?;
        }
        let (end, audit) = self.audit(experiment, &executors, databases).await;
        checks.extend(audit);
        self.executors.extend(executors);
        Ok(Trial {
            experiment,
            checks,
            end,
            control,
            has_pool_options,
            timeline: lab.recorder.take(),
            elapsed: began.elapsed(),
        })
    }

    async fn connections(&mut self) -> Result<Option<Connections>> {
        let Some(database) = self.database else {
            return Ok(None);
        };
        if self.pool.is_none() {
            self.pools_made += 1;
            let name = format!("{}_{}", database.schema(), self.pools_made);
            let pool = Database::builder(database.options().application_name(name)).build()?;
            // The chapter's checks use two connections, and opening both at once is quicker.
            let check = || require_search_path(&pool, database.schema());
            if let Err(error) = tokio::try_join!(check(), check()) {
                // If the server is gone or full, this says what to do.
                database.require_usable().await?;
                return Err(error);
            }
            self.pool = Some(pool);
        }
        Ok(self.pool.clone().map(|pool| Connections {
            pool,
            monitor: database.monitor(),
            schema: database.schema().into(),
            secret_address: database.secret_address().into(),
        }))
    }

    /// Runs the experiment on a thread of its own, which can be left behind if it never returns.
    async fn run_on_own_thread(
        &self,
        experiment: &'static Experiment,
        control: Option<Control>,
        lab: &Arc<Lab>,
    ) -> Result<()> {
        let (give_up, given_up) = latch();
        let (runtime, thread_lab) = (Handle::current(), Arc::clone(lab));
        let body = move || {
            runtime.block_on(async {
                tokio::select! {
                    ended = experiment.procedure.run(&thread_lab, control) => ended,
                    // Dropping the experiment opens its latches.
                    () = given_up.opened() => Ok(()),
                }
            })
        };
        let (report, mut reported) = oneshot::channel();
        let caller = std::thread::Builder::new().name("caller".into());
        caller
            .spawn(move || report.send(catch_unwind(AssertUnwindSafe(body))))
            .context(resources::NO_THREAD)?;
        loop {
            tokio::select! {
                ended = &mut reported => return ended?.unwrap_or_else(|payload| Err(Panic::from(payload).into())),
                progress = timeout(self.deadline, lab.progress.notified()) => if progress.is_err() {
                    give_up.open();
                    return Err(anyhow!("it hung: no check for {:?}", self.deadline));
                },
            }
        }
    }

    /// Closes what the experiment made. Returns a failed check if anything is left or uncounted.
    async fn audit(
        &mut self,
        experiment: &Experiment,
        executors: &[Executor],
        mut databases: Vec<Database>,
    ) -> (EndState, Option<CheckResult>) {
        executors.iter().for_each(Executor::shutdown);
        let waits = join_all(
            executors
                .iter()
                .map(|executor| executor.terminated(self.deadline)),
        )
        .await;
        let mut faults: Vec<_> = waits
            .into_iter()
            .filter_map(Result::err)
            .map(|left| left.to_string())
            .collect();
        let terminated = executors.len() - faults.len();
        for executor in executors {
            let counters = executor.snapshot();
            if !counters.balances() {
                faults.push(format!(
                    "executor {:?} does not balance: {counters:?}",
                    executor.name()
                ));
            }
        }
        databases.extend(self.pool.take_if(|shared| shared.leases() > 0));
        let holders: Vec<_> = databases.iter().flat_map(Database::holders).collect();
        faults.extend(
            holders
                .iter()
                .map(|holder| format!("a lease is still held: {holder}")),
        );
        databases.iter().for_each(Database::close);
        let leases = holders.len();
        let expected = "terminated executors, balanced counters and no lease";
        let failure = (!faults.is_empty()).then(|| {
            CheckResult::compare(
                format!("{} cleans up", experiment.name),
                expected,
                faults.join("; "),
            )
        });
        (
            EndState {
                executors: executors.len(),
                terminated,
                leases,
            },
            failure,
        )
    }
}

/// Stops a trial's executors when it ends, even if a signal or an error ends it early.
struct StopExecutors<'a>(&'a Lab);

impl Drop for StopExecutors<'_> {
    fn drop(&mut self) {
        self.0.stop_executors();
    }
}
