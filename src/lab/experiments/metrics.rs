use anyhow::Result;
use bounded_executor::{Metrics, Policy};

use crate::lab::harness::{Check, Experiment, Lab, Procedure, hold_many, pool};

pub const EXPERIMENT: Experiment = Experiment {
    name: "metrics",
    claim: "The Prometheus text agrees with what the latches established.",
    why: "Gauges and counters are read from the executor at each scrape, and every submission \
        has exactly one outcome. The histograms are fed when a task starts and when it ends, \
        so a refused task is in neither.",
    spring: "The JDK's pool has counts, but no timings. Its completed count includes failed and \
        cancelled tasks, leaves out caller-run ones, and lags behind the futures. Refusals are not \
        counted.",
    difference: "The counters balance: submissions equal outcomes plus what is queued and running.",
    try_next: "Start `cargo run --bin order-service` in the repository, and read `/metrics`.",
    file: file!(),
    needs_database: false,
    procedure: &Procedure {
        setup: SETUP,
        checks: &[GAUGES, COUNTERS, HISTOGRAMS],
        run: |lab, setup| Box::pin(run(lab, setup)),
    },
};

#[derive(Clone)]
struct Setup {
    threads: usize,
    queue: usize,
    policy: Policy,
}

const SETUP: Setup = Setup {
    threads: 1,
    queue: 1,
    policy: Policy::Abort,
};

async fn run(lab: &Lab, setup: Setup) -> Result<()> {
    let metrics = Metrics::new();
    let pool = pool("io", setup.threads, setup.queue).policy(setup.policy);
    let io = lab.build(pool.metrics(&metrics))?;

    // One task runs, one is queued and one is refused.
    let tasks = hold_many(&io, "task", 3).await?;
    let gauges = [
        r#"executor_running{executor="io"}"#,
        r#"executor_queue_length{executor="io"}"#,
    ];
    lab.check(GAUGES, "1, 1", scrape(&metrics, &gauges));

    for task in tasks {
        task.release().await;
    }
    let counters = [
        r#"executor_submitted_total{executor="io"}"#,
        r#"executor_ended_total{executor="io",outcome="succeeded"}"#,
        r#"executor_ended_total{executor="io",outcome="refused"}"#,
    ];
    lab.check(COUNTERS, "3, 2, 1", scrape(&metrics, &counters));
    let histograms = [
        r#"executor_wait_seconds_count{executor="io"}"#,
        r#"executor_run_seconds_count{executor="io"}"#,
    ];
    lab.check(HISTOGRAMS, "2, 2", scrape(&metrics, &histograms));
    Ok(())
}

/// The values of these series, as a scraper would read them.
fn scrape(metrics: &Metrics, series: &[&str]) -> String {
    let page = metrics.render();
    let values = series.iter().map(|name| {
        let text = page.lines().find_map(|line| line.strip_prefix(name));
        match text.and_then(|text| text.trim().parse::<f64>().ok()) {
            Some(value) => value.to_string(),
            None => "missing".into(),
        }
    });
    Vec::from_iter(values).join(", ")
}

const GAUGES: Check<Setup> = Check {
    label: "gauges show one running and one queued",
    fails_when: "the pool has a second thread",
    control: |setup| setup.threads = 2,
};
const COUNTERS: Check<Setup> = Check {
    label: "counters show each outcome",
    fails_when: "the policy is discard",
    control: |setup| setup.policy = Policy::Discard,
};
const HISTOGRAMS: Check<Setup> = Check {
    label: "histograms count each task that ran",
    fails_when: "the queue has room for the third task, which then runs too",
    control: |setup| setup.queue = 2,
};
