//! One `Database` on several runtimes, as in a `static` that many tests use.

use task_postgres::Error;
use tokio::runtime::{Builder, Runtime};

use crate::support::fixture::{ENDLESS, Fixture, drop_when};

fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

#[test]
fn a_runtime_may_shut_down_while_another_is_in_a_transaction() {
    let (first, second) = (runtime(), runtime());
    let f = second.block_on(Fixture::new());
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    first.block_on(f.insert(1)).unwrap();
    let first = std::thread::spawn(move || first.block_on(stopped));
    let body = f.db.transaction(async {
        f.insert(2).await?;
        stop.send(()).unwrap();
        first.join().unwrap().unwrap();
        f.insert(3).await
    });
    second.block_on(body).unwrap();
    second.block_on(f.assert_idle_with_rows(&[1, 2, 3]));
}

#[test]
fn runtimes_that_take_turns_share_one_connection() {
    let runtimes = [runtime(), runtime(), runtime()];
    let f = runtimes[0].block_on(Fixture::new());
    let backends = runtimes
        .each_ref()
        .map(|runtime| runtime.block_on(f.backend()));
    assert_eq!(backends[1], backends[2]);
    assert_eq!(runtimes[0].block_on(f.backend()), backends[1]);
    runtimes[2].block_on(f.db.execute("select", &[])).unwrap();
    // The first connection is closed, though its runtime has not run since.
    runtimes[0].block_on(f.until_sessions("true", 1));
}

#[test]
fn a_dropped_statement_is_stopped_though_its_runtime_ends_or_stands_still() -> Result<(), Error> {
    for is_shut_down in [true, false] {
        let (first, second) = (runtime(), Runtime::new().unwrap());
        let f = second.block_on(Fixture::new());
        first.block_on(drop_when(f.until_sleeping(), f.db.execute(ENDLESS, &[])));
        let _idle = (!is_shut_down).then_some(first);
        second.block_on(f.until_sessions("wait_event = 'PgSleep'", 0));
        second.block_on(f.insert(1))?;
    }
    Ok(())
}
