use anyhow::Result;
use bounded_executor::Metrics;

use crate::lab::harness::{Claim, DEADLINE, Experiment, Lab, hold, pool};

const GAUGES: Claim = Claim::new(
    "gauges show one running and one queued",
    "the first task ends before the scrape",
);
const OUTCOMES: Claim = Claim::new(
    "counters show each outcome",
    "the queue has room for the third task",
);
const HISTOGRAMS: Claim = Claim::new(
    "histograms count each task that ran",
    "the pool reports to other metrics",
);

pub const EXPERIMENT: Experiment = Experiment {
    name: "metrics",
    claim: "The Prometheus text agrees with what the latches established.",
    why: "Gauges and counters are read from the executor at each scrape, and every submission \
        has exactly one outcome. The histograms are fed when a task starts and when it ends, \
        so a refused task is in neither.",
    spring: "Micrometer exports the JDK's approximate counts. Its completed count includes failed \
        and cancelled tasks and leaves out caller-run ones, and refusals are not counted.",
    difference: "The counters balance: submissions equal outcomes plus what is queued and running.",
    try_next: "Start `cargo run --bin order-service` in the repository, and read `/metrics`.",
    file: file!(),
    needs_database: false,
    checks: &[GAUGES, OUTCOMES, HISTOGRAMS],
    run: |lab| Box::pin(run(lab)),
};

/// The values of these series, as a scraper would read them.
fn scrape<const N: usize>(metrics: &Metrics, series: [&str; N]) -> String {
    let page = metrics.render();
    let value = |name| {
        page.lines().find_map(|line| {
            line.strip_prefix(name)?
                .strip_prefix(' ')?
                .parse::<f64>()
                .ok()
        })
    };
    series
        .map(|name| value(name).map_or("missing".into(), |value| value.to_string()))
        .join(", ")
}

async fn run(lab: &Lab) -> Result<()> {
    let metrics = Metrics::new();
    let reports_to = if lab.sabotages(HISTOGRAMS) {
        &Metrics::new()
    } else {
        &metrics
    };
    let io =
        lab.build(pool("io", 1, if lab.sabotages(OUTCOMES) { 2 } else { 1 }).metrics(reports_to))?;

    let (first, second, third) = (
        hold(&io, "first").await?,
        hold(&io, "second").await?,
        hold(&io, "third").await?,
    );
    let gauges = || {
        scrape(
            &metrics,
            [
                r#"executor_running{executor="io"}"#,
                r#"executor_queue_length{executor="io"}"#,
            ],
        )
    };
    let saturated = (!lab.sabotages(GAUGES)).then(gauges);
    first.release().await;
    io.at_rest(DEADLINE).await?;
    lab.check(GAUGES, "1, 1", saturated.unwrap_or_else(gauges));

    second.release().await;
    third.release().await;
    let outcomes = [
        r#"executor_submitted_total{executor="io"}"#,
        r#"executor_ended_total{executor="io",outcome="succeeded"}"#,
        r#"executor_ended_total{executor="io",outcome="refused"}"#,
    ];
    lab.check(OUTCOMES, "3, 2, 1", scrape(&metrics, outcomes));
    let histograms = [
        r#"executor_wait_seconds_count{executor="io"}"#,
        r#"executor_run_seconds_count{executor="io"}"#,
    ];
    lab.check(HISTOGRAMS, "2, 2", scrape(&metrics, histograms));
    Ok(())
}
