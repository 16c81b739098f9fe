//! Docker and compose. Run them with `cargo test --test database -- --ignored engine`.

use std::net::TcpListener;
use std::process::Command;

use crate::support::{Outcome, lab_on, run};

#[track_caller]
fn lines(outcome: Outcome) -> Vec<String> {
    assert_eq!(outcome.code, Some(0), "{outcome:#?}");
    outcome.stdout.lines().map(str::to_owned).collect()
}

/// One test, because its steps count the containers of all runs.
#[cfg(feature = "docker")]
#[test]
#[ignore = "needs a Docker engine: cargo test --test database -- --ignored engine"]
fn a_container_is_on_loopback_and_lasts_as_long_as_its_run() {
    use nix::sys::signal::Signal;

    use crate::support::{Running, wait_until};

    let docker = |arguments: &[&str]| lines(run(Command::new("docker").args(arguments)));
    let containers = || docker(&["ps", "-aq", "--filter", "label=chapter31.pid"]);

    let live = Running::open(&mut lab_on("docker"));
    let of_live = containers();
    assert_eq!(of_live.len(), 1);
    let ports = docker(&["port", &of_live[0]]);
    assert!(matches!(&ports[..], [port] if port.contains("-> 127.0.0.1:")));

    Running::open(&mut lab_on("docker")).stop(Signal::SIGKILL);
    assert_eq!(containers().len(), 2);
    run(&mut lab_on("docker")).assert_passed();
    assert_eq!(containers(), of_live, "only the dead run's is swept");

    assert_eq!(live.stop(Signal::SIGTERM).code, Some(143));
    assert_eq!(containers(), [""; 0]);

    let starting = Running::spawn(&mut lab_on("docker"));
    wait_until("the container exists", || !containers().is_empty());
    assert_eq!(starting.stop(Signal::SIGINT).code, Some(130));
    assert_eq!(containers(), [""; 0]);
}

/// A project of its own, so that the tests never delete a developer's volume.
struct Project;

impl Project {
    fn compose(&self, arguments: &[&str]) -> Outcome {
        let has_plugin = run(Command::new("docker").args(["compose", "version"])).code == Some(0);
        let mut command = Command::new(if has_plugin {
            "docker"
        } else {
            "docker-compose"
        });
        command.args(has_plugin.then_some("compose"));
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/db/compose.yaml");
        run(command
            .args(["-p", "chapter31-test", "-f", file])
            .args(arguments))
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        self.compose(&["down", "--volumes"]);
    }
}

#[test]
#[ignore = "needs a Docker engine: cargo test --test database -- --ignored engine"]
fn compose_says_how_to_start_and_then_serves_the_lab() {
    drop(TcpListener::bind("127.0.0.1:55432").expect("the compose database is down"));
    let remedy = "docker compose -f db/compose.yaml up -d --wait";
    run(&mut lab_on("compose")).assert_fault("127.0.0.1:55432", remedy);

    let project = Project;
    lines(project.compose(&["up", "-d", "--wait"]));
    let published = lines(project.compose(&["port", "postgres", "5432"]));
    assert_eq!(published, ["127.0.0.1:55432"]);
    run(&mut lab_on("compose")).assert_passed();
}
