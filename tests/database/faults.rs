//! No usable database: exit code 2, the cause, a remedy, and no password.

use std::net::{SocketAddr, TcpListener};
use std::{env, fs};

use crate::support::{PASSWORD, lab, lab_on, run, scratch, set_mode};

/// Bound but not listening: it refuses connections, and nobody else can take its port.
pub fn closed_port() -> (tokio::net::TcpSocket, SocketAddr) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}

#[test]
fn a_refused_connection() {
    let (_socket, address) = closed_port();
    let outcome = run(&mut lab_on(&format!(
        "postgres://me:{PASSWORD}@{address}/db"
    )));
    outcome.assert_fault("connection refused", "Check the host and port");
    assert!(outcome.stderr.contains(&address.to_string()));
}

#[test]
fn a_server_that_never_answers() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!(
        "postgres://me:{PASSWORD}@{}/db",
        silent.local_addr().unwrap()
    );
    run(&mut lab_on(&url)).assert_fault("timed out", "firewall");
}

#[test]
#[ignore = "needs PostgreSQL 17 or older: put its URL in OLD_POSTGRES_URL"]
fn an_old_server() {
    let url = env::var("OLD_POSTGRES_URL").expect("OLD_POSTGRES_URL is set");
    run(&mut lab_on(&url)).assert_fault("needs 18 or later", "--database embedded");
}

#[test]
fn a_mistyped_word_gets_the_choices() {
    for word in ["embeded", PASSWORD] {
        run(&mut lab_on(word)).assert_fault("--database", "embedded, docker, compose");
    }
}

#[test]
fn a_url_for_another_kind_of_database_is_not_echoed() {
    let (_socket, address) = closed_port();
    let url = format!("mysql://me:{PASSWORD}@{address}/db");
    run(&mut lab_on(&url)).assert_fault("cannot read the database URL", "postgres://");
}

#[cfg(feature = "docker")]
#[test]
fn docker_is_absent_or_silent() {
    let directory = scratch();
    let _silent = std::os::unix::net::UnixListener::bind(directory.path().join("silent")).unwrap();
    for socket in ["absent", "silent"] {
        let host = format!("unix://{}/{socket}", directory.path().display());
        run(lab_on("docker").env("DOCKER_HOST", host))
            .assert_fault("cannot reach a Docker engine", "Start Docker");
    }
}

#[test]
fn an_installation_that_is_missing_old_or_open_to_all() {
    let bin = scratch();
    let attempt = |cause| {
        run(lab().env("CHAPTER31_POSTGRES", bin.path())).assert_fault(cause, "CHAPTER31_POSTGRES");
    };
    attempt("neither it nor its bin directory");

    for program in ["postgres", "initdb"] {
        let script = "#!/bin/sh\necho 'postgres (PostgreSQL) 14.6'\n";
        fs::write(bin.path().join(program), script).unwrap();
        set_mode(&bin.path().join(program), 0o755);
    }
    set_mode(bin.path(), 0o777);
    attempt("anyone can write");

    set_mode(bin.path(), 0o755);
    attempt("it is version 14");
}

#[test]
fn a_cache_that_is_unsafe_or_that_postgresql_cannot_run_from() {
    let parent = scratch();
    let attempt = |name: &str, cause| {
        let mut command = lab();
        command.env_remove("CHAPTER31_POSTGRES");
        run(command.env("CHAPTER31_CACHE", parent.path().join(name)))
            .assert_fault(cause, "CHAPTER31_CACHE");
    };
    attempt("$(cache)", "without a double quote");
    attempt(&"long".repeat(60), "bytes");
    set_mode(parent.path(), 0o777);
    attempt("cache", "anyone can write");
}
