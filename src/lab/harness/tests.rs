//! Experiments that misbehave.

use std::time::Duration;

use anyhow::{Result, bail};
use futures_util::future::LocalBoxFuture;
use tokio::sync::SetOnce;

use super::*;
use crate::database::{self, Choice};
use crate::lab::experiments;
use crate::ui::options::PoolOptions;

const FIRST: Claim = Claim::new("first", "none");
const SECOND: Claim = Claim::new("second", "none");

fn experiment(run: fn(&Lab) -> LocalBoxFuture<'_, Result<()>>) -> &'static Experiment {
    let ordinary = experiments::CHAPTER[4];
    Box::leak(Box::new(Experiment {
        name: "odd",
        checks: &[FIRST, SECOND],
        run,
        ..*ordinary
    }))
}

fn failures(trial: &Trial) -> Vec<(&str, &str)> {
    let failed = trial.checks.iter().filter(|check| !check.passed);
    failed
        .map(|check| (check.label.as_str(), check.observed.as_str()))
        .collect()
}

fn both_checks(lab: &Lab) {
    lab.check(FIRST, 1, 1);
    lab.check(SECOND, 2, 2);
}

async fn without_database(
    run: fn(&Lab) -> LocalBoxFuture<'_, Result<()>>,
    deadline: Duration,
) -> Trial {
    let mut harness = Harness::new(PoolOptions::default(), None);
    harness.deadline = deadline;
    let trial = harness.run(experiment(run), None).await.unwrap();
    harness.deadline = DEADLINE;
    assert!(
        harness
            .run(experiments::CHAPTER[0], None)
            .await
            .unwrap()
            .passed()
    );
    trial
}

#[tokio::test(flavor = "multi_thread")]
async fn a_panic_fails_the_checks_that_it_cut_off() {
    let run: fn(&Lab) -> LocalBoxFuture<'_, _> = |lab| {
        lab.check(FIRST, 1, 1);
        panic!("boom")
    };
    let trial = without_database(run, DEADLINE).await;
    assert_eq!(failures(&trial), [("second", "panicked: boom")]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_error_after_the_last_check_is_a_failure() {
    let run: fn(&Lab) -> LocalBoxFuture<'_, _> = |lab| {
        both_checks(lab);
        Box::pin(async { bail!("late") })
    };
    let trial = without_database(run, DEADLINE).await;
    assert_eq!(failures(&trial), [("odd runs to its end", "late")]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_hang_is_cut_off_whether_it_awaits_or_blocks() {
    let awaits: fn(&Lab) -> LocalBoxFuture<'_, _> = |_| Box::pin(std::future::pending());
    let blocks: fn(&Lab) -> LocalBoxFuture<'_, _> = |_| loop {
        std::thread::park();
    };
    for run in [awaits, blocks] {
        let trial = without_database(run, Duration::from_millis(20)).await;
        let hung = "it hung: no check for 20ms";
        assert_eq!(failures(&trial), [("first", hung), ("second", hung)]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stuck_worker_fails_the_audit_by_name() {
    let run: fn(&Lab) -> LocalBoxFuture<'_, _> = |lab| {
        Box::pin(async move {
            let (never, gate) = latch();
            std::mem::forget(never);
            lab.build(lab.orders())?.execute(move || gate.wait())?;
            both_checks(lab);
            Ok(())
        })
    };
    let trial = without_database(run, Duration::from_secs(2)).await;
    let [("odd cleans up", observed)] = failures(&trial)[..] else {
        panic!("{:?}", trial.checks)
    };
    assert!(observed.contains("orders-31-1"), "{observed}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_leaked_lease_fails_its_own_experiment_and_not_the_next() {
    let leak = experiment(|lab| {
        Box::pin(async move {
            let (db, (holding, held)) = (lab.database()?, latch());
            tokio::spawn(async move {
                let hold = async {
                    holding.open();
                    std::future::pending::<Result<()>>().await
                };
                db.transaction(hold).await
            });
            held.opened().await;
            both_checks(lab);
            Ok(())
        })
    });
    let database = database::open(&Choice::Embedded).await.unwrap();
    let mut harness = Harness::new(PoolOptions::default(), Some(&database));
    let trial = harness.run(leak, None).await.unwrap();
    let [("odd cleans up", observed)] = failures(&trial)[..] else {
        panic!("{:?}", trial.checks)
    };
    assert!(
        observed.contains("a lease is still held") && observed.contains(file!()),
        "{observed}"
    );
    assert_eq!(
        failures(&harness.run(experiments::CHAPTER[4], None).await.unwrap()),
        []
    );
    database.close().await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_control_that_breaks_nothing_or_stops_the_experiment_fails() {
    let run: fn(&Lab) -> LocalBoxFuture<'_, _> = |lab| {
        lab.check(FIRST, 1, 1);
        Box::pin(async { bail!("cut off") })
    };
    let trials = Harness::new(PoolOptions::default(), None)
        .run_all(Mode::Controls, &[experiment(run)])
        .await
        .unwrap();
    assert_eq!(
        Vec::from_iter(trials.iter().flat_map(failures)),
        [("first", "1"), ("second", "cut off")]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn an_interrupted_trial_stops_its_pools() {
    static STARTED: SetOnce<()> = SetOnce::const_new();
    static STOPPED: SetOnce<()> = SetOnce::const_new();
    let endless = experiment(|lab| {
        Box::pin(async move {
            let task = async {
                STARTED.set(()).unwrap();
                bounded_executor::stop_signal().await;
                STOPPED.set(()).unwrap();
            };
            Ok(lab.build(lab.orders())?.submit_async(task).await?.await?)
        })
    });
    let mut harness = Harness::new(PoolOptions::default(), None);
    tokio::select! {
        _ = harness.run(endless, None) => panic!("the experiment has no end"),
        _ = STARTED.wait() => {}
    }
    tokio::time::timeout(DEADLINE * 10, STOPPED.wait())
        .await
        .unwrap();
}
