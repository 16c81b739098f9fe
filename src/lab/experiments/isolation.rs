use anyhow::Result;

use crate::lab::harness::{Check, Experiment, Lab, Procedure, hold, hold_many, pool};

pub const EXPERIMENT: Experiment = Experiment {
    name: "isolation",
    claim: "A saturated I/O pool does not delay the CPU pool; one shared pool does.",
    why: "A task that waits on a slow peer holds a thread like any other. In a shared pool, \
        unrelated work queues behind it. A pool for each kind of work confines the damage.",
    spring: "The same, with one executor bean for each kind. With two such beans and no default, a \
        bare `@Async` uses neither, and gets a thread per task.",
    difference: "With several executors and no default, a method that names none is an error.",
    try_next: "Run `executor-choice` to see how each method finds its pool.",
    file: file!(),
    needs_database: false,
    procedure: &Procedure {
        setup: SETUP,
        checks: &[ISOLATED, DELAYED],
        run: |lab, setup| Box::pin(run(lab, setup)),
    },
};

#[derive(Clone)]
struct Setup {
    first: Pools,
    second: Pools,
}

const SETUP: Setup = Setup {
    first: Pools::Separate,
    second: Pools::Shared,
};

/// How two threads are divided between I/O work and CPU work.
#[derive(Clone)]
enum Pools {
    Separate,
    Shared,
}

async fn run(lab: &Lab, setup: Setup) -> Result<()> {
    let state = compute_during_downloads(lab, setup.first).await?;
    lab.check(ISOLATED, "running", state);

    let state = compute_during_downloads(lab, setup.second).await?;
    lab.check(DELAYED, "queued", state);
    Ok(())
}

/// Submits two downloads that block and then a computation. Returns the state of the computation.
async fn compute_during_downloads(lab: &Lab, pools: Pools) -> Result<&'static str> {
    let (io, cpu) = match pools {
        Pools::Separate => (lab.build(pool("io", 1, 1))?, lab.build(pool("cpu", 1, 1))?),
        Pools::Shared => {
            let shared = lab.build(pool("shared", 2, 1))?;
            (shared.clone(), shared)
        }
    };
    let downloads = hold_many(&io, "download", 2).await?;
    let compute = hold(&cpu, "compute").await?;
    let state = compute.state();

    for download in downloads {
        download.release().await;
    }
    compute.release().await;
    Ok(state)
}

const ISOLATED: Check<Setup> = Check {
    label: "saturated I/O pool does not delay the CPU pool",
    fails_when: "both kinds of work share a pool",
    control: |setup| setup.first = Pools::Shared,
};
const DELAYED: Check<Setup> = Check {
    label: "one shared pool delays CPU work behind I/O",
    fails_when: "each kind of work has its own pool",
    control: |setup| setup.second = Pools::Separate,
};
