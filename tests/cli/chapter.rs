use crate::catalogue::listed;
use crate::lab::{chapter31, command, finish};

const EVIDENCE: &str = include_str!("../../evidence/run.txt");

#[test]
fn the_default_run_prints_the_evidence_from_any_directory() {
    let elsewhere = tempfile::tempdir().unwrap();
    let ran = finish(command(&[]).current_dir(&elsewhere), b"").exits(0);
    assert_eq!(
        ran.says("13 of 13 checks passed; 7 of 7 executors terminated; 0 leases held")
            .stdout,
        EVIDENCE
    );
    assert_eq!(elsewhere.path().read_dir().unwrap().count(), 0);
}

#[test]
fn each_experiment_of_the_chapter_runs_alone() {
    let names = listed().into_iter().take(6);
    assert_eq!(
        names
            .map(|(name, _)| chapter31(&["run", &name]).exits(0).stdout)
            .collect::<String>(),
        EVIDENCE
    );
}

#[test]
fn a_changed_pool_fails_the_checks_that_depend_on_it() {
    let accepted =
        "rejection on caller: expected refused: full, observed accepted, and ran on orders-31-…";
    let none_queued = "one queued task: expected 1, observed 0";
    let cases: [(&[&str], &[&str]); 7] = [
        (
            &["--queue", "0"],
            &[
                none_queued,
                "queued task executes: expected orders-31-…, observed refused: full",
            ],
        ),
        (&["--queue", "5"], &[accepted]),
        (&["--queue", "unbounded"], &[accepted]),
        (&["--max", "2"], &[accepted]),
        (
            &["--policy", "caller-runs"],
            &["rejection on caller: expected refused: full, observed accepted, and ran on caller"],
        ),
        (
            &["--policy", "discard"],
            &["rejection on caller: expected refused: full, observed discarded"],
        ),
        (
            &["--policy", "discard-oldest"],
            &[
                accepted,
                "queued task executes: expected orders-31-…, observed discarded",
            ],
        ),
    ];
    for (options, failures) in cases {
        let ran = chapter31(options)
            .exits(1)
            .says("7 of 7 executors terminated; 0 leases held");
        assert_eq!(
            (ran.failures(), ran.stdout.lines().count()),
            (failures.to_vec(), 13),
            "{options:?}"
        );
    }
    assert_eq!(
        chapter31(&["run", "saturation", "--core", "2"])
            .exits(1)
            .failures(),
        [none_queued, accepted]
    );
}

#[test]
fn repeats_are_counted() {
    assert_eq!(
        chapter31(&["--repeat", "20"])
            .exits(0)
            .says("20 runs: 20 passed, 0 failed")
            .stdout,
        EVIDENCE
    );
    chapter31(&["run", "saturation", "--repeat", "3", "--queue", "5"])
        .exits(1)
        .says("3 of 3 runs failed: rejection on caller");
}

#[test]
fn an_experiment_that_needs_no_database_starts_none() {
    let ran = chapter31(&["run", "saturation", "--database", "not a database"]).exits(0);
    assert!(!ran.stderr.contains("database:"), "{}", ran.stderr);
}
