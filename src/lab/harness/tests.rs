//! Experiments that misbehave.

use std::time::Duration;

use anyhow::{Result, bail};
use futures_util::future::LocalBoxFuture;
use tokio::sync::SetOnce;

use super::*;
use crate::database::{self, Choice};
use crate::lab::experiments;
use crate::ui::options::PoolOptions;

type Run = fn(&Lab, u8) -> LocalBoxFuture<'_, Result<()>>;

// The two controls have the same sentence, which must not make them the same control.
const FIRST: Check<u8> = Check {
    label: "first",
    fails_when: "the number changes",
    control: |number| *number = 1,
};
const SECOND: Check<u8> = Check {
    label: "second",
    fails_when: "the number changes",
    control: |number| *number = 2,
};

fn experiment(run: Run) -> &'static Experiment {
    let ordinary = experiments::CHAPTER[4];
    Box::leak(Box::new(Experiment {
        name: "odd",
        procedure: Box::leak(Box::new(Procedure {
            setup: 0,
            checks: &[FIRST, SECOND],
            run,
        })),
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

async fn without_database(run: Run, deadline: Duration) -> Trial {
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
    let run: Run = |lab, _| {
        lab.check(FIRST, 1, 1);
        panic!("boom")
    };
    let trial = without_database(run, DEADLINE).await;
    assert_eq!(failures(&trial), [("second", "panicked: boom")]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_error_after_the_last_check_is_a_failure() {
    let run: Run = |lab, _| {
        both_checks(lab);
        Box::pin(async { bail!("late") })
    };
    let trial = without_database(run, DEADLINE).await;
    assert_eq!(failures(&trial), [("odd runs to its end", "late")]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_hang_is_cut_off_whether_it_awaits_or_blocks() {
    let awaits: Run = |_, _| Box::pin(std::future::pending());
    let blocks: Run = |_, _| loop {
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
    let run: Run = |lab, _| {
        Box::pin(async move {
            let (never, gate) = latch();
            std::mem::forget(never);
            lab.build(orders_pool())?.execute(move || gate.wait())?;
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
    let leak = experiment(|lab, _| {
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
async fn a_control_that_goes_unnoticed_or_stops_the_experiment_fails() {
    let run: Run = |lab, _| {
        lab.check(FIRST, 1, 1);
        Box::pin(async { bail!("cut off") })
    };
    let trials = Harness::new(PoolOptions::default(), None)
        .run_all(Mode::Controls, &[experiment(run)])
        .await
        .unwrap();
    assert_eq!(
        Vec::from_iter(trials.iter().flat_map(failures)),
        [
            ("first", "1"),
            ("odd runs to its end", "cut off"),
            ("second", "cut off")
        ]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn each_control_makes_its_own_change_to_a_fresh_setup() {
    let run: Run = |lab, number| {
        lab.check(FIRST, 0, number);
        lab.check(SECOND, 0, number);
        Box::pin(async { Ok(()) })
    };
    let trials = Harness::new(PoolOptions::default(), None)
        .run_all(Mode::Controls, &[experiment(run)])
        .await
        .unwrap();
    let results = trials.iter().flat_map(|trial| &trial.checks);
    assert_eq!(
        Vec::from_iter(results.map(|check| (&*check.label, check.passed, &*check.observed))),
        [("first", true, "1"), ("second", true, "2")]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn an_interrupted_trial_stops_its_pools() {
    static STARTED: SetOnce<()> = SetOnce::const_new();
    static STOPPED: SetOnce<()> = SetOnce::const_new();
    let endless = experiment(|lab, _| {
        Box::pin(async move {
            let task = async {
                STARTED.set(()).unwrap();
                bounded_executor::stop_signal().await;
                STOPPED.set(()).unwrap();
            };
            Ok(lab.build(orders_pool())?.submit_async(task).await?.await?)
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
