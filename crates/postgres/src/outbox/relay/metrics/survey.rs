//! Counts the table's rows by topic. It has a connection of its own, so that neither a full pool nor
//! a large table can hold up a scrape or a relay.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use tokio::time::{Instant, sleep};

use super::{MAX_TOPICS, OTHER_TOPICS, Readings};
use crate::error::Error;
use crate::outbox::relay::connection::{REQUEST_TIMEOUT, RelayConnection, with_timeout};
use crate::outbox::relay::cursor::pause_after;
use crate::outbox::relay::settings::Settings;
use crate::sync::lock;

pub(super) const STATES: [&str; 6] = ["due", "claimed", "delayed", "retrying", "parked", "dead"];
/// The states in which a message keeps the later ones of its key waiting for long.
pub(super) const HOLDING_STATES: [&str; 2] = ["retrying", "dead"];

/// The server's timeout ends a count that the client has given up on.
const SETTINGS: &str = "SET max_parallel_workers_per_gather = 0; SET jit = off; \
                        SET statement_timeout = '20s'; SET idle_session_timeout = 0";

/// For each topic and state: the messages, those of them with a key, and the age of the oldest due
/// one. Past $2 topics, those in $1 and then the largest are kept, and the rest have a null topic.
const COUNT: &str = "\
    WITH counts AS (
        SELECT topic, count(*) AS messages, count(ordering_key) AS keys, min(due_at) AS oldest,
            CASE WHEN relay IS NOT NULL THEN 'claimed' WHEN due_at IS NULL THEN 'dead'
                 WHEN due_at <= now() THEN 'due' WHEN due_at = {schema}.task_outbox_parked() THEN 'parked'
                 WHEN was_due_at IS NULL AND attempts = 0 THEN 'delayed' ELSE 'retrying' END AS state
        FROM {table} GROUP BY topic, state),
    kept AS (SELECT topic FROM counts GROUP BY topic ORDER BY topic = ANY ($1) DESC, sum(messages) DESC LIMIT $2)
    SELECT kept.topic, state, sum(messages)::bigint, sum(keys)::bigint,
        greatest(date_part('epoch', now()) - date_part('epoch', min(oldest)), 0)
    FROM counts LEFT JOIN kept ON kept.topic = counts.topic GROUP BY kept.topic, state";

#[derive(Default, Clone)]
pub(super) struct TopicRows {
    /// By state: all messages, and those with an ordering key.
    pub(super) counts: BTreeMap<String, (i64, i64)>,
    pub(super) oldest_due_seconds: f64,
}

/// Withdraws the counts when the survey ends, as it does with its runtime.
struct Published(Arc<Mutex<Readings>>);

impl Drop for Published {
    fn drop(&mut self) {
        lock(&self.0).rows = None;
    }
}

pub(super) async fn repeat(settings: Arc<Settings>, readings: Arc<Mutex<Readings>>) {
    let (published, mut connection) = (Published(readings), None);
    loop {
        let began = Instant::now();
        let rows = survey(&mut connection, &settings, &published.0).await;
        let rows = rows.inspect_err(|error| tracing::debug!("cannot count the outbox: {error}"));
        lock(&published.0).rows = rows.ok();
        let pause = pause_after(began.elapsed()).max(began.elapsed());
        sleep(pause.max(settings.sweep_interval())).await;
    }
}

/// Keeps `idle` connected, unless it fails.
async fn survey(
    idle: &mut Option<RelayConnection>,
    settings: &Settings,
    readings: &Mutex<Readings>,
) -> Result<BTreeMap<String, TopicRows>, Error> {
    let connection = match idle.take() {
        Some(connection) => connection,
        None => {
            let connection = RelayConnection::open(&settings.options).await?;
            with_timeout(REQUEST_TIMEOUT, connection.client.batch_execute(SETTINGS)).await?;
            connection
        }
    };
    let labelled = Vec::from_iter(lock(readings).deliveries.keys().cloned());
    let (count, max_topics) = (settings.sql(COUNT), MAX_TOPICS as i64);
    let rows = async {
        connection
            .client
            .query(&count, &[&labelled, &max_topics])
            .await
    };
    let rows = with_timeout(REQUEST_TIMEOUT, rows).await?;
    *idle = Some(connection);

    let (mut readings, mut topics) = (lock(readings), BTreeMap::<_, TopicRows>::new());
    for row in &rows {
        let label = readings.label(row.get::<_, Option<&str>>(0).unwrap_or(OTHER_TOPICS));
        let topic = topics.entry(label.to_owned()).or_default();
        let (messages, keys) = topic.counts.entry(row.get(1)).or_default();
        *messages += row.get::<_, i64>(2);
        *keys += row.get::<_, i64>(3);
        topic.oldest_due_seconds = topic.oldest_due_seconds.max(row.get(4));
    }
    Ok(topics)
}
