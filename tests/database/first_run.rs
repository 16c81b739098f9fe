//! Installing PostgreSQL into an empty cache.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener};
use std::path::Path;
use std::process::Command;
use std::sync::mpsc;
use std::thread;

use nix::sys::signal::Signal;

use crate::faults::closed_port;
use crate::support::{PASSWORD, Running, lab, run, scratch, wait_until};

fn lab_with(cache: &Path) -> Command {
    let mut command = lab();
    command.env_remove("CHAPTER31_POSTGRES");
    command.env_remove("CHAPTER31_CONDA_CHANNEL");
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

#[test]
fn a_mirror_gets_its_credentials_and_nobody_else_sees_them() {
    let mirror = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = mirror.local_addr().unwrap();
    let (report, requests) = mpsc::channel();
    thread::spawn(move || {
        for stream in mirror.incoming() {
            let mut stream = stream.unwrap();
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let _ = report.send(Vec::from_iter(lines.take_while(|line| !line.is_empty())));
            let _ = stream.write_all(
                b"HTTP/1.1 403 Forbidden\r\nConnection: close\r\nContent-Length: 0\r\n\r\n",
            );
        }
    });
    let attempt = |url: String, cause| {
        let (cache, (_socket, closed)) = (scratch(), closed_port());
        // Only the mirror can be reached.
        let mut command = behind(closed, lab_with(cache.path()));
        command
            .env("NO_PROXY", "127.0.0.1")
            .env("RUST_LOG", "trace");
        run(command.env("CHAPTER31_CONDA_CHANNEL", url))
            .assert_fault(cause, "CHAPTER31_CONDA_CHANNEL");
    };
    attempt(
        format!("http://me:{PASSWORD}@{address}/{PASSWORD}/conda-forge"),
        "403",
    );
    let requests = Vec::from_iter(requests.try_iter());
    assert!(requests.len() > 1);
    // The lab may close a connection before it has asked for anything.
    for request in requests.iter().filter(|request| !request.is_empty()) {
        assert!(
            request[0].contains(&format!(" /{PASSWORD}/conda-forge/")),
            "{request:?}"
        );
        assert!(
            request.contains(&"authorization: Basic bWU6aHVudGVyMnNlY3JldA==".into()),
            "{request:?}"
        );
    }
    for url in [
        format!("me:{PASSWORD}@{address}/conda-forge"),
        format!("http://{address}/{PASSWORD}@{address}/conda-forge"),
        format!("http://{address}/conda-forge?token={PASSWORD}"),
    ] {
        attempt(url, "must be an http or https URL");
    }
}
