//! What was stored under version 1 of the table opens whole, and its programs may still be running.

use task_postgres::tokio_postgres::Client;
use task_postgres::{Database, Outbox};
use tokio::time::timeout;

use crate::support::fixture::{Fixture, TEST_TIMEOUT, parse, server};
use crate::support::outbox::{ManualRelay, OFTEN, OutboxFixture};

/// The statements of a version 1 producer and relay.
const V1_ENQUEUE: &str = "INSERT INTO task_outbox (topic, payload) VALUES ($1, $2) \
                          RETURNING id, pg_notify('task_outbox_' || tableoid, '')";
const V1_CLAIM: &str = "\
    WITH due AS MATERIALIZED (
        SELECT ctid FROM task_outbox WHERE due_at <= now() ORDER BY due_at, id LIMIT 1 FOR UPDATE SKIP LOCKED)
    UPDATE task_outbox SET due_at = NULL, relay = $1, attempts = attempts + 1
    WHERE ctid = ANY (ARRAY(SELECT ctid FROM due)) RETURNING id";
const V1_DELETE: &str = "DELETE FROM task_outbox WHERE id = ANY ($1)";

async fn version_1() -> Fixture {
    let fixture = Fixture::new().await;
    let script = include_str!("../../../src/outbox/migrations/1.sql");
    let script = format!("{script} insert into task_outbox_version values (1)");
    fixture.observer.batch_execute(&script).await.unwrap();
    fixture
}

async fn dump(client: &Client) -> Vec<String> {
    let sql = "select (id, topic, payload, enqueued_at, due_at, relay, attempts, interruptions, last_error)::text \
               from task_outbox order by id";
    let rows = client.query(sql, &[]).await.unwrap();
    rows.iter().map(|row| row.get(0)).collect()
}

#[tokio::test]
async fn pending_retrying_claimed_and_dead_rows_migrate_whole() {
    let fixture = version_1().await;
    let rows = "insert into task_outbox (topic, payload, due_at, relay, attempts, last_error) values
        ('pending', '\\x00ff', now(), null, 0, null), ('retrying', 'b', now() + '1 day', null, 3, 'refused'),
        ('claimed', 'c', null, 31, 1, null), ('dead', 'd', null, null, 20, 'gave up')";
    fixture.observer.batch_execute(rows).await.unwrap();
    let before = dump(&fixture.observer).await;

    let f = OutboxFixture::on(fixture).await;

    assert_eq!(dump(&f.fixture.observer).await, before);
    assert_eq!(f.counts().await, (2, 1, 1));
    let letter = f.outbox.dead_letters(0, 9).await.unwrap().remove(0);
    assert_eq!((letter.message.id, &*letter.error), (4, "gave up"));
    assert!(f.outbox.requeue(4).await.unwrap());
    f.sql("update task_outbox set due_at = now() where topic = 'retrying'")
        .await;
    let mut relay = ManualRelay::start(f.relay(1, 9)).await;
    let mut delivered = Vec::new();
    for _ in 0..4 {
        let message = relay.next().await.succeed();
        delivered.push((message.id, message.attempt, message.payload));
    }
    delivered.sort();
    let expected = [
        (1, 1, &b"\0\xff"[..]),
        (2, 4, b"b"),
        (3, 2, b"c"),
        (4, 1, b"d"),
    ];
    assert_eq!(
        delivered,
        expected.map(|(id, attempt, payload)| (id, attempt, payload.to_vec()))
    );
    assert!(f.send("new").await > 4);
}

#[tokio::test]
async fn a_version_1_producer_and_relay_work_on_through_the_migration() -> anyhow::Result<()> {
    let fixture = version_1().await;
    // Their role has the rights that version 1 needed, and no others.
    let schema = fixture.schema().await;
    let grants = format!(
        "create role {schema}_app login; grant usage on schema {schema} to {schema}_app; \
         grant select, insert, update, delete on task_outbox to {schema}_app; \
         alter default privileges in schema {schema} revoke execute on functions from public"
    );
    fixture.observer.batch_execute(&grants).await?;
    let old = parse(format!(
        "{} user={schema}_app",
        server().await.connection_string()
    ));
    let old = old.search_path(&schema).connect().await?;
    let (enqueue, claim) = (old.prepare(V1_ENQUEUE).await?, old.prepare(V1_CLAIM).await?);
    let send = async || {
        anyhow::Ok(
            old.query_one(&enqueue, &[&"a", &&b""[..]])
                .await?
                .get::<_, i64>(0),
        )
    };
    let key = i64::from(std::process::id()) << 20;
    old.execute("select pg_advisory_lock($1)", &[&key]).await?;
    let held = send().await?;
    old.execute(&claim, &[&key]).await?;

    // The migration has to wait for this transaction, and must not shut out others meanwhile.
    old.batch_execute("begin").await?;
    let in_flight = send().await?;
    let meanwhile = async {
        fixture.until_sessions("wait_event_type = 'Lock'", 1).await;
        let insert = "insert into task_outbox (topic, payload) values ('a', '') returning id";
        let passed = timeout(TEST_TIMEOUT, fixture.observer.query_one(insert, &[])).await??;
        old.batch_execute("commit").await?;
        anyhow::Ok(passed.get::<_, i64>(0))
    };
    let (outbox, passed) = tokio::join!(Outbox::open(&fixture.db), meanwhile);
    let (f, passed) = (
        OutboxFixture {
            outbox: outbox?,
            fixture,
        },
        passed?,
    );

    let after = send().await?;
    assert_eq!(
        old.query_one(&claim, &[&key]).await?.get::<_, i64>(0),
        in_flight
    );
    let mut relay = ManualRelay::start(f.relay(1, 0).poll_interval(OFTEN)).await;
    for id in [passed, after] {
        assert_eq!(relay.next().await.succeed().id, id);
    }
    relay.until(|report| report.delivered == 2).await;
    assert_eq!(f.counts().await, (0, 2, 0));
    assert_eq!(old.execute(V1_DELETE, &[&vec![held, in_flight]]).await?, 2);
    Ok(())
}

#[tokio::test]
async fn an_administrator_can_migrate_a_table_that_another_role_owns() -> anyhow::Result<()> {
    let fixture = version_1().await;
    let schema = fixture.schema().await;
    let hand_over = format!(
        "create role {schema}_owner login; alter schema {schema} owner to {schema}_owner; \
         alter table task_outbox owner to {schema}_owner; alter table task_outbox_version owner to {schema}_owner"
    );
    fixture.observer.batch_execute(&hand_over).await?;
    Outbox::open(&fixture.db).await?;
    let sql = "select pg_get_userbyid(relowner)::text from pg_class where oid = 'task_outbox_ids'::regclass";
    let sequence_owner: String = fixture.observer.query_one(sql, &[]).await?.get(0);
    assert_eq!(sequence_owner, format!("{schema}_owner"));

    let owner = parse(format!(
        "{} user={schema}_owner",
        server().await.connection_string()
    ));
    let db = Database::builder(owner.search_path(&schema)).build()?;
    let outbox = Outbox::open(&db).await?;
    assert!(db.transaction(outbox.enqueue("a", "")).await? > 0);
    Ok(())
}
