//! Each failure to connect names its cause.

use std::time::Duration;

use task_postgres::{ConnectError, Database, Error, SqlState};
use throwaway_postgres::Server;
use tokio::net::{TcpListener, TcpSocket};

use crate::support::fixture::{assert_fails, parse, server};

const PASSWORD: &str = "se/c#r?e@t";

#[tokio::test]
async fn refused() -> anyhow::Result<()> {
    // Bound but not listening, so the port is ours and refuses.
    let socket = TcpSocket::new_v4()?;
    socket.bind("127.0.0.1:0".parse()?)?;
    let options = parse(format!("postgres://ann@{}", socket.local_addr()?));
    let db = Database::builder(options).build()?;
    let outcome = db.execute("select", &[]).await;
    assert_fails!(outcome, Error::Connect(ConnectError::Refused { .. }));
    assert_eq!(db.leases(), 0);
    Ok(())
}

#[tokio::test]
async fn the_timeout_covers_a_server_that_accepts_and_never_answers() -> anyhow::Result<()> {
    let silent = TcpListener::bind("127.0.0.1:0").await?;
    let options = parse(format!("postgres://ann@{}", silent.local_addr()?));
    let options = options.connect_timeout(Duration::from_millis(50));
    assert_fails!(options.connect().await, ConnectError::TimedOut { .. });
    Ok(())
}

#[tokio::test]
async fn no_such_database() {
    let options = parse(format!(
        "{} dbname=nope",
        server().await.connection_string()
    ));
    let error = assert_fails!(options.connect().await, ConnectError::NoSuchDatabase { .. });
    assert!(
        error.to_string().contains(r#""nope" does not exist"#),
        "{error}"
    );
    assert_eq!(error.code(), Some(&SqlState::INVALID_CATALOG_NAME));
}

#[tokio::test]
async fn a_full_server_gives_its_code() -> anyhow::Result<()> {
    let text = server().await.connection_string();
    let create = "create user turned_away connection limit 0";
    parse(&text).connect().await?.batch_execute(create).await?;
    let outcome = parse(format!("{text} user=turned_away")).connect().await;
    let error = assert_fails!(outcome, ConnectError::Rejected { .. });
    assert_eq!(error.code(), Some(&SqlState::TOO_MANY_CONNECTIONS));
    Ok(())
}

#[tokio::test]
async fn passwords() -> anyhow::Result<()> {
    let server = Server::builder().tcp(true).start().await?;
    let admin = parse(server.connection_string()).connect().await?;
    let create = format!("create user ann password '{PASSWORD}'");
    admin.batch_execute(&create).await?;
    let port: String = admin.query_one("show port", &[]).await?.get(0);
    let address = format!("127.0.0.1:{port}/postgres");

    for text in [
        format!("postgres://ann:{PASSWORD}@{address}"),
        format!("postgres://ann:se%2Fc%23r%3Fe%40t@{address}"),
        format!("jdbc:postgresql://{address}?user=ann&password={PASSWORD}"),
        format!("hostaddr=127.0.0.1 port={port} dbname=postgres user=ann password={PASSWORD}"),
    ] {
        parse(text).connect().await?;
    }
    let wrong = parse(format!("postgres://ann:hunter2@{address}"))
        .connect()
        .await;
    let error = assert_fails!(wrong, ConnectError::Authentication { .. });
    assert_eq!(error.code(), Some(&SqlState::INVALID_PASSWORD));
    let shown = format!("{error} {error:?}");
    assert!(shown.contains("password authentication failed") && !shown.contains("hunter2"));
    Ok(())
}

#[tokio::test]
#[ignore = "needs PgBouncer: see scripts/pgbouncer"]
async fn a_search_path_that_pgbouncer_drops_is_an_error_unless_the_role_has_it() {
    let server = throwaway_postgres::Server::start().await.unwrap();
    let settings = [("ignore_startup_parameters", "search_path")];
    let connect = async || {
        let pooler = crate::support::pgbouncer::PgBouncer::start(&server, &settings);
        let options = crate::support::fixture::parse(pooler.connection_string());
        options.search_path("shop").connect().await.map(drop)
    };
    let error = connect().await.unwrap_err().to_string();
    assert!(
        error.contains(r#"search_path is "$user", public, and not "shop""#),
        "{error}"
    );

    let direct = crate::support::fixture::parse(server.connection_string());
    let set = "alter role postgres set search_path = shop, public";
    direct
        .connect()
        .await
        .unwrap()
        .batch_execute(set)
        .await
        .unwrap();
    connect().await.unwrap();
}
