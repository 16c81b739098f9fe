//! Where the password comes from, and to whom it is given.

use std::fs::{self, Permissions};
use std::future::ready;
use std::os::unix::fs::PermissionsExt;

use bounded_executor::Executor;
use task_postgres::tokio_postgres::Client;
use task_postgres::{ConnectError, Database, Message, Outbox};
use throwaway_postgres::Server;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::support::certificates::{saved, self_signed};
use crate::support::fixture::{ENDLESS, TEST_TIMEOUT, assert_fails, drop_when, parse};

/// Each user but `postgres` is named after its method, and has the password `pw`.
async fn with_each_method() -> anyhow::Result<(Server, Client)> {
    let mut rules = "local all postgres trust\n".to_owned();
    for (user, method) in METHODS.map(|user| (user, user.replace("unchecked", "trust"))) {
        rules += &format!("local all {user} {method}\nhost all {user} 127.0.0.1/32 {method}\n");
    }
    let server = self_signed().file("pg_hba.conf", rules).start().await?;
    let admin = parse(on_socket(&server, "postgres")).connect().await?;
    let create = r#"create user "scram-sha-256" password 'pw'; set password_encryption = md5;
        create user md5 password 'pw'; create user password password 'pw'; create user unchecked"#;
    admin.batch_execute(create).await?;
    Ok((server, admin))
}

const METHODS: [&str; 4] = ["unchecked", "password", "md5", "scram-sha-256"];

fn on_socket(server: &Server, user: &str) -> String {
    let (host, port) = (server.directory().display(), server.port());
    format!("host='{host}' port={port} dbname=postgres user={user}")
}

async fn until_sleepers(admin: &Client, count: u64) {
    let sql = "select from pg_stat_activity where wait_event = 'PgSleep'";
    let reached = async { while admin.execute(sql, &[]).await.unwrap() != count {} };
    timeout(TEST_TIMEOUT, reached).await.unwrap();
}

#[tokio::test]
async fn require_auth_admits_only_its_methods_on_every_transport() -> anyhow::Result<()> {
    let (server, admin) = with_each_method().await?;
    for transport in ["", "host=127.0.0.1 sslmode=disable", "host=127.0.0.1"] {
        let options = |user, list| {
            let address = on_socket(&server, user);
            parse(format!(
                "{address} {transport} password=pw require_auth={list}"
            ))
        };
        for (list, admitted) in [
            ("none", [true, false, false, false]),
            ("password", [false, true, false, false]),
            ("md5,scram-sha-256", [false, false, true, true]),
            ("!password,!md5", [true, false, false, true]),
            ("!none", [false, true, true, true]),
            ("gss,oauth", [false; 4]),
        ] {
            for (user, admitted) in METHODS.into_iter().zip(admitted) {
                let outcome = options(user, list).connect().await;
                assert_eq!(outcome.is_ok(), admitted, "{transport} {list} {user}");
                if !admitted {
                    assert_fails!(outcome, ConnectError::Authentication { message, .. } if message.contains("require_auth"));
                }
            }
        }
        let db = Database::builder(options("md5", "md5")).build()?;
        drop_when(until_sleepers(&admin, 1), db.execute(ENDLESS, &[])).await;
        until_sleepers(&admin, 0).await;
    }
    Ok(())
}

#[tokio::test]
async fn require_auth_works_on_a_server_without_tls() -> anyhow::Result<()> {
    let server = Server::builder().tcp(true).start().await?;
    let options = |list| {
        parse(format!(
            "{}?require_auth={list}",
            server.connection_string()
        ))
    };
    options("scram-sha-256").connect().await?;
    assert_fails!(
        options("md5").connect().await,
        ConnectError::Authentication { .. }
    );
    Ok(())
}

/// A real server cannot show what it was not sent, so this one is a mock.
#[tokio::test]
async fn require_auth_refuses_before_the_password_is_sent() -> anyhow::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("postgres://ann:hunter2@{}", listener.local_addr()?);
    let options = parse(url + "?sslmode=disable&require_auth=scram-sha-256");
    let ask_for_clear_text = async {
        let (mut client, _) = listener.accept().await?;
        client.set_nodelay(true)?;
        for byte in b"R\0\0\0\x08\0\0\0\x03" {
            client.write_u8(*byte).await?;
            tokio::task::yield_now().await;
        }
        let mut received = Vec::new();
        client.read_to_end(&mut received).await?;
        anyhow::Ok(String::from_utf8_lossy(&received).into_owned())
    };
    let (outcome, received) = tokio::join!(options.connect(), ask_for_clear_text);
    assert_fails!(outcome, ConnectError::Authentication { .. });
    let received = received?;
    assert!(received.contains("ann") && !received.contains("hunter2"));
    Ok(())
}

