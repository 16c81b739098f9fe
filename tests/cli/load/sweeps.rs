//! Lists of settings.

use super::{checked_runs, count, load, select};

#[test]
fn every_valid_combination_is_run_and_charted() {
    let directory = tempfile::tempdir().unwrap();
    let page = directory.path().join("page.html");
    let line = "--core 1,3 --max 2,4 --queue 0,5 --rate 5000 --for 20ms --work sleep:1h --drain 100ms --format json --html";
    let ran = load(line, &[page.to_str().unwrap()])
        .exits(0)
        .says("left out core=3 max=2");
    let held = |run| ["core", "max", "queue", "abandoned"].map(|field| count(run, field));
    assert_eq!(
        Vec::from_iter(checked_runs(&ran.stdout).iter().map(held)),
        [
            [1, 2, 0, 2],
            [1, 2, 5, 7],
            [1, 4, 0, 4],
            [1, 4, 5, 9],
            [3, 4, 0, 4],
            [3, 4, 5, 9]
        ]
    );
    let drawn = [".refusals circle", ".refusals polyline", ".series-key span"]
        .map(|selector| select(&page, selector));
    assert_eq!(drawn, [6, 4, 4]);
}

#[test]
fn each_run_has_its_own_connections() {
    let line = "--core 200 --connections 1,3 --connection-timeout 1ms --rate 5000 --for 20ms --work db:1h --drain 2s --format json";
    let runs = checked_runs(&load(line, &[]).exits(0).stdout);
    assert_eq!(
        Vec::from_iter(runs.iter().map(|run| count(run, "abandoned"))),
        [1, 3]
    );
}

#[test]
fn a_sweep_that_is_too_large_is_refused_before_it_starts() {
    let many = Vec::from_iter((1..=40).map(|number| number.to_string())).join(",");
    for (line, cause) in [
        (
            format!("--core {many} --queue 1,2,3,4,5,6,7"),
            "280 runs of about 15s each, so it could take 1h 10m, and --time-limit is 1h",
        ),
        (
            format!("--core {many} --rate {many} --for 1ms --drain 0"),
            "1600 runs, and the limit is 1000",
        ),
        ("--rate 1,2 --time-limit 20s".into(), "--time-limit is 20s"),
    ] {
        let ran = load(&line, &[]).exits(2).says(cause);
        assert!(!ran.stderr.contains("offering"), "{}", ran.stderr);
    }
}
