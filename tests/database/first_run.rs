//! Installing PostgreSQL into an empty cache.

use std::net::{SocketAddr, TcpListener};
use std::path::Path;
use std::process::Command;
use std::thread;

use nix::sys::signal::Signal;

use crate::faults::closed_port;
use crate::support::{Running, lab, run, scratch, wait_until};

fn lab_with(cache: &Path) -> Command {
    let mut command = lab();
    command.env_remove("CHAPTER31_POSTGRES");
    command.env("CHAPTER31_CACHE", cache);
    command
}

fn behind(proxy: SocketAddr, mut command: Command) -> Command {
    command.env_remove("NO_PROXY").env_remove("no_proxy");
    for name in ["HTTPS_PROXY", "https_proxy"] {
        command.env(name, format!("http://{proxy}"));
    }
    command
}

#[test]
fn no_network_is_reported_whether_it_refuses_or_stays_silent() {
    let (_socket, closed) = closed_port();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    for proxy in [closed, silent.local_addr().unwrap()] {
        let cache = scratch();
        run(&mut behind(proxy, lab_with(cache.path())))
            .assert_fault("needs the network", "CHAPTER31_POSTGRES");
    }
}

#[test]
fn a_download_can_be_interrupted() {
    let cache = scratch();
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut command = behind(proxy.local_addr().unwrap(), lab_with(cache.path()));
    let running = Running::spawn(&mut command);
    let _request = proxy.accept().unwrap();
    assert_eq!(running.stop(Signal::SIGINT).code, Some(130));
}

#[test]
fn a_second_run_needs_no_network() {
    run(&mut lab()).assert_passed();
    let (_socket, closed) = closed_port();
    run(&mut behind(closed, lab())).assert_passed();
}

#[test]
#[ignore = "downloads PostgreSQL"]
fn two_first_runs_at_once_install_once() {
    let parent = scratch();
    let cache = parent.path().join("Ann O'Neil/cache");
    let outcomes = thread::scope(|scope| {
        let runs = [(); 2].map(|()| scope.spawn(|| run(&mut lab_with(&cache))));
        runs.map(|run| run.join().unwrap())
    });
    outcomes.iter().for_each(|outcome| outcome.assert_passed());
    let installers = outcomes.iter().filter(|o| o.stderr.contains("installing"));
    assert_eq!(installers.count(), 1, "{outcomes:#?}");
}

#[test]
#[ignore = "downloads PostgreSQL"]
fn a_killed_installation_is_redone() {
    let cache = scratch();
    let prefix = cache.path().join("postgresql-18");
    let running = Running::spawn(&mut lab_with(cache.path()));
    wait_until("files are being linked", || prefix.join("lib").exists());
    running.stop(Signal::SIGKILL);
    assert!(!prefix.join(".complete").exists());

    run(&mut lab_with(cache.path())).assert_passed();
}
