use std::sync::Arc;
use std::task::{Context, Wake};

use bounded_executor::context::Decorator;
use bounded_executor::{Cancellation, Executor, TaskError};

use crate::support::*;

fn panics_on_drop() -> OnDrop<fn()> {
    OnDrop(|| panic!("destructor"))
}

#[track_caller]
fn assert_survives(pool: &Executor) {
    assert_eq!(
        pool.wait_for_room(DEADLINE)
            .unwrap()
            .submit(thread_name)
            .join()
            .unwrap(),
        "test-1"
    );
    finish(pool);
}

#[test]
fn in_the_body_the_handler_and_an_observer() {
    let pool = pool(1, 1, 1)
        .on_failure(|_| panic!("handler"))
        .observer(|_| panic!("observer"))
        .build()
        .unwrap();
    pool.execute(|| panic!("body")).unwrap();
    assert_survives(&pool);
    assert_eq!(pool.snapshot().failed, 1);
}

#[test]
fn in_the_destructor_of_a_capture_a_value_or_a_payload() {
    let pool = pool(1, 1, 9).on_failure(drop).build().unwrap();
    let (held, captured) = (hold(&pool), panics_on_drop());
    let task = pool
        .submit(move || _ = std::hint::black_box(&captured))
        .unwrap();
    drop(pool.submit(panics_on_drop).unwrap());
    pool.execute(|| std::panic::panic_any(OnDrop(|| std::panic::panic_any(()))))
        .unwrap();
    held.release();
    assert!(
        matches!(task.join(), Err(TaskError::Panicked(panic)) if panic.message() == Some("destructor"))
    );
    assert_survives(&pool);
}

#[test]
fn in_the_destructor_of_a_task_that_never_runs() {
    let pool = pool(1, 1, 9).build().unwrap();
    let _held = hold(&pool);
    let [cancelled, abandoned, behind] = [panics_on_drop(), panics_on_drop(), panics_on_drop()]
        .map(|panics_on_drop| pool.submit(|| drop(panics_on_drop)).unwrap());
    assert_eq!(cancelled.cancel(), Cancellation::Stopped);
    pool.shutdown_now();
    assert!(matches!(cancelled.join(), Err(TaskError::Cancelled)));
    assert!(matches!(
        (abandoned.join(), behind.join()),
        (Err(TaskError::Abandoned), Err(TaskError::Abandoned))
    ));
}

#[test]
fn in_a_waker() {
    struct Broken;
    impl Wake for Broken {
        fn wake(self: Arc<Self>) {
            panic!("waker");
        }
    }

    let pool = pool(1, 1, 9).build().unwrap();
    let (held, mut task) = (hold(&pool), pool.submit(|| 1).unwrap());
    assert!(
        std::pin::Pin::new(&mut task)
            .poll(&mut Context::from_waker(&Arc::new(Broken).into()))
            .is_pending()
    );
    held.release();
    assert_survives(&pool);
    assert_eq!(task.join().unwrap(), 1);
}

/// Goes wrong at one stage, for the first task only.
struct Faulty(std::sync::Mutex<&'static str>);

impl Decorator for Faulty {
    type Context = &'static str;

    fn capture(&self) -> &'static str {
        let stage = std::mem::take(&mut *self.0.lock().unwrap());
        assert_ne!(stage, "capture");
        stage
    }

    fn within(&self, stage: &mut &'static str, body: &mut dyn FnMut()) {
        assert_ne!(*stage, "install");
        if *stage != "forget" {
            body();
        }
        assert_ne!(*stage, "restore");
    }
}

#[test]
fn in_a_decorator_before_the_body_fails_the_task() {
    for stage in ["capture", "install", "forget"] {
        let pool = pool(1, 1, 1)
            .decorator(Faulty(stage.into()))
            .build()
            .unwrap();
        assert!(
            matches!(
                pool.submit(|| 1).unwrap().join(),
                Err(TaskError::Panicked(_))
            ),
            "{stage}"
        );
        assert_survives(&pool);
    }
}

#[test]
fn in_a_decorator_after_the_body_keeps_the_result_and_is_reported() {
    let (pool, failures) = with_failures(pool(1, 1, 1).decorator(Faulty("restore".into())));
    assert_eq!(pool.submit(|| 1).unwrap().join().unwrap(), 1);
    assert!(failures.try_recv().unwrap().to_string().contains("restore"));
    assert_survives(&pool);
}

#[test]
fn in_the_destructor_of_a_hook_that_the_last_worker_drops() {
    let (alive, freed) = std::sync::mpsc::channel::<()>();
    let captured = (panics_on_drop(), alive);
    let pool = pool(1, 1, 1)
        .on_failure(move |_| _ = &captured)
        .build()
        .unwrap();
    let (go, gate) = std::sync::mpsc::channel::<()>();
    pool.execute(move || _ = gate.recv()).unwrap();
    drop((pool, go));
    assert_eq!(
        freed.recv_timeout(DEADLINE),
        Err(std::sync::mpsc::RecvTimeoutError::Disconnected)
    );
}
