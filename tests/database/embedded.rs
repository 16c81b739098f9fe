//! The default database: nothing remains of it, whatever the environment and however a run ends.

use std::fs;
use std::path::Path;

use nix::sys::signal::Signal;

use crate::support::{
    Running, assert_nothing_in, entries, installed_bin, lab, processes_in, run, scratch, set_mode,
    wait_until,
};

fn wait_for_guard(temporary: &Path) {
    wait_until("the guard has tidied up", || {
        entries(temporary).is_empty() && processes_in(temporary).is_empty()
    });
}

#[test]
fn a_run_leaves_nothing() {
    let temporary = scratch();
    run(lab().env("TMPDIR", temporary.path())).assert_passed();
    assert_nothing_in(temporary.path());
}

#[test]
fn variables_meant_for_another_server_do_not_affect_a_run() {
    let variables = [
        ("PGCHANNELBINDING", "require"),
        ("PGREQUIREAUTH", "scram-sha-256"),
        ("PGSERVICE", "undefined"),
    ];
    run(lab().envs(variables)).assert_passed();
}

#[test]
fn nothing_is_left_when_an_interrupted_run_exits() {
    let signals = [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP];
    for (signal, code) in signals.into_iter().zip([130, 143, 129]) {
        let temporary = scratch();
        let running = Running::open(lab().env("TMPDIR", temporary.path()));
        assert_eq!(entries(temporary.path()).len(), 1);
        assert_eq!(running.stop(signal).code, Some(code));
        assert_nothing_in(temporary.path());
    }
}

#[test]
fn the_guard_tidies_up_after_sigkill() {
    let temporary = scratch();
    let running = Running::open(lab().env("TMPDIR", temporary.path()));
    assert!(processes_in(temporary.path()).len() > 1);
    running.stop(Signal::SIGKILL);
    wait_for_guard(temporary.path());
}

#[test]
fn a_signal_while_the_server_starts_leaves_nothing() {
    for stage in ["log", "data/base", "data/postmaster.pid"] {
        for signal in [Signal::SIGTERM, Signal::SIGKILL] {
            let temporary = scratch();
            let running = Running::spawn(lab().env("TMPDIR", temporary.path()));
            wait_until(stage, || {
                let servers = entries(temporary.path());
                servers.iter().any(|server| server.join(stage).exists())
            });
            running.stop(signal);
            match signal {
                Signal::SIGKILL => wait_for_guard(temporary.path()),
                _ => assert_nothing_in(temporary.path()),
            }
        }
    }
}

#[test]
fn an_odd_temporary_directory_is_used_as_it_is() {
    let parent = scratch();
    let temporary = parent.path().join(r#"a b'c"d\e$(f)é"#);
    fs::create_dir(&temporary).unwrap();
    set_mode(&temporary, 0o755);
    run(lab().env("TMPDIR", &temporary)).assert_passed();

    let running = Running::open(lab().env("TMPDIR", &temporary));
    assert_eq!(entries(&temporary).len(), 1);
    running.stop(Signal::SIGKILL);
    wait_for_guard(&temporary);
}

#[test]
fn a_temporary_directory_that_cannot_hold_the_socket_is_no_obstacle() {
    let parent = scratch();
    let long = "long".repeat(30);
    for (name, mode) in [(&*long, 0o755), ("a,b", 0o755), ("private", 0o700)] {
        let temporary = parent.path().join(name);
        fs::create_dir(&temporary).unwrap();
        set_mode(&temporary, mode);
        run(lab().env("TMPDIR", &temporary)).assert_passed();
        assert_nothing_in(&temporary);
    }
    run(lab().env("TMPDIR", parent.path().join("missing"))).assert_passed();
}

#[test]
fn variables_meant_for_another_database_are_ignored() {
    let elsewhere = scratch();
    let path = elsewhere.path().to_str().unwrap();
    run(lab().envs([
        ("DATABASE_URL", &*format!("host={path} user=someone")),
        ("PGHOST", path),
        ("PGDATA", path),
        ("PGPORT", "none"),
        ("PGUSER", "someone"),
        ("PGDATESTYLE", "nonsense"),
        ("PGOPTIONS", "-c default_transaction_read_only=on"),
        ("LC_ALL", "xx_XX.nonsense"),
    ]))
    .assert_passed();
    assert_nothing_in(elsewhere.path());
}

#[tokio::test]
async fn an_existing_installation_is_used_by_its_prefix_or_its_bin() {
    let bin = installed_bin().await;
    let cache = scratch();
    for installation in bin.ancestors().take(2) {
        let mut command = lab();
        command.env("CHAPTER31_CACHE", cache.path());
        run(command.env("CHAPTER31_POSTGRES", installation)).assert_passed();
    }
    assert!(!cache.path().join("postgresql-18").exists());
}
