use bounded_executor::{Executor, Policy, Reason, SettingsError, TaskError, TaskState, fallible};

use crate::support::*;

fn full(policy: Policy) -> (Executor, Held, Held) {
    let pool = pool(1, 1, 1).policy(policy).build().unwrap();
    let (running, queued) = (hold(&pool), hold(&pool));
    (pool, running, queued)
}

#[test]
fn caller_runs_ends_the_task_inside_the_submission() {
    let (pool, _running, _queued) = full(Policy::CallerRuns);
    let task = pool.submit(thread_name).unwrap();
    assert_eq!(task.state(), TaskState::Ended);
    assert_eq!(task.join().unwrap(), thread_name());
    let failed = pool.submit(fallible(|| Err::<(), _>("no"))).unwrap();
    assert!(matches!(failed.join(), Err(TaskError::Failed("no"))));
    let counts = rest(&pool);
    assert_eq!(
        (
            counts.ran_on_caller,
            counts.succeeded,
            counts.failed,
            counts.running,
            counts.queued
        ),
        (2, 1, 1, 1, 1)
    );
}

#[test]
fn discard_resolves_the_newcomer() {
    let (pool, _running, queued) = full(Policy::Discard);
    assert!(matches!(
        pool.submit(|| unreachable!()).unwrap().join(),
        Err(TaskError::Discarded)
    ));
    assert_eq!(
        (queued.task.state(), rest(&pool).discarded),
        (TaskState::Queued, 1)
    );
}

#[test]
fn discard_oldest_resolves_the_head_of_the_queue() {
    let (pool, running, oldest) = full(Policy::DiscardOldest);
    let newcomer = pool.submit(|| 3).unwrap();
    assert!(matches!(oldest.task.join(), Err(TaskError::Discarded)));
    running.release();
    assert_eq!(newcomer.join().unwrap(), 3);
    assert_eq!(finish(&pool).discarded, 1);
}

#[test]
fn evicting_a_cancelled_task_keeps_its_first_outcome() {
    let (pool, _running, oldest) = full(Policy::DiscardOldest);
    oldest.task.cancel();
    pool.execute(|| ()).unwrap();
    let counts = rest(&pool);
    assert_eq!(
        (counts.cancelled, counts.discarded, counts.queued),
        (1, 0, 1)
    );
}

#[test]
fn discard_oldest_needs_a_queue() {
    assert_eq!(
        pool(1, 1, 0)
            .policy(Policy::DiscardOldest)
            .build()
            .unwrap_err(),
        SettingsError::NothingToDiscard
    );
}

#[test]
fn every_policy_refuses_while_stopping_and_afterwards() {
    for policy in Policy::ALL {
        let (pool, running, queued) = full(policy);
        pool.shutdown();
        assert_eq!(
            pool.submit(|| unreachable!()).unwrap_err().reason(),
            Reason::ShutDown
        );
        let _ = [running, queued].map(Held::release);
        finish(&pool);
        assert_eq!(
            pool.execute(|| unreachable!()).unwrap_err().reason(),
            Reason::ShutDown
        );
        assert_eq!((pool.snapshot().refused, pool.snapshot().succeeded), (2, 2));
    }
}
