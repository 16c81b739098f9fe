use anyhow::Result;
use bounded_executor::{Executor, Executors, Rejected, Task, proxy};

use crate::lab::harness::{
    Check, Experiment, Lab, Procedure, await_outcome, orders_pool, thread_name,
};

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
    procedure: &Procedure {
        setup: SETUP,
        checks: &[QUALIFIED],
        run: |lab, setup| Box::pin(run(lab, setup)),
    },
};

#[derive(Clone)]
struct Setup {
    method: fn(&WorkerProxy) -> Result<Task<String>, Rejected>,
}

const SETUP: Setup = Setup {
    method: WorkerProxy::thread,
};

struct Worker;

#[proxy]
impl Worker {
    #[submit("orders")]
    fn thread(&self) -> String {
        thread_name()
    }

    #[submit]
    fn unqualified(&self) -> String {
        thread_name()
    }
}

async fn run(lab: &Lab, setup: Setup) -> Result<()> {
    let other = lab.build(Executor::builder("other"))?;
    let orders = lab.build(lab.with_options(orders_pool()))?;
    let executors = Executors::new([other, orders])?.with_default("other")?;
    let worker = WorkerProxy::new(Worker, &executors)?;

    let submission = (setup.method)(&worker);
    lab.check(QUALIFIED, "orders-31-…", await_outcome(submission).await);
    Ok(())
}

const QUALIFIED: Check<Setup> = Check {
    label: "qualified executor",
    fails_when: "the method names no executor",
    control: |setup| setup.method = WorkerProxy::unqualified,
};
