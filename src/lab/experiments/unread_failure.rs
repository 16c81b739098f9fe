use std::sync::mpsc;

use anyhow::Result;
use bounded_executor::{fallible, named};

use crate::lab::harness::{Check, DEADLINE, Experiment, Lab, Procedure, hold, pool};

pub const EXPERIMENT: Experiment = Experiment {
    name: "unread-failure",
    claim: "A failure whose handle was dropped unread still reaches the failure handler.",
    why: "The worker and the handle share the result, and whichever lets go last sees that \
        nobody took it. So a failure has exactly one reader.",
    spring: "A future's failure goes only to that future. If nobody reads it, it never reaches the \
        `AsyncUncaughtExceptionHandler`, even when the future is garbage collected.",
    difference: "It is reported, and the default handler logs it.",
    try_next: "Run `failures` for the two ordinary routes.",
    file: file!(),
    needs_database: false,
    procedure: &Procedure {
        setup: SETUP,
        checks: &[DROPPED_BEFORE, DROPPED_AFTER, READ],
        run: |lab, setup| Box::pin(run(lab, setup)),
    },
};

#[derive(Clone)]
struct Setup {
    first: Handle,
    second: Handle,
    third: Handle,
}

const SETUP: Setup = Setup {
    first: Handle::DroppedBefore,
    second: Handle::DroppedAfter,
    third: Handle::Read,
};

/// What the caller does with a handle: drop it before or after the task fails, or read it.
#[derive(Clone, PartialEq)]
enum Handle {
    DroppedBefore,
    DroppedAfter,
    Read,
}

async fn run(lab: &Lab, setup: Setup) -> Result<()> {
    let (report, reports) = mpsc::channel();
    let pool = pool("workers", 1, 3).on_failure(move |failure| _ = report.send(failure.task));
    let workers = lab.build(pool)?;
    let submit = |name| workers.submit(named(name, fallible(|| Err::<(), _>("on purpose"))));

    // Three tasks wait in the queue, so none has failed yet.
    let busy = hold(&workers, "busy").await?;
    let mut tasks = vec![
        (submit("first")?, setup.first),
        (submit("second")?, setup.second),
        (submit("third")?, setup.third),
    ];
    tasks.retain(|(_, handle)| *handle != Handle::DroppedBefore);

    // Now all three run and fail.
    busy.release().await;
    workers.shutdown();
    workers.terminated(DEADLINE).await?;
    for (task, handle) in tasks {
        match handle {
            Handle::Read => _ = task.await,
            _ => drop(task),
        }
    }

    let reports = Vec::from_iter(reports.try_iter().flatten());
    let reported = |name| {
        let count = reports.iter().filter(|task| *task == name).count();
        format!("{count} reported")
    };
    lab.check(DROPPED_BEFORE, "1 reported", reported("first"));
    lab.check(DROPPED_AFTER, "1 reported", reported("second"));
    lab.check(READ, "0 reported", reported("third"));
    Ok(())
}

const DROPPED_BEFORE: Check<Setup> = Check {
    label: "failure is reported when its handle was dropped before",
    fails_when: "the handle is read",
    control: |setup| setup.first = Handle::Read,
};
const DROPPED_AFTER: Check<Setup> = Check {
    label: "failure is reported when its handle is dropped after",
    fails_when: "the handle is read",
    control: |setup| setup.second = Handle::Read,
};
const READ: Check<Setup> = Check {
    label: "failure that was read is not reported again",
    fails_when: "the handle is dropped",
    control: |setup| setup.third = Handle::DroppedAfter,
};
