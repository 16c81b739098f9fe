//! Callers, connections and verdicts. A slower machine only makes each of these incidents worse.

use super::{count, load, run};

/// About a hundred requests, all at once.
const FLOOD: &str = "--rate 5000 --for 20ms";

#[test]
fn under_caller_runs_every_caller_takes_a_task_and_the_rest_wait() {
    let line =
        format!("--queue 0 --policy caller-runs --callers 7 {FLOOD} --work sleep:1h --drain 1s");
    let run = run(&line);
    assert_eq!(
        [count(&run, "ran_on_caller"), count(&run, "abandoned")],
        [7, count(&run, "offered")]
    );
    assert!(
        run["bottleneck"] == "callers" && run["ending"] == "finished",
        "{run}"
    );
    let text = load(&line, &[]).exits(0).stdout;
    for part in ["on caller", "wait p99", ">="] {
        assert!(text.contains(part), "{text}");
    }
    assert!(
        text.ends_with("the bottleneck is the callers. `chapter31 run caller-runs` shows why.\n"),
        "{text}"
    );
}

#[test]
fn callers_that_wait_bound_the_tasks() {
    let run = run(&format!(
        "--core 9 --callers 2 --caller-waits {FLOOD} --work sleep:5ms --drain 1h"
    ));
    assert_eq!(
        [count(&run, "rejected"), count(&run, "completed")],
        [0, count(&run, "offered")]
    );
    assert!(
        count(&run, "latency_max_us") >= count(&run, "offered") / 2 * 5000 - 20_000,
        "{run}"
    );
    assert!(
        run["capacity"].as_f64().unwrap() <= 400.0 || run["bottleneck"] == "threads",
        "{run}"
    );
}

#[test]
fn a_caller_waits_for_ever_for_a_discarded_task_as_it_does_in_spring() {
    let run = run(&format!(
        "--queue 0 --policy discard --callers 5 --caller-waits {FLOOD} --work sleep:1h --drain 1s"
    ));
    assert_eq!(count(&run, "discarded"), 4);
    assert!(
        run["verdict"]
            .to_string()
            .contains("4 callers will wait for ever"),
        "{run}"
    );
}

#[test]
fn tasks_time_out_on_connections_and_that_counts_as_refused() {
    let run = run(&format!(
        "--core 200 --connections 2 --connection-timeout 1ms {FLOOD} --work db:1h --drain 3s"
    ));
    let timeouts = count(&run, "offered") - 2;
    assert_eq!(
        [count(&run, "connection_timeouts"), count(&run, "failed")],
        [timeouts; 2]
    );
    let refused = run["refused_share"].as_f64().unwrap() * count(&run, "offered") as f64;
    assert_eq!(refused.round() as u64, timeouts);
    assert_eq!(run["bottleneck"], "connections");
}

#[test]
fn a_caller_in_a_transaction_starves_its_own_task() {
    let line = format!("--core 4 --connections 1 --caller-waits {FLOOD} --work db:0 --queue 1000");
    let healthy = run(&format!("{line} --drain 1h"));
    assert_eq!(count(&healthy, "completed"), count(&healthy, "offered"));
    let starved = run(&format!(
        "{line} --caller-in-transaction --connection-timeout 20ms --drain 1h"
    ));
    assert_eq!(
        count(&starved, "connection_timeouts"),
        count(&starved, "offered")
    );
    assert!(
        starved["experiment"] == "connection-starvation" && starved["capacity"].is_null(),
        "{starved}"
    );

    // With Hikari's 30 seconds nothing has timed out when the run ends, and that is no health.
    let stuck = load(
        &format!("{line} --caller-in-transaction --drain 500ms --max-refused 1%"),
        &[],
    )
    .exits(1)
    .stdout;
    assert!(
        stuck.contains("100.0% did not complete")
            && stuck.contains("the bottleneck is the connections"),
        "{stuck}"
    );
}

#[test]
fn a_task_that_runs_on_its_caller_uses_the_callers_connection() {
    // There is one connection, and the caller has it. A task on that caller could get no other.
    let run = run(&format!(
        "--queue 0 --policy caller-runs --callers 1 --connections 1 --caller-in-transaction {FLOOD} --work db:1ms --drain 1h"
    ));
    assert_eq!(count(&run, "completed"), count(&run, "offered"));
    assert!(count(&run, "ran_on_caller") > 0, "{run}");
}

