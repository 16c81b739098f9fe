//! `size`, and the page of the manual that walks through an incident.

use serde_json::Value;

use super::count;
use crate::lab::{Ran, chapter31};

/// So few requests arrive in this time that even a pool that made no progress would hold them all.
const BRIEFLY: &str = "--for 20ms --drain 1h";

fn run(line: &str) -> Ran {
    chapter31(&Vec::from_iter(line.split_whitespace()))
}

fn size(line: &str, code: i32) -> Value {
    serde_json::from_str(
        &run(&format!("size {line} --format json"))
            .exits(code)
            .stdout,
    )
    .unwrap()
}

#[test]
fn a_proposal_has_a_little_more_than_the_load_and_is_confirmed_by_a_run() {
    // The load is 200 a second times 40 ms, which is 8 threads, and a quarter of it is in the database.
    let sized = size(
        &format!("--rate 200 --work db:10ms,sleep:30ms --max-refused 1% {BRIEFLY}"),
        0,
    );
    assert!(
        (9..=11).contains(&count(&sized, "core")) && sized["core"] == sized["max"],
        "{sized}"
    );
    assert!(
        (3..count(&sized, "core")).contains(&count(&sized, "connections")),
        "{sized}"
    );
    let run = &sized["run"];
    assert!(
        count(run, "completed") > 0
            && run["completed"] == run["offered"]
            && run["queue"] == sized["queue"],
        "{sized}"
    );
    assert!(
        sized["java"]
            .to_string()
            .contains(&format!("setQueueCapacity({})", sized["queue"]))
    );
}

#[test]
fn callers_in_transactions_get_connections_of_their_own() {
    let sized = size(
        &format!("--rate 100 --work db:10ms --caller-waits --caller-in-transaction {BRIEFLY}"),
        0,
    );
    assert!(
        count(&sized, "connections") > count(&sized, "max") + count(&sized, "queue"),
        "{sized}"
    );
}

#[test]
fn a_goal_that_cannot_be_met_exits_1_and_says_why() {
    for (line, why) in [
        (
            "--rate 10 --work sleep:100ms --max-p99 50ms",
            "the work alone takes 100ms",
        ),
        (
            "--rate 10 --work sleep:p50=10ms:p99=1s --max-p99 500ms",
            "the work alone takes",
        ),
        ("--rate 100000 --work sleep:1s", "more than 1000 threads"),
        ("--rate 100000 --work cpu:1s", "cores at this rate"),
        (
            "--rate 100 --work sleep:1s --caller-waits --callers 50",
            "50 callers are too few",
        ),
        // A real sleep always takes more than a microsecond too long, which only the runs show.
        (
            "--rate 500 --work sleep:1ms --max-p99 1001us --for 50ms",
            "in the last of 3 runs",
        ),
        ("--rate 0.001 --work sleep:1ms --for 1ms", "nothing arrived"),
    ] {
        let sized = size(line, 1);
        assert!(
            sized["why"].to_string().contains(why) && sized["core"].is_null(),
            "{sized}"
        );
    }
}

/// The page's commands are run for a shorter time, and with no goal that depends on the machine's speed.
#[test]
fn the_manuals_incident_goes_as_it_says() {
    let page = include_str!("../../../docs/incident.md");
    let commands = Vec::from_iter(
        page.lines()
            .filter_map(|line| line.strip_prefix("chapter31 ")),
    );
    let [inspect, reproduce, size, confirm] = commands[..] else {
        panic!("{commands:?}");
    };
    run(inspect)
        .exits(0)
        .stdout
        .find("warning connections-short")
        .unwrap();
    let reproduced = run(&format!("{reproduce} --for 2s")).exits(1).stdout;
    assert!(
        reproduced.contains("the bottleneck is the connections: 5 connections held"),
        "{reproduced}"
    );

    let sized = run(&format!("{size} {BRIEFLY}"));
    let first_try = sized
        .stderr
        .lines()
        .find_map(|line| line.strip_prefix("trying "))
        .unwrap();
    for setting in first_try
        .split(' ')
        .filter(|setting| !setting.starts_with("policy"))
    {
        assert!(
            confirm.contains(&format!("--{} ", setting.replace('=', " "))),
            "{confirm} has no {setting}"
        );
    }
    run(&format!(
        "{} {BRIEFLY}",
        confirm.replace("--max-p99 250ms", "--max-p99 1h")
    ))
    .exits(0);
}
