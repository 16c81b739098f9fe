//! `load`. Nothing here depends on the machine's speed: work that must not end takes an hour.

mod incidents;
mod projects;
mod size;
mod sweeps;

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use scraper::{Html, Selector};
use serde_json::{Value, json};

use crate::lab::{Ran, chapter31, command};

fn load(line: &str, more: &[&str]) -> Ran {
    let words = Vec::from_iter(line.split(' '));
    chapter31(&[&["load"], words.as_slice(), more].concat())
}

fn count(run: &Value, field: &str) -> u64 {
    run[field]
        .as_u64()
        .unwrap_or_else(|| panic!("no {field} in {run}"))
}

/// The report's runs, in each of which every task must have exactly one outcome.
fn checked_runs(report: &str) -> Vec<Value> {
    let report: Value = serde_json::from_str(report).unwrap();
    let runs = report["runs"].as_array().unwrap();
    for run in runs {
        let outcomes = ["rejected", "discarded", "completed", "failed", "abandoned"];
        let sum: u64 = outcomes.iter().map(|outcome| count(run, outcome)).sum();
        assert_eq!(count(run, "offered"), sum, "{run}");
    }
    runs.clone()
}

fn runs(line: &str) -> Vec<Value> {
    checked_runs(&load(line, &["--format", "json"]).exits(0).stdout)
}

fn run(line: &str) -> Value {
    runs(line).remove(0)
}

fn has_note(run: &Value, text: &str) -> bool {
    run["notes"].to_string().contains(text)
}

fn select(page: &std::path::Path, selector: &str) -> usize {
    let page = Html::parse_document(&std::fs::read_to_string(page).unwrap());
    page.select(&Selector::parse(selector).unwrap()).count()
}

#[test]
fn the_seed_and_the_rate_alone_decide_the_arrivals() {
    let offered = |more| {
        let runs = runs(&format!("--rate 2000,8000 --for 50ms --drain 1h {more}"));
        Vec::from_iter(runs.iter().map(|run| count(run, "offered")))
    };
    let first = offered("--work sleep:0");
    assert!(
        (70..130).contains(&first[0]) && (340..460).contains(&first[1]),
        "{first:?}"
    );
    assert_eq!(
        first,
        offered("--work cpu:100us --core 3 --policy caller-runs")
    );
    assert_ne!(first, offered("--work sleep:0 --seed 7"));
}

#[test]
fn a_stuck_pool_takes_its_threads_and_its_queue_and_no_more() {
    for (policy, overflow) in [
        ("abort", "rejected"),
        ("discard", "discarded"),
        ("discard-oldest", "discarded"),
    ] {
        let run = run(&format!(
            "--core 2 --max 3 --queue 5 --policy {policy} --rate 5000 --for 20ms --work sleep:1h --drain 1s"
        ));
        let counts = ["peak_threads", "peak_queued", "abandoned", "completed"]
            .map(|field| count(&run, field));
        assert_eq!(counts, [3, 5, 8, 0], "{run}");
        assert_eq!(count(&run, overflow), count(&run, "offered") - 8);
        assert_eq!(run["run_p50_us"], Value::Null);
    }
}

#[test]
fn the_peak_of_the_queue_is_the_executors_own_count() {
    let stuck = "--rate 5000 --for 20ms --work sleep:1h --drain 1s";
    for (max, queue) in [(2, 1), (2, 0), (1, 3)] {
        let run = run(&format!("--core 0 --max {max} --queue {queue} {stuck}"));
        assert_eq!(
            [count(&run, "peak_threads"), count(&run, "peak_queued")],
            [max, queue],
            "{run}"
        );
    }
}

#[test]
fn abandoned_tasks_keep_their_waits_in_the_percentiles() {
    let run = run("--core 2 --queue unbounded --rate 5000 --for 20ms --work cpu:1h --drain 1s");
    assert_eq!(count(&run, "peak_queued"), count(&run, "offered") - 2);
    assert!(count(&run, "wait_p50_us") >= 1_000_000, "{run}");
    assert!(
        run["waits_censored"] == true && has_note(&run, "lower bounds"),
        "{run}"
    );
}

#[test]
fn a_backlog_drains_and_its_waits_count_from_the_schedule() {
    let run = run("--queue unbounded --rate 10000 --for 10ms --work cpu:2ms --drain 1h");
    let offered = count(&run, "offered");
    assert_eq!(count(&run, "completed"), offered);
    assert!(count(&run, "run_p50_us") >= 2000, "{run}");
    assert!(
        count(&run, "wait_max_us") >= (offered - 1) * 2000 - 10_000,
        "{run}"
    );
    assert_eq!(
        (&run["ending"], &run["waits_censored"]),
        (&json!("finished"), &json!(false))
    );
}

#[test]
fn a_pool_without_bounds_stops_at_a_cap() {
    let flood = "--rate 10000000 --for 1h --work sleep:1h --drain 0";
    let tasks = run(&format!("--queue unbounded {flood}"));
    assert!(
        tasks["ending"] == "task-cap" && has_note(&tasks, "cap of 1000000 tasks"),
        "{tasks}"
    );
    assert_eq!(count(&tasks, "peak_queued"), 1_000_000);
    let threads = run(&format!("--max 2147483647 --queue 10 {flood}"));
    assert!(
        threads["ending"] == "thread-cap" && has_note(&threads, "cap of 1000 threads"),
        "{threads}"
    );
    assert_eq!(
        [count(&threads, "peak_threads"), count(&threads, "offered")],
        [1000, 1010]
    );
}

