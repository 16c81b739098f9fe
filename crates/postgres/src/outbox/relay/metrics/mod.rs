//! The outbox's Prometheus metrics. A scrape reads memory only: relays count their deliveries, and
//! [`survey`] counts the table in the background.

mod encode;
mod survey;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};

use bounded_executor::Metrics;

use tokio::task::AbortHandle;

use super::deliveries::Observer;
use super::outcome::{Outcome, Verdict};
use super::settings::Settings;
use super::status::RelayProbe;
use crate::sync::lock;
use survey::TopicRows;

/// Topics come from the data, so only this many get a label of their own.
const MAX_TOPICS: usize = 100;
/// The label of all the others.
const OTHER_TOPICS: &str = "(other)";

const OUTCOMES: [&str; 4] = ["delivered", "failed", "postponed", "given_up"];

/// The values of the labels `database` and `table`.
type OutboxName = (Arc<str>, String);

/// Every outbox of one [`Metrics`] that has a relay.
#[derive(Default)]
struct Outboxes(Mutex<BTreeMap<OutboxName, Weak<Exported>>>);

/// One outbox's metrics, which its relays share. The survey ends with the last of them.
struct Exported {
    readings: Arc<Mutex<Readings>>,
    survey: AbortHandle,
}

#[derive(Default, Clone)]
struct Readings {
    /// The topics that have a label, each with its count of each of [`OUTCOMES`].
    deliveries: BTreeMap<String, [u64; OUTCOMES.len()]>,
    /// By label. `None` unless the latest survey succeeded.
    rows: Option<BTreeMap<String, TopicRows>>,
    /// Each with the name of its executor.
    relays: Vec<Weak<(String, RelayProbe)>>,
}

impl Readings {
    /// Gives the topic a label of its own, if it has none and there is room.
    fn label<'a>(&mut self, topic: &'a str) -> &'a str {
        if self.deliveries.contains_key(topic) {
            return topic;
        }
        let has_room = self.deliveries.len()
            < MAX_TOPICS + usize::from(self.deliveries.contains_key(OTHER_TOPICS));
        let label = if has_room { topic } else { OTHER_TOPICS };
        self.deliveries.entry(label.to_owned()).or_default();
        label
    }

    fn count(&mut self, topic: &str, outcome: &Outcome) {
        let index = match outcome {
            Outcome::Handled(Verdict::Delivered) => 0,
            Outcome::Failed(_) => 1,
            Outcome::Handled(Verdict::RetryAfter(_)) => 2,
            Outcome::Handled(Verdict::GiveUp(_)) => 3,
            Outcome::NotStarted | Outcome::NotFirst => return,
        };
        let label = self.label(topic);
        if let Some(counts) = self.deliveries.get_mut(label) {
            counts[index] += 1;
        }
    }
}

impl Drop for Exported {
    fn drop(&mut self) {
        self.survey.abort();
    }
}

/// Lists a relay in `metrics` for as long as the returned observer lives.
pub(super) fn export(
    (metrics, database): &(Metrics, Arc<str>),
    settings: &Arc<Settings>,
    executor: &str,
    probe: RelayProbe,
) -> Observer {
    let outboxes = metrics.collector::<Outboxes>();
    let mut outboxes = lock(&outboxes.0);
    outboxes.retain(|_, outbox| outbox.strong_count() > 0);
    let name = (Arc::clone(database), settings.table.clone());
    let listed = outboxes.entry(name).or_default();
    let outbox = listed.upgrade().unwrap_or_else(|| {
        let readings = Arc::<Mutex<Readings>>::default();
        let survey = tokio::spawn(survey::repeat(Arc::clone(settings), Arc::clone(&readings)));
        let survey = survey.abort_handle();
        Arc::new(Exported { readings, survey })
    });
    *listed = Arc::downgrade(&outbox);

    let relay = Arc::new((executor.to_owned(), probe));
    let mut readings = lock(&outbox.readings);
    readings.relays.retain(|relay| relay.strong_count() > 0);
    readings.relays.push(Arc::downgrade(&relay));
    for topic in settings.topics.iter().flatten() {
        readings.label(topic);
    }
    drop(readings);
    Arc::new(move |topic, outcome| {
        let _listed = &relay;
        lock(&outbox.readings).count(topic, outcome);
    })
}