#[test]
fn a_full_pool_is_short_of_threads_and_its_capacity_follows_from_the_run() {
    let run = run(&format!(
        "--core 2 --queue 3 {FLOOD} --work sleep:20ms,sleep:30ms --drain 1h"
    ));
    assert!(
        run["bottleneck"] == "threads" && count(&run, "run_p50_us") >= 50_000,
        "{run}"
    );
    assert!(
        (0.0..=40.0).contains(&run["capacity"].as_f64().unwrap()),
        "{run}"
    );
}

#[test]
fn more_threads_than_cores_are_short_of_processors() {
    let cores = std::thread::available_parallelism().unwrap().get();
    let (threads, rate) = (cores * 8, cores * 800);
    let run = run(&format!(
        "--core {threads} --queue unbounded --rate {rate} --for 20ms --work cpu:20ms --drain 1h"
    ));
    assert_eq!(run["bottleneck"], "cpu", "{run}");
}

#[test]
fn an_idle_pool_has_no_bottleneck() {
    let run = run("--core 50 --rate 200 --for 20ms --work sleep:200ms --drain 1h");
    assert!(
        run["bottleneck"] == "none" && count(&run, "completed") > 0,
        "{run}"
    );
}

#[test]
fn a_burst_overflows_a_pool_that_the_mean_rate_does_not() {
    let run =
        run("--core 2 --queue 3 --rate 1000 --burst 20 --for 100ms --work sleep:1h --drain 200ms");
    assert!(
        count(&run, "offered").is_multiple_of(20) && count(&run, "offered") > 0,
        "{run}"
    );
    assert_eq!(count(&run, "rejected"), count(&run, "offered") - 5);
}

#[test]
fn with_a_thread_for_each_task_nothing_is_refused_and_callers_wait_at_the_limit() {
    for threads in ["virtual", "per-task"] {
        let unlimited = run(&format!(
            "--threads {threads} {FLOOD} --work sleep:1h --drain 1s"
        ));
        assert_eq!(
            count(&unlimited, "peak_threads"),
            count(&unlimited, "offered"),
            "{unlimited}"
        );
        let limited = run(&format!(
            "--threads {threads} --max 3 {FLOOD} --work sleep:1ms --drain 1h"
        ));
        assert_eq!(count(&limited, "completed"), count(&limited, "offered"));
        assert!(count(&limited, "peak_threads") <= 3, "{limited}");
    }
}

#[test]
fn a_run_that_is_worse_than_a_threshold_exits_1() {
    let line = format!("--core 2 {FLOOD} --work sleep:10ms --drain 1h");
    for (more, code, part) in [
        (
            "--queue 3 --max-refused 1%",
            1,
            "were refused, and --max-refused is 1.0%",
        ),
        ("--queue 1000 --max-refused 0", 0, "0.0%"),
        ("--queue 1000 --max-p99 100ms", 1, "and --max-p99 is 100ms"),
        ("--queue 1000 --max-p99 1h", 0, "latency p99"),
    ] {
        let text = load(&format!("{line} {more}"), &[]).exits(code).stdout;
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn a_pool_whose_queue_has_room_has_the_capacity_of_its_core_threads() {
    let run = run(&format!(
        "--core 2 --max 50 --queue 10000 {FLOOD} --work sleep:10ms --drain 1h"
    ));
    assert!(
        run["capacity"].as_f64().unwrap() <= 200.0 && run["experiment"] == "growth",
        "{run}"
    );
    assert!(
        run["verdict"]
            .to_string()
            .contains("only once 10000 tasks are queued"),
        "{run}"
    );
}

#[test]
fn a_run_that_shows_nothing_gets_no_verdict_and_meets_no_goal() {
    for line in [
        "--rate 0.001 --for 1ms",
        "--core 50 --rate 200 --for 20ms --work sleep:1h --drain 1s",
    ] {
        assert!(run(line)["bottleneck"].is_null(), "{line}");
        load(&format!("{line} --max-p99 2h"), &[]).exits(1);
    }
}
