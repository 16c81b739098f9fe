//! One trial: its thread, its deadline and its audit.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use bounded_executor::{Executor, Panic};
use futures_util::future::join_all;
use task_postgres::Database;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::lab::{Connections, Notes};
use super::record::{EndState, Trial};
use super::{Check, DEADLINE, Experiment, Lab, latch};
use crate::cli::PoolOptions;
use crate::database::LabDatabase;

pub struct Harness<'a> {
    orders: PoolOptions,
    database: Option<&'a LabDatabase>,
    /// Shared by the experiments until one leaks a lease.
    pool: Option<Database>,
    pools_made: u32,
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
            executors: Vec::new(),
            deadline: DEADLINE,
        }
    }

    /// Starts a new run.
    pub fn forget_executors(&mut self) {
        self.executors.clear();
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
        });
        let ended = self.perform(experiment, &lab).await;
        let Notes { checks, executors } = mem::take(&mut *lab.notes());
        let mut checks = in_declared_order(experiment, checks, ended);
        let (end, audit) = self.audit(experiment, &executors).await;
        checks.extend(audit);
        self.executors.extend(executors);
        let trial = Trial {
            experiment,
            checks,
            end,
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
        let leases = self.pool.as_ref().map_or(0, Database::leases);
        if let Some(leaky) = self.pool.take_if(|_| leases > 0) {
            faults.extend(
                leaky
                    .holders()
                    .iter()
                    .map(|holder| format!("a lease is still held: {holder}")),
            );
            leaky.close();
        }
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
                    Check::compare(claim.label, "the check to be reached", cause)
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
