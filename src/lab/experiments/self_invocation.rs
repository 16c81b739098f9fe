use anyhow::Result;
use bounded_executor::{Executors, proxy};

use crate::lab::harness::{
    Check, Experiment, Lab, Procedure, await_outcome, orders_pool, thread_name,
};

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
    procedure: &Procedure {
        setup: SETUP,
        checks: &[STAYS_ON_CALLER],
        run: |lab, setup| Box::pin(run(lab, setup)),
    },
};

#[derive(Clone)]
struct Setup {
    call: Call,
}

const SETUP: Setup = Setup { call: Call::OnSelf };

#[derive(Clone)]
enum Call {
    OnSelf,
    ThroughProxy,
}

struct Worker;

#[proxy]
impl Worker {
    #[submit("orders")]
    fn thread(&self) -> String {
        thread_name()
    }

    fn call_self(&self) -> String {
        self.thread()
    }
}

async fn run(lab: &Lab, setup: Setup) -> Result<()> {
    let orders = lab.build(lab.with_options(orders_pool()))?;
    let worker = WorkerProxy::new(Worker, &Executors::new([orders])?)?;

    let ran_on = match setup.call {
        Call::OnSelf => worker.call_self(),
        Call::ThroughProxy => await_outcome(worker.thread()).await,
    };
    lab.check(STAYS_ON_CALLER, thread_name(), ran_on);
    Ok(())
}

const STAYS_ON_CALLER: Check<Setup> = Check {
    label: "self invocation stays caller",
    fails_when: "the call goes through the proxy",
    control: |setup| setup.call = Call::ThroughProxy,
};
