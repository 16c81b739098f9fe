use std::sync::{Arc, Mutex, mpsc};

use bounded_executor::{Moment, Outcome, fallible, named};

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
    #[derive(Clone, Default)]
    struct Log(Arc<Mutex<Vec<u8>>>);
    impl std::io::Write for Log {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0.lock().unwrap().write(bytes)
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }

    let (pool, log) = (pool(1, 1, 1).build().unwrap(), Log::default());
    let task = pool
        .submit(named("mail", fallible(|| Err::<(), _>("no route"))))
        .unwrap();
    finish(&pool);
    let writer = log.clone();
    tracing::subscriber::with_default(
        tracing_subscriber::fmt()
            .with_writer(move || writer.clone())
            .finish(),
        || drop(task),
    );
    let log = String::from_utf8(log.0.lock().unwrap().clone()).unwrap();
    assert!(
        log.contains("ERROR") && log.contains("mail failed on executor \"test\": no route"),
        "{log}"
    );
}

#[cfg(feature = "metrics")]
#[test]
fn metrics_agree_with_the_snapshot_and_keep_a_name_as_text() {
    use bounded_executor::{Capacity, Executor, Metrics, SettingsError};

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
