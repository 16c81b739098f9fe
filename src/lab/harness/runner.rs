//! One trial: its thread, its deadline and its audit.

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
use super::{Check, Claim, DEADLINE, Experiment, Lab, Mode, environment, latch};
use crate::database::{LabDatabase, require_search_path};
use crate::resources;
use crate::ui::options::PoolOptions;
use crate::ui::output;

const REACHED: &str = "the check to be reached";

pub struct Harness<'a> {
    orders: PoolOptions,
    database: Option<&'a LabDatabase>,
    /// Shared by the experiments until one leaks a lease.
    pool: Option<Database>,
    pools_made: u32,
    ignores_pool_options: bool,
    executors: Vec<Executor>,
    pub(super) deadline: Duration,
}

impl<'a> Harness<'a> {
    pub fn new(orders: PoolOptions, database: Option<&'a LabDatabase>) -> Self {
        Self {
            orders,
            database,
            pool: None,
            pools_made: 0,
            ignores_pool_options: orders != PoolOptions::default(),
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
                    for claim in experiment.checks {
                        trials.push(as_control(
                            self.run(experiment, Some(claim.control)).await?,
                            claim,
                        ));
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

    /// Whatever the experiment does is in the trial. An error means that the machine or the database
    /// failed, so that the trial would prove nothing.
    pub async fn run(
        &mut self,
        experiment: &'static Experiment,
        control: Option<&'static str>,
    ) -> Result<Trial> {
        let lab = Arc::new(Lab {
            orders: self.orders,
            connections: if experiment.needs_database {
                self.connections().await?
            } else {
                None
            },
            control,
            earlier_executors: self.executors.clone(),
            notes: Default::default(),
            progress: Default::default(),
            recorder: Default::default(),
        });
        let _stop = StopExecutors(&lab);
        let began = Instant::now();
        let ended = self.perform(experiment, &lab).await;
        let (checks, executors, databases) = {
            let notes = lab.notes();
            self.ignores_pool_options &= !notes.used_pool_options;
            (
                notes.checks.clone(),
                notes.executors.clone(),
                notes.databases.clone(),
            )
        };
        let mut checks = in_declared_order(experiment, checks, ended);
        // Before the audit, which gives back the experiment's threads and connections.
        if control.is_some() || checks.iter().any(|check| !check.passed) {
            let database = self.database.filter(|_| experiment.needs_database);
            environment::require_sound(&checks, database)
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
            if let Err(error) = require_search_path(&pool, database.schema()).await {
                // If the server is gone or full, this says what to do.
                database.require_usable().await?;
                return Err(error);
            }
            self.pool = Some(pool);
        }
        Ok(self.pool.clone().map(|pool| Connections {
            pool,
            witness: database.monitor(),
            schema: database.schema().into(),
            secret_address: database.secret_address().into(),
        }))
    }

    /// Runs the experiment on a thread of its own, which can be left behind if it never returns.
    async fn perform(&self, experiment: &'static Experiment, lab: &Arc<Lab>) -> Result<()> {
        let (give_up, given_up) = latch();
        let (runtime, its_lab) = (Handle::current(), Arc::clone(lab));
        let body = move || {
            runtime.block_on(async {
                tokio::select! {
                    ended = (experiment.run)(&its_lab) => ended,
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
    ) -> (EndState, Option<Check>) {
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
            Check::compare(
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

/// Stops a trial's executors however it ends: by a signal and an error too.
struct StopExecutors<'a>(&'a Lab);

impl Drop for StopExecutors<'_> {
    fn drop(&mut self) {
        self.0.stop_executors();
    }
}

/// A control passes if the claim's check was made and failed. One that was never reached proves nothing.
fn as_control(mut trial: Trial, claim: &Claim) -> Trial {
    let declared = trial.experiment.checks;
    // The harness's own findings stay: a sabotage must clean up too.
    trial.checks.retain(|check| {
        check.label == claim.label || declared.iter().all(|other| other.label != check.label)
    });
    for check in trial
        .checks
        .iter_mut()
        .filter(|check| check.label == claim.label)
    {
        check.passed = !check.passed && check.expected != REACHED;
        check.expected = format!("a failure when {}", claim.control);
    }
    trial
}

/// Gives every declared check a line, reached or not, and an error a line if no check shows it.
fn in_declared_order(
    experiment: &Experiment,
    mut made: Vec<Check>,
    ended: Result<()>,
) -> Vec<Check> {
    let cause = ended.err().map(|error| format!("{error:#}"));
    let mut is_cause_shown = false;
    let mut checks = Vec::new();
    for claim in experiment.checks {
        checks.push(
            match made.iter().position(|check| check.label == claim.label) {
                Some(position) => made.remove(position),
                None => {
                    is_cause_shown = true;
                    let cause = cause.as_deref().unwrap_or("the experiment returned first");
                    Check::compare(claim.label, REACHED, cause)
                }
            },
        );
    }
    checks.extend(
        made.into_iter()
            .map(|extra| Check::compare(extra.label, "one declared check", "an undeclared one")),
    );
    let unshown = cause.filter(|_| !is_cause_shown);
    checks.extend(unshown.map(|cause| {
        Check::compare(
            format!("{} runs to its end", experiment.name),
            "no error",
            cause,
        )
    }));
    checks
}
