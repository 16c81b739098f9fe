//! The outbox behind a connection pooler.

use task_postgres::{Error, RelayError};
use throwaway_postgres::Server;

use crate::support::fixture::assert_fails;
use crate::support::outbox::{ManualRelay, OutboxFixture};
use crate::support::pgbouncer::PgBouncer;

#[tokio::test]
#[ignore = "needs PgBouncer: see scripts/pgbouncer"]
async fn a_transaction_pooler_serves_producers_and_a_relay_refuses_it_before_any_set() {
    let server = Server::builder().setting("log_statement", "all");
    let server = server.start().await.unwrap();
    for (size, round_robin) in [("1", "0"), ("20", "0"), ("2", "1"), ("20", "1")] {
        let settings = [
            ("default_pool_size", size),
            ("server_round_robin", round_robin),
        ];
        let pooler = PgBouncer::start(&server, &settings);
        let f = OutboxFixture::at(&pooler.connection_string()).await;
        // Other clients keep several of the pooler's sessions in use.
        let traffic = async {
            loop {
                tokio::join!(f.send("a"), f.send("a"), f.send("a"));
            }
        };
        let starts = async {
            for _ in 0..20 {
                let relay = f.relay(1, 0).start(async |_| anyhow::Ok(()));
                assert_fails!(relay.await, Error::Relay(RelayError::TransactionPooler));
            }
        };
        f.send("a").await;
        tokio::select! {
            () = traffic => {}
            () = starts => {}
        }
    }
    let log = std::fs::read_to_string(server.directory().join("log")).unwrap();
    assert!(log.contains("INSERT INTO"), "statements are not logged");
    for leak in [
        "enable_seqscan = off;",
        "idle_session_timeout",
        "LISTEN task_outbox",
        "pg_advisory_lock(",
    ] {
        assert!(!log.contains(leak), "{leak}");
    }
}

#[tokio::test]
#[ignore = "needs PgBouncer: see scripts/pgbouncer"]
async fn a_relay_works_through_a_session_pooler() {
    let server = Server::start().await.unwrap();
    let pooler = PgBouncer::start(&server, &[("pool_mode", "session")]);
    let f = OutboxFixture::at(&pooler.connection_string()).await;
    let mut relay = ManualRelay::start(f.relay(1, 0)).await;
    for _ in 0..3 {
        let id = f.send("a").await;
        assert_eq!(relay.next().await.succeed().id, id);
    }
}
