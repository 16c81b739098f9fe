use anyhow::Result;
use bounded_executor::{Executors, proxy};

use crate::lab::harness::{Claim, Experiment, Lab, fate, thread};

const STAYS: Claim = Claim::new(
    "self invocation stays caller",
    "the call goes through the proxy",
);

pub const EXPERIMENT: Experiment = Experiment {
    name: "self-invocation",
    claim: "The same method, called on `self`, stays on the caller's thread.",
    why: "The macro leaves the type's methods as they are, and writes the proxy beside them. \
        Inside the type, `self` is the target and not the proxy, so the mark has no effect.",
    spring: "`this.thread()` does not pass through the proxy either, so `@Async` is silently \
        ignored.",
    difference: "The two calls have different types, `String` and a handle, so the compiler shows \
        which one you made.",
    try_next: "Run `unproxied-calls` for the two cures.",
    file: file!(),
    needs_database: false,
    checks: &[STAYS],
    run: |lab| Box::pin(run(lab)),
};

struct Worker;

#[proxy]
impl Worker {
    #[submit("orders")]
    fn thread(&self) -> String {
        thread()
    }

    fn call_self(&self) -> String {
        self.thread()
    }
}

async fn run(lab: &Lab) -> Result<()> {
    let worker = WorkerProxy::new(Worker, &Executors::new([lab.build(lab.orders())?])?)?;

    let ran_on = if lab.sabotages(STAYS) {
        fate(worker.thread()).await
    } else {
        worker.call_self()
    };
    lab.check(STAYS, thread(), ran_on);
    Ok(())
}
