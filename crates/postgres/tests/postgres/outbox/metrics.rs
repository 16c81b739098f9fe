//! The outbox's Prometheus metrics.

use std::time::Duration;

use bounded_executor::{Executor, Metrics};
use task_postgres::Verdict;
use tokio::time::timeout;

use crate::support::fixture::{Fixture, TEST_TIMEOUT};
use crate::support::outbox::{ManualRelay, NEVER, OFTEN, OutboxFixture};

struct Watched {
    f: OutboxFixture,
    metrics: Metrics,
    /// The labels that every series starts with.
    labels: String,
}

impl Watched {
    async fn new() -> Self {
        let metrics = Metrics::new();
        let fixture = Fixture::with(|db| db.metrics(&metrics, "shop")).await;
        let labels = format!(
            r#"database="shop",table="{}.task_outbox""#,
            fixture.schema().await
        );
        let f = OutboxFixture::on(fixture).await;
        Self { f, metrics, labels }
    }

    async fn until(&self, family: &str, labels: &str, condition: impl Fn(f64) -> bool) {
        let series = format!("{family}{{{},{labels}}} ", self.labels);
        let value = || {
            let page = self.metrics.render();
            page.lines()
                .find_map(|line| line.strip_prefix(&series)?.parse().ok())
        };
        let reached = async {
            while !value().is_some_and(&condition) {
                tokio::task::yield_now().await;
            }
        };
        let reached = timeout(TEST_TIMEOUT, reached).await;
        assert!(reached.is_ok(), "{series} in {}", self.metrics.render());
    }
}

#[tokio::test]
async fn every_state_and_held_key_shows_while_the_pool_is_taken() -> anyhow::Result<()> {
    let watched = Watched::new().await;
    let f = &watched.f;
    let relay = f.relay(1, 0).topics(["a"]).backoff(NEVER, NEVER);
    let mut relay = ManualRelay::start(relay.poll_interval(OFTEN)).await;
    f.send_keyed("a", "dead").await;
    relay.next().await.decide(Verdict::GiveUp("no".into()));
    f.send_keyed("a", "retrying").await;
    relay.next().await.fail("no");
    f.send_keyed("a", "dead").await;
    f.until_parked(1).await;
    f.send("a").await;
    relay.next().await.succeed();
    f.send("a").await;
    let _claimed = relay.next().await;
    f.sql(r#"select task_outbox_enqueue('a', '', delay => '1 day');
        insert into task_outbox (topic, payload, due_at) values (e'b"\n', '', now() - interval '1 hour')"#).await;

    let scrape = async {
        let (one, odd) = (|value| value == 1.0, r#"topic="b\"\n""#);
        for state in ["claimed", "delayed", "retrying", "parked", "dead"] {
            watched
                .until(
                    "outbox_messages",
                    &format!(r#"topic="a",state="{state}""#),
                    one,
                )
                .await;
        }
        for state in ["retrying", "dead"] {
            watched
                .until(
                    "outbox_held_keys",
                    &format!(r#"topic="a",state="{state}""#),
                    one,
                )
                .await;
        }
        for outcome in ["delivered", "failed", "given_up"] {
            let labels = format!(r#"topic="a",outcome="{outcome}""#);
            watched.until("outbox_deliveries_total", &labels, one).await;
        }
        watched
            .until("outbox_messages", &format!(r#"{odd},state="due""#), one)
            .await;
        watched
            .until("outbox_oldest_due_seconds", odd, |age| age >= 3600.0)
            .await;
        watched
            .until("outbox_oldest_due_seconds", r#"topic="a""#, |age| {
                age == 0.0
            })
            .await;
        anyhow::Ok(())
    };
    f.fixture.db.transaction(scrape).await
}

#[tokio::test]
async fn topics_past_the_limit_share_one_label() {
    let watched = Watched::new().await;
    let f = &watched.f;
    f.sql("select task_outbox_enqueue('t' || n, '') from generate_series(1, 500) n")
        .await;
    let relay = f.relay(1, 0).topics(["mine"]).poll_interval(OFTEN);
    let _relay = ManualRelay::start(relay).await;
    let others = r#"topic="(other)",state="due""#;
    watched
        .until("outbox_messages", others, |count| count == 401.0)
        .await;

    let all = f.relay(1, 99).start(async |_| anyhow::Ok(())).await;
    let _all = all.unwrap();
    let others = r#"topic="(other)",outcome="delivered""#;
    watched
        .until("outbox_deliveries_total", others, |count| count == 401.0)
        .await;
    let page = watched.metrics.render();
    let ages = page
        .lines()
        .filter(|line| line.starts_with("outbox_oldest_due_seconds"));
    assert_eq!(ages.count(), 101);
    assert_eq!(page.matches("# TYPE outbox_messages").count(), 1);
}

#[tokio::test]
async fn a_relay_that_has_ended_is_unhealthy_until_it_is_dropped() -> anyhow::Result<()> {
    let watched = Watched::new().await;
    let executor = Executor::builder("mail").build()?;
    let relay = watched.f.outbox.relay(&executor).poll_interval(OFTEN);
    let relay = ManualRelay::start(relay).await;
    let (family, labels) = ("outbox_relay_healthy", r#"executor="mail""#);
    watched.until(family, labels, |value| value == 1.0).await;
    executor.shutdown();
    watched.until(family, labels, |value| value == 0.0).await;

    relay.inner.stop(Duration::MAX).await?;
    watched.f.fixture.db.close();
    watched.f.fixture.until_sessions("true", 0).await;
    assert!(!watched.metrics.render().contains("outbox_"));
    Ok(())
}