#[test]
fn database_work_waits_for_a_connection() {
    let run = run(
        "--core 4 --queue 0 --policy caller-runs --connections 1 --rate 2000 --for 10ms --work db:10ms --drain 1h",
    );
    assert_eq!(count(&run, "completed"), count(&run, "offered"));
    assert!(count(&run, "run_p50_us") >= 10_000, "{run}");
    assert!(count(&run, "connection_wait_p50_us") > 0, "{run}");
    load("--work db:0 --connections 1000", &[])
        .exits(2)
        .says("cannot open --connections 1000");
}

#[test]
fn other_work_opens_no_database() {
    let ran = load("--for 1ms --database host=/no/such/directory", &[]).exits(0);
    assert!(!ran.stderr.contains("database"), "{}", ran.stderr);
}

#[test]
fn a_signal_prints_the_finished_rates_and_the_partial_one() {
    for (signal, code) in [(Signal::SIGINT, 130), (Signal::SIGTERM, 143)] {
        let directory = tempfile::tempdir().unwrap();
        let page = directory.path().join("page.html");
        // With this seed, nothing arrives at the first rate.
        let line =
            "load --rate 0.001,5000,7 --for 20ms --work sleep:1h --drain 1h --format json --html";
        let mut child = command(&Vec::from_iter(line.split(' ')))
            .arg(&page)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stderr = BufReader::new(child.stderr.take().unwrap()).lines();
        assert!(stderr.any(|line| line.unwrap().starts_with("offering 5000")));
        kill(Pid::from_raw(child.id() as i32), signal).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(code));
        let runs = checked_runs(str::from_utf8(&output.stdout).unwrap());
        let endings = Vec::from_iter(runs.iter().map(|run| &run["ending"]));
        assert_eq!(endings, ["finished", "interrupted"]);
        assert_eq!(select(&page, ".refusals circle"), 2);
    }
}

#[test]
fn spring_configuration_gives_the_pool_and_options_override_it() {
    let directory = tempfile::tempdir().unwrap();
    let (file, page) = (
        directory.path().join("<i>.properties"),
        directory.path().join("page.html"),
    );
    let with = |settings: &str, line: &str| {
        std::fs::write(&file, settings.replace('~', "spring.task.execution.pool.")).unwrap();
        load(
            line,
            &[
                "--config",
                file.to_str().unwrap(),
                "--html",
                page.to_str().unwrap(),
            ],
        )
    };
    let settings = "~core-size=2\n~queue-capacity=7\n#---\nspring.config.activate.on-profile=prod\n~max-size=5\n";
    with(settings, "--for 1ms")
        .exits(0)
        .says("core=2 max=unbounded queue=7 policy=abort");
    with(
        settings,
        "--for 20ms --rate 3000,1000,2000 --work sleep:0 --profile prod --core 3",
    )
    .exits(0)
    .says("core=3 max=5 queue=7");
    let drawn =
        [".refusals circle", ".waits circle", "i, script"].map(|selector| select(&page, selector));
    assert_eq!(drawn, [3, 3, 0]);
    with("~max-size=2", "--for 1ms")
        .exits(2)
        .says("Boot would fail")
        .says("is below");
    with("spring.threads.virtual.enabled=true", "--for 1ms")
        .exits(0)
        .says("a virtual thread for each task, max=unbounded");
}

#[test]
fn bad_options_are_named() {
    for (line, cause) in [
        ("--rate 0", "a rate is a number"),
        ("--rate -5", "a rate is a number"),
        ("--rate NaN", "a rate is a number"),
        ("--rate 1e12", "a rate is a number"),
        ("--rate 200,000", "commas separate rates"),
        ("--for 0", "at least 1ms"),
        ("--for -1s", "cannot be negative"),
        ("--for 10", "a duration looks like"),
        ("--for 100years", "at most 24h"),
        ("--work nap:1s", "sleep:D, cpu:D or db:D"),
        ("--work cpu:", "a duration looks like"),
        ("--work db:1ms,", "sleep:D, cpu:D or db:D"),
        ("--work db:p50=9ms", "a duration looks like"),
        ("--work db:about:9ms", "exp:MEAN or p50=D:p99=D"),
        ("--work db:p50=9ms:p99=1ms", "p99 at least p50"),
        ("--burst 0", "--burst"),
        ("--callers 0", "--callers"),
        ("--max-refused 1", "a share is a percentage"),
        ("--max-refused 101%", "a share is a percentage"),
        ("--threads virtual --core 4", "no --core or --queue"),
        ("--executor mail", "--config"),
        ("--connections 2", "applies to db: work"),
        ("--work db:1ms --connections 0", "--connections"),
        ("--core 4 --max 2", "must not exceed"),
        ("--queue 0 --policy discard-oldest", "needs a queue"),
        ("--profile prod", "--config"),
        ("--config missing.yml", "missing.yml"),
        ("--format junit", "for checks only"),
        ("--repeat 2", "does not apply"),
    ] {
        assert_eq!(load(line, &[]).exits(2).says(cause).stdout, "");
    }
}
