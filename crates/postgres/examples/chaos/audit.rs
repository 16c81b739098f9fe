//! Compares what was sent, what the server kept and what arrived.

use std::collections::{HashMap, HashSet};
use std::time::SystemTime;

use crate::Sent;
use crate::orders::Order;
use crate::producer::Outcomes;
use crate::relays::{Event, Step};

#[derive(Clone, Copy)]
enum Expect {
    Any,
    Zero,
    ZeroWithoutFaults,
    /// With none of these, a check had nothing to judge.
    AboveZero,
}

/// The handler calls for one message. A position is an index into the log of events.
struct Calls {
    first_began_at: SystemTime,
    first_began: usize,
    first_delivered: Option<usize>,
    deliveries: usize,
}

/// Prints each count, and returns whether all are as they must be.
pub fn report(outcomes: &Outcomes, orders: &[Order], events: &[Event], has_faults: bool) -> bool {
    let mut passed = true;
    for (name, count, expect) in counts(outcomes, orders, events) {
        let complaint = match expect {
            Expect::Zero if count > 0 => "  FAILED: must be 0",
            Expect::ZeroWithoutFaults if count > 0 && !has_faults => "  FAILED: must be 0",
            Expect::AboveZero if count == 0 => "  FAILED: nothing to judge; send more messages",
            _ => "",
        };
        println!("{name}={count}{complaint}");
        passed &= complaint.is_empty();
    }
    passed
}

fn counts(
    outcomes: &Outcomes,
    orders: &[Order],
    events: &[Event],
) -> Vec<(&'static str, usize, Expect)> {
    let calls = calls_by_message(events);
    let began = |order: &Order| Some(calls.get(&order.sent)?.first_began);
    let delivered = |order: &Order| calls.get(&order.sent)?.first_delivered;

    let surviving: HashSet<Sent> = orders.iter().map(|order| order.sent).collect();
    let committed = outcomes.committed.iter();
    let not_rolled_back: HashSet<&Sent> = committed.clone().chain(&outcomes.unknown).collect();
    let messages: HashSet<&Sent> = not_rolled_back
        .iter()
        .copied()
        .chain(calls.keys())
        .collect();
    let ids: HashSet<i64> = messages.iter().map(|sent| sent.id).collect();
    // The server confirmed these commits and then lost them. Their messages may or may not arrive.
    let lost = committed.filter(|sent| !surviving.contains(sent));
    let undelivered = orders.iter().filter(|order| delivered(order).is_none());
    let duplicates = calls
        .values()
        .map(|calls| calls.deliveries.saturating_sub(1));

    let delayed = orders
        .iter()
        .filter_map(|order| Some((order.not_before?, calls.get(&order.sent)?)));
    let early = delayed
        .clone()
        .filter(|(not_before, calls)| calls.first_began_at < *not_before);

    // No handler may even begin a message until the one before it has been delivered.
    let successions = orders
        .array_windows()
        .filter(|[a, b]| a.key.is_some() && a.key == b.key);
    let overtaking = successions.clone().filter(|[earlier, later]| {
        began(later).is_some_and(|began| delivered(earlier).is_none_or(|end| began < end))
    });

    let put_off = events.iter().filter(|event| event.step == Step::PutOff);
    vec![
        ("surviving", surviving.len(), Expect::AboveZero),
        ("delayed", delayed.count(), Expect::AboveZero),
        (
            "behind_another_of_its_key",
            successions.count(),
            Expect::AboveZero,
        ),
        ("rolled_back", outcomes.rolled_back, Expect::Any),
        ("failed_or_postponed_calls", put_off.count(), Expect::Any),
        ("undelivered", undelivered.count(), Expect::Zero),
        (
            "rolled_back_delivered",
            messages.len() - not_rolled_back.len(),
            Expect::Zero,
        ),
        ("reused_ids", messages.len() - ids.len(), Expect::Zero),
        ("early", early.count(), Expect::Zero),
        ("overtaking", overtaking.count(), Expect::Zero),
        ("lost_by_server", lost.count(), Expect::ZeroWithoutFaults),
        ("duplicates", duplicates.sum(), Expect::ZeroWithoutFaults),
        (
            "overlapping",
            overlapping(orders, events),
            Expect::ZeroWithoutFaults,
        ),
    ]
}

fn calls_by_message(events: &[Event]) -> HashMap<Sent, Calls> {
    let mut all = HashMap::new();
    for (position, event) in events.iter().enumerate() {
        let calls = all.entry(event.sent).or_insert(Calls {
            first_began_at: event.at,
            first_began: position,
            first_delivered: None,
            deliveries: 0,
        });
        if event.step == Step::Delivered {
            calls.first_delivered.get_or_insert(position);
            calls.deliveries += 1;
        }
    }
    all
}

/// Counts the calls that ended after another call for their key had begun or ended.
fn overlapping(orders: &[Order], events: &[Event]) -> usize {
    let keyed = orders
        .iter()
        .filter_map(|order| Some((order.sent, order.key.as_ref()?)));
    let keys: HashMap<_, _> = keyed.collect();
    let (mut latest, mut count) = (HashMap::new(), 0);
    for event in events {
        let Some(key) = keys.get(&event.sent) else {
            continue;
        };
        let previous = latest.insert(key, (event.sent, event.step));
        if event.step != Step::Began && previous != Some((event.sent, Step::Began)) {
            count += 1;
        }
    }
    count
}
