//! Decides what each transaction enqueues, and through which call.

use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;

pub const ORDERS_PER_TRANSACTION: u64 = 10;
pub const TOPICS: [&str; 3] = ["mail", "stock", "expiry"];
const HOT_KEYS: u64 = 4;
/// This many transactions in a row share a key that is never used again.
const TRANSACTIONS_PER_COLD_KEY: u64 = 3;

#[derive(Clone, Copy)]
pub enum Call {
    Enqueue,
    EnqueueAll,
    SqlFunction,
}

/// Orders whose messages differ only in their payloads.
pub struct Group {
    pub numbers: Range<u64>,
    pub call: Call,
    pub topic: &'static str,
    pub key: Option<String>,
    pub delay: Option<Duration>,
}

pub struct Plan {
    pub groups: Vec<Group>,
    pub rolls_back: bool,
}

impl Plan {
    /// The same numbers always get the same plan.
    pub fn new(numbers: Range<u64>) -> Self {
        let transaction = numbers.start / ORDERS_PER_TRANSACTION;
        let mut random = Rng::with_seed(transaction);
        let (hot, cold) = (
            random.u64(..HOT_KEYS),
            transaction / TRANSACTIONS_PER_COLD_KEY,
        );
        let delay = Duration::from_millis(random.u64(1..3000));
        // An even key stays in one topic, and an odd one spans two. The hot key always comes before
        // the cold one, so that producers cannot deadlock.
        let topics = |key: u64| &TOPICS[..=(key % 2) as usize];
        let groups = [
            (0..3, &TOPICS[..], None, None),
            (3..5, topics(hot), Some(format!("hot {hot}")), None),
            (5..8, topics(cold), Some(format!("cold {cold}")), None),
            (8..10, &TOPICS[..], None, Some(delay)),
        ];
        let groups = groups.map(|(offsets, topics, key, delay)| Group {
            numbers: numbers.start + offsets.start..numbers.end.min(numbers.start + offsets.end),
            call: [Call::Enqueue, Call::EnqueueAll, Call::SqlFunction][random.usize(..3)],
            topic: topics[random.usize(..topics.len())],
            key,
            delay,
        });
        Self {
            groups: groups.into(),
            rolls_back: transaction % 10 == 9,
        }
    }
}
