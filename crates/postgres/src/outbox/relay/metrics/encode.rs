//! The outbox's metric families, as a scrape shows them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Weak;

use bounded_executor::MetricFamilies;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;

use super::survey::{HOLDING_STATES, STATES, TopicRows};
use super::{OUTCOMES, OutboxName, Outboxes, Readings};

use crate::sync::lock;

/// A family's values for one outbox, each with its labels beyond `database` and `table`.
type Series<M> = Vec<(Vec<(&'static str, String)>, M)>;

impl MetricFamilies for Outboxes {
    fn encode(&self, encoder: &mut DescriptorEncoder<'_>) -> fmt::Result {
        let read = |(name, outbox): (&OutboxName, &Weak<super::Exported>)| {
            Some((name.clone(), lock(&outbox.upgrade()?.readings).clone()))
        };
        let outboxes = lock(&self.0).iter().filter_map(read).collect();
        let mut scrape = Scrape { encoder, outboxes };
        scrape.family("outbox_deliveries", "Handler calls.", deliveries)?;
        scrape.family("outbox_messages", "Messages in the table.", |readings| {
            by_state(readings, &STATES, |(messages, _)| messages)
        })?;
        scrape.family(
            "outbox_held_keys",
            "Ordering keys whose first message waits for a retry or is dead.",
            |readings| by_state(readings, &HOLDING_STATES, |(_, keys)| keys),
        )?;
        scrape.family(
            "outbox_oldest_due_seconds",
            "How long the oldest unclaimed message has been due.",
            oldest_due,
        )?;
        scrape.family("outbox_relay_healthy", "1 if it works.", healthy)
    }
}

struct Scrape<'a, 'b> {
    encoder: &'a mut DescriptorEncoder<'b>,
    outboxes: Vec<(OutboxName, Readings)>,
}

impl Scrape<'_, '_> {
    fn family<M: EncodeMetric>(
        &mut self,
        name: &str,
        help: &str,
        read: impl Fn(&Readings) -> Series<M>,
    ) -> fmt::Result {
        let mut all = Series::new();
        for ((database, table), readings) in &self.outboxes {
            for (labels, value) in read(readings) {
                let outbox = [("database", database.to_string()), ("table", table.clone())];
                all.push((outbox.into_iter().chain(labels).collect(), value));
            }
        }
        let Some(kind) = all.first().map(|(_, value)| value.metric_type()) else {
            return Ok(());
        };
        let mut family = self.encoder.encode_descriptor(name, help, None, kind)?;
        all.iter()
            .try_for_each(|(labels, value)| value.encode(family.encode_family(labels)?))
    }
}

fn deliveries(readings: &Readings) -> Series<ConstCounter> {
    let mut series = Series::new();
    for (topic, counts) in &readings.deliveries {
        for (outcome, count) in OUTCOMES.into_iter().zip(counts) {
            let labels = vec![("topic", topic.clone()), ("outcome", outcome.to_owned())];
            series.push((labels, ConstCounter::new(*count)));
        }
    }
    series
}

/// Every labelled topic, also if it has no rows. None at all while the survey fails.
fn surveyed(readings: &Readings) -> impl Iterator<Item = (&String, TopicRows)> {
    readings.deliveries.keys().filter_map(|topic| {
        let rows = readings.rows.as_ref()?.get(topic);
        Some((topic, rows.cloned().unwrap_or_default()))
    })
}

fn by_state(
    readings: &Readings,
    states: &[&str],
    pick: fn((i64, i64)) -> i64,
) -> Series<ConstGauge> {
    let mut series = Series::new();
    for (topic, rows) in surveyed(readings) {
        for &state in states {
            let count = rows.counts.get(state).copied().map_or(0, pick);
            let labels = vec![("topic", topic.clone()), ("state", state.to_owned())];
            series.push((labels, ConstGauge::new(count)));
        }
    }
    series
}

fn oldest_due(readings: &Readings) -> Series<ConstGauge<f64>> {
    let series = surveyed(readings).map(|(topic, rows)| {
        let labels = vec![("topic", topic.clone())];
        (labels, ConstGauge::new(rows.oldest_due_seconds))
    });
    series.collect()
}

/// Relays on one executor share a series, which is 1 only if all of them work.
fn healthy(readings: &Readings) -> Series<ConstGauge> {
    let mut executors = BTreeMap::new();
    for relay in readings.relays.iter().filter_map(Weak::upgrade) {
        let (executor, probe) = &*relay;
        *executors.entry(executor.clone()).or_insert(true) &= probe.health().is_ok();
    }
    let series = executors.into_iter().map(|(executor, works)| {
        let labels = vec![("executor", executor)];
        (labels, ConstGauge::new(i64::from(works)))
    });
    series.collect()
}
