//! A machine that runs out of something: exit code 2 and the cause, never a verdict.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::lab::{Ran, chapter31, finish, limited};

/// The experiments that need no database, and that take most threads.
const EXPERIMENTS: &str = "saturation growth policies alternatives zero-queue context";

fn run(limit: &str, line: &str, input: &str) -> Ran {
    finish(limited(limit).args(line.split(' ')), input.as_bytes())
}

/// Runs in a new user namespace, so that only the lab's own threads count against the limit. The
/// limit does not apply to root, so root runs it as `nobody`.
fn with_threads(threads: usize, line: &str, input: &str) -> Ran {
    let directory = tempfile::tempdir_in("/tmp").unwrap();
    fs::set_permissions(&directory, Permissions::from_mode(0o755)).unwrap();
    let program = directory.path().join("chapter31");
    let mut copy = Command::new("install");
    finish(copy.arg(env!("CARGO_BIN_EXE_chapter31")).arg(&program), b"").exits(0);
    let file = directory.path().join("input.properties");
    fs::write(&file, input).unwrap();
    fs::set_permissions(file, Permissions::from_mode(0o644)).unwrap();
    let mut command = Command::new("setpriv");
    command.current_dir(&directory);
    if nix::unistd::geteuid().is_root() {
        command.args(["--reuid=65534", "--regid=65534", "--clear-groups"]);
    }
    command.args([
        "unshare",
        "--user",
        "prlimit",
        &format!("--nproc={threads}"),
    ]);
    finish(command.arg(program).args(line.split(' ')), input.as_bytes())
}

#[test]
fn too_few_file_descriptors_are_named() {
    for descriptors in 5..16 {
        for line in ["run saturation", "controls saturation", "load --for 1ms"] {
            let ran = run(&format!("ulimit -n {descriptors}"), line, "");
            assert_eq!(ran.exits(2).says("out of file descriptors").stdout, "");
        }
    }
}

#[test]
#[ignore = "needs user namespaces: cargo test --test cli -- --ignored threads"]
fn too_few_threads_change_no_check_and_no_control() {
    for command in ["run", "controls"] {
        let line = format!("{command} {EXPERIMENTS}");
        let expected = chapter31(&Vec::from_iter(line.split(' '))).exits(0).stdout;
        for threads in [1, 2, 3, 4, 5, 6, 7, 9, 10, 12, 14] {
            let ran = with_threads(threads, &line, "");
            if ran.code != 0 || ran.stdout != expected || threads < 7 {
                assert_eq!(ran.exits(2).says("out of threads").stdout, "");
            }
        }
        assert_eq!(with_threads(40, &line, "").exits(0).stdout, expected);
    }
}

#[test]
#[ignore = "needs user namespaces: cargo test --test cli -- --ignored threads"]
fn too_few_threads_end_a_script_a_load_and_an_inspection() {
    let submissions = String::from_iter((0..30).map(|task| format!("submit t{task}\n")));
    let load = "load --rate 5000 --for 50ms --work sleep:1h --drain 0";
    let pool = "spring.task.execution.pool";
    for (line, input) in [
        (
            "play -".into(),
            format!("pool core=30 max=30 queue=30\n{submissions}"),
        ),
        (
            "play -".into(),
            format!("pool core=1 max=30 queue=0\n{submissions}"),
        ),
        (
            "play -".into(),
            "pool core=30 max=30 queue=1\nprestart".into(),
        ),
        (
            "play -".into(),
            format!("pool core=1 max=1 queue=30\n{submissions}resize core=30 max=30"),
        ),
        (format!("{load} --core 30 --queue 1000"), String::new()),
        (format!("{load} --max 30 --queue 0"), String::new()),
        (
            "inspect input.properties".into(),
            format!("{pool}.core-size=30"),
        ),
        (
            "inspect input.properties".into(),
            format!("{pool}.max-size=30\n{pool}.queue-capacity=0"),
        ),
    ] {
        with_threads(16, &line, &input)
            .exits(2)
            .says("out of threads");
    }
}

#[test]
fn output_far_larger_than_memory_is_printed_as_it_is_made() {
    // Each step's result repeats the running task's name, so this prints 100 MB.
    let script = format!(
        "pool core=1 max=1 queue=0\nsubmit {}\n{}",
        "x".repeat(50_000),
        format!(
            "pool core=1 max=1 queue=0\nsubmit {}\n{}",
            "y".repeat(50_000),
            "prestart\n".repeat(200)
        )
        .repeat(10)
    );
    let directory = tempfile::tempdir().unwrap();
    let page = directory.path().join("page.html");
    for format in ["text", "json"] {
        let line = format!("play - --format {format} --html {}", page.display());
        let printed = run("ulimit -d 50000", &line, &script).exits(0).stdout;
        assert!(printed.len() > 100_000_000);
        assert!(fs::metadata(&page).unwrap().len() < 10_000_000);
    }
}
