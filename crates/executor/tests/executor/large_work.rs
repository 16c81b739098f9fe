//! Work that takes an eighth of its submitter's stack, which a debug build copies at every move.

use std::hint::black_box;

use bounded_executor::{Builder, Executor, Executors, Policy, fallible, named, proxy};
use tokio::runtime::Handle;

use crate::support::*;

const SIZE: usize = 256 << 10;

async fn large() -> Result<(), String> {
    let buffer = [7u8; SIZE];
    tokio::task::yield_now().await;
    black_box(&buffer);
    Ok(())
}

struct Service;

#[proxy]
impl Service {
    #[submit]
    async fn large(&self) -> Result<(), String> {
        large().await
    }
}

/// Runs `test` on the 2 MiB stack that threads have by default, with each kind of executor.
fn on_each_executor(test: impl AsyncFn(&Executor) + Send + 'static) {
    let kinds = async move {
        let kinds: [(Builder, bool); 3] = [
            (pool(1, 1, 1), false),
            (pool(1, 1, 0).policy(Policy::CallerRuns), true),
            (
                Executor::builder("test").tokio_tasks(Handle::current(), 1),
                false,
            ),
        ];
        for (builder, is_full) in kinds {
            let executor = builder.build().unwrap();
            let held = is_full.then(|| hold(&executor));
            test(&executor).await;
            drop(held);
            executor.shutdown();
            executor.terminated(DEADLINE).await.unwrap();
            assert_eq!(executor.snapshot().succeeded, 1 + u64::from(is_full));
        }
    };
    current_thread_runtime().block_on(Box::pin(kinds));
}

#[test]
fn a_proxied_method() {
    on_each_executor(async |executor| {
        let service =
            ServiceProxy::new(Service, &Executors::new([executor.clone()]).unwrap()).unwrap();
        service.large().await.unwrap().await.unwrap();
    });
}

#[test]
fn a_future() {
    on_each_executor(async |executor| drop(executor.submit_async(large()).await.unwrap()));
    on_each_executor(async |executor| {
        executor
            .execute_async(named("large", fallible(large())))
            .await
            .unwrap()
    });
}

#[test]
fn a_future_in_a_room_or_refused() {
    let pool = pool(1, 1, 0).build().unwrap();
    let room = pool.try_room().unwrap();
    let runtime = current_thread_runtime();
    let refusal = runtime.block_on(pool.submit_async(large())).unwrap_err();
    room.submit_async(refusal.into_work())
        .join()
        .unwrap()
        .unwrap();
}

#[test]
fn a_closure() {
    on_each_executor(async |executor| {
        let buffer = [7u8; SIZE / 2];
        executor
            .execute(named("large", move || assert_eq!(buffer[9], 7)))
            .unwrap();
    });
}
