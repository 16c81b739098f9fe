//! An executor's sizes as a [`Limit`], which is how every report says "no limit".

use bounded_executor::Capacity;
use spring_reader::Limit;

/// An executor's max is always a number. Boot's number for "no limit", or a larger one, means none.
pub fn thread_limit(max: usize) -> Limit<i32> {
    i32::try_from(max).map_or(Limit::Unbounded, Limit::from_java_int)
}

pub fn queue_limit(queue: Capacity) -> Limit<usize> {
    match queue {
        Capacity::Bounded(slots) => Limit::AtMost(slots),
        Capacity::Unbounded => Limit::Unbounded,
    }
}

/// An executor's max for a sentence, with the words `unlimited` if it has none.
pub fn thread_limit_or(max: usize, unlimited: &str) -> String {
    match thread_limit(max) {
        Limit::AtMost(max) => max.to_string(),
        Limit::Unbounded => unlimited.into(),
    }
}
