//! One trial: its thread, its deadline and its audit.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use bounded_executor::{Executor, Panic};
use futures_util::future::join_all;
use task_postgres::Database;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::lab::{Connections, Notes};
use super::record::{EndState, Trial};
use super::{Check, Claim, DEADLINE, Experiment, Lab, Mode, latch};
use crate::cli::PoolOptions;
use crate::database::LabDatabase;
use crate::output;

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

    /// Whatever the experiment does is in the trial. An error means that the database is lost.
    pub async fn run(
        &mut self,
        experiment: &'static Experiment,
        control: Option<&'static str>,
    ) -> Result<Trial> {
        let lab = Arc::new(Lab {
            orders: self.orders,
            connections: if experiment.needs_database {
                self.connections()?
            } else {
                None
            },
            control,
            earlier_executors: self.executors.clone(),
            notes: Default::default(),
            progress: Default::default(),
            recorder: Default::default(),
        });
        let began = Instant::now();
        let ended = self.perform(experiment, &lab).await;
        let Notes {
            checks,
            executors,
            databases,
            used_pool_options,
        } = mem::take(&mut *lab.notes());
        let mut checks = in_declared_order(experiment, checks, ended);
        let (end, audit) = self.audit(experiment, &executors, databases).await;
        self.ignores_pool_options &= !used_pool_options;
        checks.extend(audit);
        self.executors.extend(executors);
        let trial = Trial {
            experiment,
            checks,
            end,
            control,
            timeline: lab.recorder.take(),
            elapsed: began.elapsed(),
        };
        if let Some(Connections { witness, .. }) =
            lab.connections.as_ref().filter(|_| !trial.passed())
        {
            let alive = timeout(self.deadline, witness.batch_execute("select 1")).await;
            if !matches!(alive, Ok(Ok(()))) {
                bail!(
                    "the database was lost during `{}`\nCheck that the server is up, and run again.",
                    experiment.name
                );
            }
        }
        Ok(trial)
    }

    fn connections(&mut self) -> Result<Option<Connections>> {
        let Some(database) = self.database else {
            return Ok(None);
        };
        if self.pool.is_none() {
            self.pools_made += 1;
            let name = format!("{}_{}", database.schema(), self.pools_made);
            self.pool = Some(Database::builder(database.options().application_name(name)).build()?);
        }
        Ok(self.pool.clone().map(|pool| Connections {
            pool,
            witness: database.witness(),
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
            .context("cannot start a thread")?;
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
            executor.shutdown_now();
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
