use anyhow::Result;
use bounded_executor::{Executor, Executors, proxy};

use crate::lab::harness::{Claim, Experiment, Lab, fate, thread};

const QUALIFIED: Claim = Claim::new(
    "qualified executor",
    "the name `orders` is bound to the other pool",
);

pub const EXPERIMENT: Experiment = Experiment {
    name: "qualified-executor",
    claim: "A call through the proxy runs on the executor that the method names.",
    why: "The proxy looked up `orders` when it was built. Its method wraps the real call in a \
        closure and submits that, so the body reports a thread named `orders-31-…`, although \
        another executor is the default.",
    spring: "`@Async(\"orders\")` makes the interceptor look up the bean `orders` at the first \
        call, and cache it for that method.",
    difference: "The name is resolved when the proxy is built, so a misspelt one fails at start-up \
        and not in a request.",
    try_next: "Run `executor-choice` to see what an unnamed method gets.",
    file: file!(),
    needs_database: false,
    checks: &[QUALIFIED],
    run: |lab| Box::pin(run(lab)),
};

struct Worker;

#[proxy]
impl Worker {
    #[submit("orders")]
    fn thread(&self) -> String {
        thread()
    }
}

async fn run(lab: &Lab) -> Result<()> {
    let other = lab.build(Executor::builder("other"))?;
    let executors = if lab.sabotages(QUALIFIED) {
        Executors::new([other])?.with_alias("orders", "other")?
    } else {
        Executors::new([other, lab.build(lab.orders())?])?
    };
    let worker = WorkerProxy::new(Worker, &executors.with_default("other")?)?;

    lab.check(QUALIFIED, "orders-31-…", fate(worker.thread()).await);
    Ok(())
}
