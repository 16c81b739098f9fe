use std::sync::mpsc;

use anyhow::{Result, anyhow};
use bounded_executor::{Executors, TaskError, proxy};

use crate::lab::harness::{Check, DEADLINE, Experiment, Lab, Procedure, orders_pool, outcome};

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
    procedure: &Procedure {
        setup: SETUP,
        checks: &[IN_HANDLE, IN_HANDLER],
        run: |lab, setup| Box::pin(run(lab, setup)),
    },
};

#[derive(Clone)]
struct Setup {
    future_error: OnError,
    void_error: OnError,
}

const SETUP: Setup = Setup {
    future_error: OnError::Propagate,
    void_error: OnError::Propagate,
};

/// What a method does with an error that arises in its body.
#[derive(Clone, Copy)]
enum OnError {
    Propagate,
    Catch,
}

impl OnError {
    fn handle<E>(self, error: E) -> Result<(), E> {
        match self {
            Self::Propagate => Err(error),
            Self::Catch => Ok(()),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("order {0} is invalid")]
struct InvalidOrder(u64);

struct Worker;

#[proxy("orders")]
impl Worker {
    #[submit]
    fn future_failure(&self, on_error: OnError) -> Result<(), InvalidOrder> {
        on_error.handle(InvalidOrder(31))
    }

    #[submit(detached)]
    fn void_failure(&self, on_error: OnError) -> Result<()> {
        on_error.handle(anyhow!("void"))
    }
}

async fn run(lab: &Lab, setup: Setup) -> Result<()> {
    let (report, reports) = mpsc::channel();
    let pool = orders_pool().on_failure(move |failure| {
        let method = failure.task.unwrap_or_default();
        let _ = report.send(format!("{method}:{}", failure.cause));
    });
    let orders = lab.build(lab.with_options(pool))?;
    let worker = WorkerProxy::new(Worker, &Executors::new([orders.clone()])?)?;

    // The submission succeeds. The target's own error type comes later, through the handle.
    let task = worker.future_failure(setup.future_error)?;
    let observed = match task.await {
        Err(TaskError::Failed(error @ InvalidOrder(_))) => format!("{error:?}"),
        other => outcome(other.map(|()| "no failure")),
    };
    lab.check(IN_HANDLE, "InvalidOrder(31)", observed);

    // A detached method has no handle, so its error goes to the handler.
    worker.void_failure(setup.void_error)?;
    orders.shutdown();
    orders.terminated(DEADLINE).await?;
    let reports = Vec::from_iter(reports.try_iter());
    lab.check(
        IN_HANDLER,
        r#"["void_failure:void"]"#,
        format!("{reports:?}"),
    );
    Ok(())
}

const IN_HANDLE: Check<Setup> = Check {
    label: "Future exposes target failure",
    fails_when: "the method catches its own error",
    control: |setup| setup.future_error = OnError::Catch,
};
const IN_HANDLER: Check<Setup> = Check {
    label: "void handler observes method and cause",
    fails_when: "the void method catches its own error",
    control: |setup| setup.void_error = OnError::Catch,
};
