//! An id never stands for two messages, whatever the server forgets.

use std::collections::HashSet;

use futures_util::future::join_all;
use throwaway_postgres::Server;

use crate::support::outbox::{ManualRelay, OFTEN, OutboxFixture};

/// A relay is at work on four messages when `lose_them` makes the server forget their commits.
async fn survives(address: &str, f: &OutboxFixture, lose_them: impl AsyncFnOnce()) {
    let mut relay = ManualRelay::start(f.relay(4, 0).poll_interval(OFTEN)).await;
    let (mut ids, mut running) = (HashSet::new(), Vec::new());
    for _ in 0..4 {
        ids.insert(f.send("lost").await);
        running.push(relay.next().await);
    }
    lose_them().await;

    let f = OutboxFixture::at(address).await;
    assert_eq!(f.counts().await, (0, 0, 0), "the commits were not lost");
    for _ in 0..40 {
        assert!(ids.insert(f.send("later").await), "an id came twice");
    }
    running.into_iter().for_each(|call| _ = call.succeed());
    for _ in 0..40 {
        assert_eq!(relay.next().await.succeed().topic, "later");
    }
}

#[tokio::test]
async fn a_failover_to_a_lagging_standby_repeats_no_id_and_loses_no_later_message() {
    let primary = Server::start().await.unwrap();
    OutboxFixture::at(&primary.connection_string())
        .await
        .send("a")
        .await;
    let standby = primary.standby().await.unwrap();
    let [first, second] = [&primary, &standby].map(|server| server.directory().display());
    let address = format!("host={first},{second} user=postgres target_session_attrs=read-write");
    let f = OutboxFixture::at(&address).await;
    f.sql("set synchronous_commit = local; truncate task_outbox")
        .await;
    f.until_true(
        "select exists (select from pg_stat_replication where flush_lsn >= pg_current_wal_lsn())",
    )
    .await;

    let replica = crate::support::fixture::parse(standby.connection_string());
    let replica = replica.connect().await.unwrap();
    for sql in [
        "alter system set primary_conninfo = ''",
        "select pg_reload_conf()",
    ] {
        replica.batch_execute(sql).await.unwrap();
    }
    f.until_true("select not exists (select from pg_stat_replication)")
        .await;
    survives(&address, &f, async || {
        primary.stop().await.unwrap();
        replica.batch_execute("select pg_promote()").await.unwrap();
    })
    .await;
}

#[tokio::test]
async fn a_crash_that_loses_asynchronous_commits_repeats_no_id() {
    let server = Server::builder().setting("synchronous_commit", "off");
    let server = server.setting("autovacuum", "off").start().await.unwrap();
    let f = OutboxFixture::at(&server.connection_string()).await;
    f.sql("checkpoint").await;
    // With these two stopped, nothing writes the log out.
    let writers = "select string_agg(pid::text, ' ') from pg_stat_activity \
                   where backend_type in ('walwriter', 'background writer')";
    let writers: String = f.value(writers).await;
    let signal = |name: &str| {
        let kill = format!("kill -s {name} {writers}");
        let status = std::process::Command::new("sh")
            .args(["-c", &kill])
            .status();
        assert!(status.unwrap().success());
    };
    signal("STOP");
    survives(&server.connection_string(), &f, async || {
        // Killing one of its processes makes the server crash and recover by itself.
        signal("KILL");
        let options = f.fixture.db.connect_options();
        while f.fixture.observer.batch_execute("").await.is_ok() {}
        while options.connect().await.is_err() {}
    })
    .await;
}

#[tokio::test]
async fn a_sequence_restored_from_an_older_backup_jumps_past_the_ids_since() {
    let f = OutboxFixture::new().await;
    let latest = f.send("a").await;
    f.sql(&format!(
        "select setval('task_outbox_ids', {latest} - 60000000)"
    ))
    .await;
    let next = f.send("a").await;
    assert!((latest + 1..1 << 53).contains(&next), "{next}");
}

#[tokio::test]
async fn producers_that_meet_at_a_jump_get_distinct_ids_and_hold_no_lock() {
    let f = OutboxFixture::new().await;
    let options = f.fixture.db.connect_options();
    let clients = join_all((0..8).map(|_| async { options.connect().await.unwrap() })).await;
    let insert = "begin; insert into task_outbox (topic, payload) select 'a', '' from generate_series(1, 20)";
    for _ in 0..10 {
        f.sql("select setval('task_outbox_ids', 1)").await;
        // Nobody commits until all have inserted, so a lock kept past the jump would hang here.
        for sql in [insert, "commit"] {
            let outcomes = join_all(clients.iter().map(|client| client.batch_execute(sql))).await;
            outcomes.into_iter().for_each(Result::unwrap);
        }
    }
    assert_eq!(f.counts().await, (1600, 0, 0));
}