#[tokio::test]
async fn the_password_file_follows_libpq_and_is_read_at_each_connect() -> anyhow::Result<()> {
    let (server, admin) = with_each_method().await?;
    admin
        .batch_execute(r"alter user md5 password 'a:b\c '")
        .await?;
    let (file, port, right) = (saved(""), server.port(), r"a\:b\\c ");
    let text = format!(
        "{} passfile={}",
        on_socket(&server, "md5"),
        file.path().display()
    );
    let options = parse(format!("{text} host=db.test hostaddr=127.0.0.1"));
    for (contents, logs_in) in [
        (format!("db.test:{port}:postgres:md5:{right}"), true),
        (format!("*:*:*:*:{right}\r\n"), true),
        (format!("\u{feff}*:*:*:md5:{right}:a remark\n"), true),
        (format!("#*:*:*:*:no\n\n*:*:*:md5\n*:*:*:*:{right}\n"), true),
        (
            format!("x:*:*:*:no\n*:1:*:*:no\n*:*:x:*:no\n*:*:*:x:no\n*:*:*:*:{right}"),
            true,
        ),
        (format!("*:*:*:*:hunter2\n*:*:*:*:{right}"), false),
        (format!("\\*:*:*:*:{right}\ndb.*:*:*:*:{right}"), false),
        (format!("127.0.0.1:*:*:*:{right}"), false),
    ] {
        fs::write(&file, &contents)?;
        let outcome = options.connect().await;
        assert_eq!(outcome.is_ok(), logs_in, "{contents}");
        assert!(!format!("{outcome:?}").contains("hunter2"));
    }

    // Only the default socket directory goes by the name `localhost`.
    let socket = server.directory().display();
    fs::write(&file, format!("localhost:*:*:*:no\n{socket}:*:*:*:{right}"))?;
    parse(&text).connect().await?;
    let overridden = parse(format!("{text} password=no")).connect().await;
    assert_fails!(overridden, ConnectError::Authentication { .. });

    fs::write(&file, format!("*:*:*:*:{right} "))?;
    let padded = parse(&text).connect().await;
    assert_fails!(padded, ConnectError::Authentication { message, .. } if message.contains("space"));

    fs::set_permissions(&file, Permissions::from_mode(0o640))?;
    let exposed = parse(&text).connect().await;
    assert_fails!(exposed, ConnectError::Authentication { message, .. } if message.contains("chmod 600"));
    Ok(())
}

#[tokio::test]
async fn a_running_pool_and_relay_follow_the_password_provider() -> anyhow::Result<()> {
    let (server, admin) = with_each_method().await?;
    let (vault, secret) = watch::channel(Ok("pw".to_owned()));
    let options = parse(format!("{} password=stale", on_socket(&server, "md5")))
        .password_provider(move || ready(secret.borrow().clone()));
    admin
        .batch_execute("grant all on schema public to md5")
        .await?;
    let db = Database::builder(options).build()?;
    let outbox = Outbox::open(&db).await?;
    let executor = Executor::builder("relay").threads(1).queue(1).build()?;
    let relay = outbox
        .relay(&executor)
        .start(async |_: Message| anyhow::Ok(()))
        .await?;

    let rotate = "alter user md5 password 'fresh'; \
        select pg_terminate_backend(pid, 60000) from pg_stat_activity where usename = 'md5'";
    // Two requests, so that the new password is committed before the sessions end.
    for statement in rotate.split(';') {
        admin.batch_execute(statement).await?;
    }
    vault.send_replace(Err("the vault is sealed")).unwrap();
    let sealed = db.connect_options().connect().await;
    assert_fails!(sealed, ConnectError::Authentication { message, .. } if message.contains("sealed"));
    vault.send(Ok("fresh".to_owned()))?;
    db.transaction(outbox.enqueue("mail", "")).await?;
    timeout(TEST_TIMEOUT, relay.until(|report| report.delivered == 1)).await?;
    relay.stop(TEST_TIMEOUT).await?;
    Ok(())
}
