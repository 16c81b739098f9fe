//! The server's options and its life, seen through real connections.

use std::os::unix::fs::MetadataExt;

use throwaway_postgres::{Error, Server};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config, NoTls};

fn config(server: &Server) -> Config {
    server.connection_string().parse().unwrap()
}

async fn connect(config: &Config) -> Result<Client, tokio_postgres::Error> {
    let (client, connection) = config.connect(NoTls).await?;
    tokio::spawn(connection);
    Ok(client)
}

async fn ask(server: &Server, query: &str) -> String {
    let client = connect(&config(server)).await.unwrap();
    client.query_one(query, &[]).await.unwrap().get(0)
}

#[tokio::test]
async fn the_default_server_is_private_and_stop_removes_it() {
    let server = Server::start().await.unwrap();
    let directory = server.directory().to_owned();
    assert_eq!(directory.metadata().unwrap().mode() & 0o777, 0o700);
    assert_eq!(ask(&server, "SHOW listen_addresses").await, "");
    assert_eq!(ask(&server, "SHOW fsync").await, "off");
    let client = connect(&config(&server)).await.unwrap();

    server.stop().await.unwrap();

    assert!(!directory.exists());
    assert!(client.batch_execute("SELECT 1").await.is_err());
}

#[tokio::test]
async fn a_server_outlives_the_thread_and_runtime_that_started_it() {
    let start = || {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        runtime.block_on(Server::start()).unwrap()
    };
    let server = std::thread::spawn(start).join().unwrap();
    assert_eq!(ask(&server, "SELECT current_user::text").await, "postgres");
    let directory = server.directory().to_owned();
    drop(server);
    assert!(!directory.exists());
}

#[tokio::test]
async fn tcp_is_loopback_only_and_needs_the_password() {
    let server = Server::builder().tcp(true).start().await.unwrap();
    assert_eq!(ask(&server, "SHOW listen_addresses").await, "127.0.0.1");
    let refused = connect(config(&server).password("wrong"))
        .await
        .unwrap_err();
    assert_eq!(refused.code(), Some(&SqlState::INVALID_PASSWORD));

    let password = config(&server).get_password().unwrap().to_vec();
    assert!(!format!("{server:?}").contains(str::from_utf8(&password).unwrap()));
}

#[tokio::test]
async fn a_crash_keeps_committed_rows_and_the_address() {
    let server = Server::builder().tcp(true).start().await.unwrap();
    let client = connect(&config(&server)).await.unwrap();
    let committed = "CREATE TABLE t AS SELECT 'committed' AS note";
    client.batch_execute(committed).await.unwrap();
    let open = "BEGIN; INSERT INTO t VALUES ('open')";
    client.batch_execute(open).await.unwrap();

    server.crash_and_restart().await.unwrap();

    assert!(client.batch_execute("COMMIT").await.is_err());
    assert_eq!(ask(&server, "SELECT note FROM t").await, "committed");
    let log = std::fs::read_to_string(server.directory().join("log")).unwrap();
    assert!(log.contains("automatic recovery in progress"), "{log}");
}

#[tokio::test]
async fn settings_and_files_reach_the_server_as_given() {
    let odd = r#"it's "a" \ $value"#;
    let builder = Server::builder().durable(true).setting("lab.note", odd);
    let server = builder.file("note.txt", odd).start().await.unwrap();
    assert_eq!(ask(&server, "SHOW fsync").await, "on");
    assert_eq!(ask(&server, "SHOW lab.note").await, odd);
    assert_eq!(ask(&server, "SELECT pg_read_file('note.txt')").await, odd);
    let file = server.directory().join("data/note.txt").metadata().unwrap();
    assert_eq!(file.mode() & 0o777, 0o600);
}

#[tokio::test]
async fn a_bad_setting_is_reported_in_the_servers_words() {
    let builder = Server::builder().setting("no_such_thing", "1");
    let error = builder.start().await.unwrap_err().to_string();
    let expected = r#"unrecognized configuration parameter "no_such_thing""#;
    assert!(error.contains(expected), "{error}");
}

#[tokio::test]
async fn a_file_cannot_leave_the_data_directory() {
    for name in ["../note", "sub/note", "..", ""] {
        let started = Server::builder().file(name, "").start().await;
        assert!(matches!(started, Err(Error::FileName(_))), "{name:?}");
    }
}

#[tokio::test]
async fn a_standby_follows_its_primary_and_can_take_over() {
    let builder = Server::builder().setting("synchronous_standby_names", "*");
    let builder = builder.setting("synchronous_commit", "local").tcp(true);
    let primary = builder.start().await.unwrap();
    let standby = primary.standby().await.unwrap();
    let client = connect(&config(&primary)).await.unwrap();
    let write = "SET synchronous_commit = remote_apply; CREATE TABLE t AS SELECT 'copied' AS note";
    client.batch_execute(write).await.unwrap();
    assert_eq!(ask(&standby, "SELECT note FROM t").await, "copied");
    assert_eq!(ask(&standby, "SHOW transaction_read_only").await, "on");

    primary.stop().await.unwrap();

    assert_eq!(ask(&standby, "SELECT pg_promote()::text").await, "true");
    assert_eq!(ask(&standby, "SHOW transaction_read_only").await, "off");
}
