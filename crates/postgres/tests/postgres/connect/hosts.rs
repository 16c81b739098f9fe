//! Choosing among several hosts.

use std::time::Duration;

use task_postgres::{ConnectError, ConnectOptions, SqlState};
use throwaway_postgres::Server;
use tokio::net::{TcpListener, TcpSocket};
use tokio::time::timeout;

use crate::support::fixture::{TEST_TIMEOUT, assert_fails, parse, server};

/// Whether the server that `parameters` choose among `hosts` is a standby.
async fn chooses_standby(hosts: &[&Server], parameters: &str) -> Result<bool, ConnectError> {
    let directories = hosts.iter().map(|host| host.directory().to_str().unwrap());
    let list = directories.collect::<Vec<_>>().join(",");
    let text = format!(
        "{} host='{list}' {parameters}",
        hosts[0].connection_string()
    );
    let client = parse(text).connect().await?;
    let row = client.query_one("select pg_is_in_recovery()", &[]).await;
    Ok(row.unwrap().get(0))
}

#[tokio::test]
async fn each_kind_of_server_can_be_asked_for() -> anyhow::Result<()> {
    let primary = Server::start().await?;
    let standby = primary.standby().await?;
    for (parameter, wants_standby, insists) in [
        ("target_session_attrs=read-write", false, true),
        ("target_session_attrs=primary", false, true),
        ("target_session_attrs=read-only", true, true),
        ("target_session_attrs=standby", true, true),
        ("target_session_attrs=prefer-standby", true, false),
        ("targetServerType=primary", false, true),
        ("targetServerType=master", false, true),
        ("targetServerType=preferPrimary", false, false),
        ("targetServerType=secondary", true, true),
        ("targetServerType=preferSecondary", true, false),
    ] {
        for hosts in [[&primary, &standby], [&standby, &primary]] {
            assert_eq!(
                chooses_standby(&hosts, parameter).await?,
                wants_standby,
                "{parameter}"
            );
        }
        let other = if wants_standby { &primary } else { &standby };
        let alone = chooses_standby(&[other], parameter).await;
        assert_eq!(
            alone.ok(),
            (!insists).then_some(!wants_standby),
            "{parameter}"
        );
    }

    // A primary whose sessions are read-only is still a primary.
    let read_only = "options='-c default_transaction_read_only=on' target_session_attrs";
    for (kind, suits) in [
        ("primary", true),
        ("read-only", true),
        ("read-write", false),
        ("standby", false),
    ] {
        let outcome = chooses_standby(&[&primary], &format!("{read_only}={kind}")).await;
        assert_eq!(outcome.is_ok(), suits, "{kind}");
    }

    let mut seen = [false; 2];
    for _ in 0..64 {
        let choice = chooses_standby(&[&primary, &standby], "load_balance_hosts=random").await;
        seen[usize::from(choice?)] = true;
    }
    assert_eq!(seen, [true; 2]);
    Ok(())
}

/// The first host is on that port of 127.0.0.1, and the second is the shared server.
async fn after_port(port: u16, parameters: &str) -> ConnectOptions {
    let server = server().await;
    let (text, socket) = (server.connection_string(), server.directory().display());
    let ports = format!("{port},{}", server.port());
    parse(format!(
        "{text} host='127.0.0.1,{socket}' port={ports} {parameters}"
    ))
}

#[tokio::test]
async fn a_silent_host_does_not_use_up_the_time_of_the_next() -> anyhow::Result<()> {
    let silent = TcpListener::bind("127.0.0.1:0").await?;
    let options = after_port(silent.local_addr()?.port(), "").await;
    let skip_the_wait = async {
        let held = silent.accept().await;
        tokio::time::pause();
        tokio::time::advance(TEST_TIMEOUT + Duration::from_secs(1)).await;
        tokio::time::resume();
        held
    };
    let (connected, _held) = tokio::join!(options.connect(), skip_the_wait);
    connected?;
    Ok(())
}

#[tokio::test]
async fn the_error_says_what_happened_at_each_host() -> anyhow::Result<()> {
    let closed = TcpSocket::new_v4()?;
    closed.bind("127.0.0.1:0".parse()?)?;
    let address = closed.local_addr()?;
    let options = after_port(address.port(), "dbname=nope").await;
    let error = assert_fails!(options.connect().await, ConnectError::NoSuchDatabase { .. });
    assert_eq!(error.code(), Some(&SqlState::INVALID_CATALOG_NAME));
    let message = error.to_string();
    assert!(
        message.contains(&format!("{address}: connection refused")),
        "{message}"
    );
    assert!(message.contains(r#""nope" does not exist"#), "{message}");
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_timeout_of_zero_is_no_limit() -> anyhow::Result<()> {
    let silent = TcpListener::bind("127.0.0.1:0").await?;
    for (query, gives_up) in [
        ("", true),
        ("connect_timeout=0", false),
        ("connectTimeout=0&loginTimeout=9", true),
        ("connectTimeout=9&loginTimeout=0", true),
    ] {
        let options =
            ConnectOptions::parse(&format!("postgres://ann@{}?{query}", silent.local_addr()?))?;
        let outcome = timeout(Duration::from_secs(3600), options.connect()).await;
        assert_eq!(outcome.is_ok(), gives_up, "{query}");
    }
    Ok(())
}
