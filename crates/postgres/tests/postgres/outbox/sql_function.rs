//! Enqueuing from plain connections and triggers, through `task_outbox_enqueue`.

use std::collections::BTreeMap;

use task_postgres::SqlState;

use crate::support::fixture::{parse, server};
use crate::support::outbox::{ManualRelay, OutboxFixture};

#[tokio::test]
async fn a_commit_is_delivered_by_notification_and_a_rollback_is_not() -> anyhow::Result<()> {
    let f = OutboxFixture::new().await;
    let mut relay = ManualRelay::start(f.relay(1, 9).topics(["汉字"])).await;
    let mut plain = f.connect().await;
    let enqueue = "select task_outbox_enqueue('汉字', $1::bytea)";

    let undone = plain.transaction().await?;
    undone.execute(enqueue, &[&&b"undone"[..]]).await?;
    undone.rollback().await?;
    let kept = plain.transaction().await?;
    let id: i64 = kept.query_one(enqueue, &[&&b"\0\xff"[..]]).await?.get(0);
    assert_eq!(f.counts().await, (0, 0, 0));
    kept.commit().await?;

    let message = relay.next().await.succeed();
    assert_eq!((message.id, &*message.payload), (id, &b"\0\xff"[..]));
    relay.until(|report| report.delivered == 1).await;
    assert_eq!(f.counts().await, (0, 0, 0));
    Ok(())
}

#[tokio::test]
async fn a_trigger_of_a_role_with_few_rights_and_another_search_path_enqueues() -> anyhow::Result<()>
{
    let f = OutboxFixture::new().await;
    let schema = f.fixture.schema().await;
    f.sql(&format!(
        r#"create role {schema}_java login; grant usage on schema {schema} to {schema}_java;
        grant insert on orders to {schema}_java; grant insert, select (id) on task_outbox to {schema}_java;
        create function announce() returns trigger language plpgsql as $$ begin
            perform {schema}.task_outbox_enqueue('placed', '"a\n"', ordering_key => new.id::text,
                headers => jsonb_build_object('tenant', 7, 'from', 'sql'));
            return null; end $$;
        create trigger announce after insert on orders for each row execute function announce()"#
    ))
    .await;
    let mut relay = ManualRelay::start(f.relay(1, 0)).await;
    let address = server().await.connection_string();
    let java = parse(format!("{address} user={schema}_java"))
        .connect()
        .await?;
    let decoy = "create temp table task_outbox (); create temp table task_outbox_turns ()";
    java.batch_execute(&format!("{decoy}; insert into {schema}.orders values (31)"))
        .await?;

    let message = relay.next().await.succeed();
    assert_eq!(message.json::<String>()?, "a\n");
    assert_eq!(message.ordering_key.as_deref(), Some("31"));
    let headers = [("tenant".into(), "7".into()), ("from".into(), "sql".into())];
    assert_eq!(message.headers, BTreeMap::from(headers));
    Ok(())
}

#[tokio::test]
async fn it_delays_and_stays_quiet_when_told_to() -> anyhow::Result<()> {
    let f = OutboxFixture::new().await;
    let options = f.fixture.db.connect_options();
    let (listener, mut notifications) = options.connect_with_notifications().await?;
    let table: u32 = f.value("select 'task_outbox'::regclass::oid").await;
    listener
        .batch_execute(&format!("listen task_outbox_{table}"))
        .await?;
    f.sql("select task_outbox_enqueue('a', '', notify => false)")
        .await;
    f.sql("select task_outbox_enqueue('b', '', delay => '1 hour')")
        .await;
    assert_eq!(notifications.recv().await?.payload(), "62");
    let waiting = "select string_agg(topic, ',') from task_outbox where due_at > now() + '50 min'";
    assert_eq!(f.value::<String>(waiting).await, "b");
    Ok(())
}

#[tokio::test]
async fn it_has_the_limits_of_the_rust_api() {
    let f = OutboxFixture::new().await;
    let call = async |arguments: &str| {
        let sql = format!("select task_outbox_enqueue({arguments})");
        f.fixture.observer.batch_execute(&sql).await
    };
    for (part, limit, arguments) in [
        ("topic", 255, "repeat('x', N), ''"),
        ("payload", 1 << 20, "'a', repeat('x', N)"),
        (
            "ordering key",
            255,
            "'a', '', ordering_key => repeat('x', N)",
        ),
        (
            "headers",
            8192,
            "'a', '', headers => jsonb_build_object('a', repeat('x', N - 1))",
        ),
    ] {
        call(&arguments.replace('N', &limit.to_string()))
            .await
            .unwrap();
        let refused = call(&arguments.replace('N', &(limit + 1).to_string()))
            .await
            .unwrap_err();
        let message = refused.as_db_error().unwrap().message();
        assert!(
            message.contains(&format!("{part} may have {limit} bytes")),
            "{message}"
        );
    }
    for arguments in [
        "'a', '', delay => '1 s', ordering_key => 'k'",
        "'a', '', delay => '101 years'",
        "'a', '', headers => '[]'",
    ] {
        let refused = call(arguments).await.unwrap_err();
        assert_eq!(refused.code(), Some(&SqlState::INVALID_PARAMETER_VALUE));
    }
    assert_eq!(f.counts().await, (4, 0, 0));
}
