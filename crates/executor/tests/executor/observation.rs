use std::sync::{Arc, OnceLock, mpsc};

use bounded_executor::context::CurrentSpan;
use bounded_executor::{Executor, Moment, Outcome, Policy, fallible, named};

use crate::support::*;

#[test]
fn events_give_each_moment_with_its_thread_and_time() {
    let (send, events) = mpsc::channel();
    let observer = move |event: &bounded_executor::Event<'_>| {
        let thread = event.thread().name().unwrap().to_owned();
        _ = send.send((
            event.id,
            event.name.map(str::to_owned),
            event.moment,
            thread,
            event.at,
        ));
    };
    let pool = pool(1, 1, 1).observer(observer).build().unwrap();
    let (held, queued) = (hold(&pool), pool.submit(named("second", || ())).unwrap());
    pool.execute(|| ()).unwrap_err();
    queued.cancel();
    held.release();
    let events: Vec<_> = events.try_iter().collect();
    let seen: Vec<_> = events
        .iter()
        .map(|(id, name, moment, thread, _)| (*id, name.as_deref(), *moment, thread == "test-1"))
        .collect();
    let expected = [
        (1, None, Moment::Submitted, false),
        (1, None, Moment::Started, true),
        (2, Some("second"), Moment::Submitted, false),
        (3, None, Moment::Submitted, false),
        (3, None, Moment::Ended(Outcome::Refused), false),
        (2, Some("second"), Moment::Ended(Outcome::Cancelled), false),
        (1, None, Moment::Ended(Outcome::Succeeded), true),
    ];
    assert_eq!(seen, expected);
    assert!(events.is_sorted_by_key(|event| event.4));
}

#[test]
fn by_default_an_unread_failure_is_logged() {
    let (pool, log) = (pool(1, 1, 1).build().unwrap(), Log::default());
    let task = pool
        .submit(named("mail", fallible(|| Err::<(), _>("no route"))))
        .unwrap();
    finish(&pool);
    tracing::subscriber::with_default(log.subscriber(), || drop(task));
    let log = log.text();
    assert!(
        log.contains("ERROR") && log.contains("mail failed on executor \"test\": no route"),
        "{log}"
    );
}

#[test]
fn an_unread_failure_is_logged_inside_its_span() {
    let (pool, log) = (
        pool(1, 1, 9).decorator(CurrentSpan).build().unwrap(),
        Log::default(),
    );
    let unread = tracing::subscriber::with_default(log.subscriber(), || {
        let _span = tracing::info_span!("request", id = 31).entered();
        pool.execute(fallible(|| Err("detached"))).unwrap();
        pool.execute(|| panic!("boom")).unwrap();
        pool.submit(fallible(|| Err::<(), _>("unread"))).unwrap()
    });
    finish(&pool);
    drop(unread);
    assert_eq!(
        log.text().matches("ERROR request{id=31}").count(),
        3,
        "{}",
        log.text()
    );
}

#[test]
fn an_observer_may_submit_while_its_own_submission_holds_the_last_slot() {
    let own = Arc::new(OnceLock::<Executor>::new());
    let seen = Arc::downgrade(&own);
    let pool = pool(1, 1, 1)
        .policy(Policy::DiscardOldest)
        .observer(move |event| {
            if (event.name, event.moment) == (Some("outer"), Moment::Submitted) {
                seen.upgrade()
                    .unwrap()
                    .get()
                    .unwrap()
                    .execute(|| ())
                    .unwrap();
            }
        });
    let pool = own.get_or_init(|| pool.build().unwrap()).clone();
    let (held, submitter) = (hold(&pool), pool.clone());
    in_time(move || submitter.execute(named("outer", || ())).unwrap());
    held.release();
    assert_eq!(finish(&pool).discarded, 1);
}

#[cfg(feature = "metrics")]
#[test]
fn metrics_agree_with_the_snapshot_and_keep_a_name_as_text() {
    use bounded_executor::{Capacity, Metrics, SettingsError};

    let metrics = Metrics::new();
    let odd = Executor::builder("a\"b\\\nc")
        .queue(Capacity::Unbounded)
        .metrics(&metrics)
        .build()
        .unwrap();
    let measured = pool(1, 1, 1).metrics(&metrics).build().unwrap();
    hold(&measured).release();
    let _held = [hold(&measured), hold(&measured)];
    measured.execute(|| ()).unwrap_err();
    let page = metrics.render();
    for line in [
        r#"executor_submitted_total{executor="test"} 4"#,
        r#"executor_ended_total{executor="test",outcome="refused"} 1"#,
        r#"executor_ended_total{executor="test",outcome="succeeded"} 1"#,
        r#"executor_running{executor="test"} 1.0"#,
        r#"executor_queued{executor="test"} 1.0"#,
        r#"executor_wait_seconds_count{executor="test"} 2"#,
        r#"executor_run_seconds_count{executor="test"} 1"#,
        r#"executor_queue_capacity{executor="a\"b\\\nc"} inf"#,
    ] {
        assert!(
            page.lines().any(|rendered| rendered == line),
            "{line} is not in:\n{page}"
        );
    }
    let namesake = || Executor::builder(odd.name()).metrics(&metrics).build();
    assert!(matches!(namesake(), Err(SettingsError::NameInMetrics(_))));
    odd.shutdown();
    namesake().unwrap();
}
