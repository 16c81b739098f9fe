//! Builds a real executor from Boot's settings.

use std::time::Duration;

use bounded_executor::{Builder, Capacity};
use spring_reader::{Limit, Settings};

/// Gives `builder` the sizes and keep-alive of Boot's pool, which always aborts when it is full.
/// The settings must be ones that Boot can start with.
pub fn configure_pool(builder: Builder, settings: &Settings) -> Builder {
    let count = |number: i32| usize::try_from(number).unwrap_or(0);
    let queue = match settings.queue.value {
        Limit::AtMost(slots) => Capacity::Bounded(count(slots)),
        Limit::Unbounded => Capacity::Unbounded,
    };
    let keep_alive = Duration::from_secs(count(settings.keep_alive_seconds()) as u64);
    builder
        .core(count(settings.core.value.to_java_int()))
        .max(count(settings.max.value.to_java_int()))
        .queue(queue)
        .keep_alive(keep_alive)
        .core_timeout(settings.core_timeout.value)
}
