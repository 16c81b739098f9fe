//! What a scrape says of the pool.

use std::time::Duration;

use bounded_executor::{Executor, Metrics};
use futures_util::poll;
use task_postgres::{BuildError, Database, Error, TransactionOptions};

use crate::support::fixture::{Fixture, assert_fails, options};

#[track_caller]
fn assert_shows(metrics: &Metrics, expected: &[(&str, u32)]) {
    let page = metrics.render();
    for (name, value) in expected {
        let line = format!(r#"database_{name}{{database="shop"}} {value}"#);
        assert!(page.lines().any(|shown| shown == line), "{line}:\n{page}");
    }
}

#[tokio::test]
async fn a_full_pool_is_scraped_and_a_dropped_waiter_is_not_counted() -> Result<(), Error> {
    let metrics = Metrics::new();
    let f = Fixture::with(|db| db.metrics(&metrics, "shop")).await;
    let body = async {
        let independent = TransactionOptions::new().independent();
        let mut waiter = Box::pin(f.db.transaction_with(independent, f.insert(1)));
        assert!(poll!(&mut waiter).is_pending());
        let full = [("leases", 1), ("idle_connections", 0), ("waiters", 1)];
        assert_shows(&metrics, &full);
        drop(waiter);
        assert_shows(&metrics, &[("waiters", 0), ("max_connections", 1)]);
        f.insert(2).await
    };
    f.db.transaction(body).await?;
    assert_shows(&metrics, &[("leases", 0), ("idle_connections", 1)]);
    let totals = [("lease_wait_seconds_count", 1), ("lease_timeouts_total", 0)];
    assert_shows(&metrics, &totals);
    Ok(())
}

#[tokio::test]
async fn a_timeout_is_counted() {
    let metrics = Metrics::new();
    let f = Fixture::with(|db| db.lease_timeout(Duration::ZERO).metrics(&metrics, "shop")).await;
    let independent = TransactionOptions::new().independent();
    let needs_a_second = f.db.transaction_with(independent, f.insert(1));
    let outcome = f.db.transaction(needs_a_second).await;
    assert_fails!(outcome, Error::Starved { .. });
    assert_shows(&metrics, &[("lease_timeouts_total", 1), ("waiters", 0)]);
}

#[tokio::test]
async fn a_dropped_database_closes_its_connections_and_frees_its_name() {
    let (metrics, f) = (Metrics::new(), Fixture::new().await);
    let builder = Database::builder(f.db.connect_options().clone()).metrics(&metrics, "shop");
    let db = builder.clone().build().unwrap();
    db.execute("select", &[]).await.unwrap();
    f.until_sessions("true", 1).await;
    let refused = builder.clone().build().unwrap_err();
    assert_eq!(refused, BuildError::NameInMetrics("shop".into()));
    assert_shows(&metrics, &[("idle_connections", 1)]);
    drop(db);
    f.until_sessions("true", 0).await;
    assert!(!metrics.render().contains("shop"));
    builder.build().unwrap();
}

#[tokio::test]
async fn one_page_describes_each_family_once_and_keeps_names_as_text() {
    let (metrics, options) = (Metrics::new(), options().await);
    let _executor = Executor::builder("mail").metrics(&metrics).build().unwrap();
    let named = |name| Database::builder(options.clone()).metrics(&metrics, name);
    let _databases = ["shop", "a\"b\\\nc"].map(|name| named(name).build().unwrap());
    let page = metrics.render();
    for text in [
        "# TYPE database_leases gauge",
        r#"database_leases{database="shop"} 0"#,
        r#"database_leases{database="a\"b\\\nc"} 0"#,
        r#"executor_submitted_total{executor="mail"} 0"#,
        "# EOF",
    ] {
        assert_eq!(page.matches(text).count(), 1, "{text}:\n{page}");
    }
}
