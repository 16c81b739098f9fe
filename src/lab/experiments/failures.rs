use anyhow::{Result, bail};
use bounded_executor::{Executors, TaskError, proxy};
use std::sync::mpsc;

use crate::lab::harness::{Claim, DEADLINE, Experiment, Lab, outcome};

const IN_HANDLE: Claim = Claim::new("Future exposes target failure", "the body succeeds");
const IN_HANDLER: Claim = Claim::new(
    "void handler observes method and cause",
    "another handler is installed",
);

pub const EXPERIMENT: Experiment = Experiment {
    name: "failures",
    claim: "A failure arrives through the handle or, when there is none, at the failure handler.",
    why: "Submission succeeds before the body runs, so no failure of the body can reach the \
        call. With a handle, the error waits there with its own type. A detached method has \
        none, so the worker calls the handler with the method's name and the cause.",
    spring: "`Future.get` throws `ExecutionException` around the cause. A `void` method's \
        exception goes to the `AsyncUncaughtExceptionHandler`.",
    difference: "The error keeps its static type. Arguments reach the handler only if the method opts \
        in, as they may be secret.",
    try_next: "Run `unread-failure` for the failure that Spring reports nowhere.",
    file: file!(),
    needs_database: false,
    checks: &[IN_HANDLE, IN_HANDLER],
    run: |lab| Box::pin(run(lab)),
};

#[derive(Debug, thiserror::Error)]
#[error("order {0} is invalid")]
struct InvalidOrder(u64);

struct Worker;

#[proxy("orders")]
impl Worker {
    #[submit]
    fn future_failure(&self, order: u64) -> Result<&'static str, InvalidOrder> {
        if order == 31 {
            Err(InvalidOrder(order))
        } else {
            Ok("no failure")
        }
    }

    #[submit(detached)]
    fn void_failure(&self) -> Result<()> {
        bail!("void")
    }
}

async fn run(lab: &Lab) -> Result<()> {
    let (handler, handled) = mpsc::channel();
    let mut orders = lab.orders().on_failure(move |failure| {
        let _ = handler.send(format!(
            "{}:{}",
            failure.task.unwrap_or_default(),
            failure.cause
        ));
    });
    if lab.sabotages(IN_HANDLER) {
        orders = orders.on_failure(drop);
    }
    let orders = lab.build(orders)?;
    let worker = WorkerProxy::new(Worker, &Executors::new([orders.clone()])?)?;

    // The submission succeeds. The target's own error type comes later, through the handle.
    let task = worker.future_failure(if lab.sabotages(IN_HANDLE) { 1 } else { 31 })?;
    let observed = match task.await {
        Err(TaskError::Failed(typed @ InvalidOrder(_))) => format!("{typed:?}"),
        other => outcome(other),
    };
    lab.check(IN_HANDLE, "InvalidOrder(31)", observed);

    worker.void_failure()?;
    orders.shutdown();
    orders.terminated(DEADLINE).await?;
    lab.check(
        IN_HANDLER,
        r#"["void_failure:void"]"#,
        format!("{:?}", Vec::from_iter(handled.try_iter())),
    );
    Ok(())
}
