use std::cell::RefCell;

use bounded_executor::context::{CurrentSpan, TaskLocal, ThreadLocal};
use bounded_executor::{Executor, Policy};
use tokio::sync::oneshot;

use crate::support::*;

thread_local!(static USER: RefCell<&'static str> = const { RefCell::new("nobody") });

fn user() -> &'static str {
    USER.with_borrow(|user| *user)
}

#[test]
fn context_is_lost_without_a_decorator() {
    USER.set("ann");
    assert_eq!(
        pool(1, 1, 1)
            .build()
            .unwrap()
            .submit(user)
            .unwrap()
            .join()
            .unwrap(),
        "nobody"
    );
}

#[test]
fn each_task_sees_its_own_submitter_and_the_worker_is_restored() {
    let (send, on_worker) = std::sync::mpsc::channel();
    let pool = pool(1, 1, 2)
        .decorator(ThreadLocal(&USER))
        .on_failure(move |_| _ = send.send(user()))
        .build()
        .unwrap();
    for name in ["ann", "bob"] {
        USER.set(name);
        assert_eq!(pool.submit(user).unwrap().join().unwrap(), name);
    }
    pool.execute(|| panic!("the handler runs after the restore"))
        .unwrap();
    assert_eq!(on_worker.recv().unwrap(), "nobody");
}

#[test]
fn caller_runs_restores_the_callers_context() {
    let pool = pool(1, 1, 0)
        .policy(Policy::CallerRuns)
        .decorator(ThreadLocal(&USER))
        .build()
        .unwrap();
    let _held = hold(&pool);
    USER.set("ann");
    assert_eq!(
        pool.submit(|| USER.replace("changed"))
            .unwrap()
            .join()
            .unwrap(),
        "ann"
    );
    assert_eq!(user(), "ann");
}

#[tokio::test]
async fn a_future_that_shares_its_thread_has_its_context_only_while_polled() {
    let tasks = Executor::builder("test").tokio_tasks(tokio::runtime::Handle::current(), 2);
    let (tasks, (resume, resumed)) = (
        tasks.decorator(ThreadLocal(&USER)).build().unwrap(),
        oneshot::channel(),
    );
    USER.set("ann");
    let body = async {
        let first = USER.replace("ann, promoted");
        resumed.await.unwrap();
        [first, user()]
    };
    let task = tasks.submit_async(body).await.unwrap();
    USER.set("bob");
    tasks.at_rest(DEADLINE).await.unwrap();
    assert_eq!(user(), "bob");
    resume.send(()).unwrap();
    assert_eq!(
        (task.await.unwrap(), user()),
        (["ann", "ann, promoted"], "bob")
    );
}

#[tokio::test]
async fn spans_and_task_locals_follow_closures_and_futures() {
    tokio::task_local!(static REQUEST: u32);
    let _subscriber = tracing::subscriber::set_default(tracing_subscriber::registry());
    let pool = pool(1, 1, 2)
        .decorator(CurrentSpan)
        .decorator(TaskLocal(&REQUEST))
        .build()
        .unwrap();
    let seen = || (tracing::Span::current().id(), REQUEST.try_get().ok());
    let span = tracing::info_span!("request");
    let submit = async {
        [
            pool.submit(seen).unwrap(),
            pool.submit_async(async move { seen() }).await.ok().unwrap(),
        ]
    };
    for task in REQUEST
        .scope(7, tracing::Instrument::instrument(submit, span.clone()))
        .await
    {
        assert_eq!(task.await.unwrap(), (Some(span.id().unwrap()), Some(7)));
    }
    assert_eq!(pool.submit(seen).unwrap().await.unwrap(), (None, None));
}
