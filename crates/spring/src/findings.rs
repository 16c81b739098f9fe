//! What is wrong or risky in a pool's settings, and what to change.

use super::source::Origin;
use super::{NO_LIMIT, Settings};

#[derive(Debug)]
pub struct Finding {
    pub id: &'static str,
    pub origin: Origin,
    pub message: String,
    /// Boot itself would fail.
    pub fatal: bool,
}

impl Finding {
    pub(super) fn warning(id: &'static str, origin: Origin, message: impl Into<String>) -> Self {
        Self {
            id,
            origin,
            message: message.into(),
            fatal: false,
        }
    }

    pub(super) fn invalid(origin: Origin, message: impl Into<String>) -> Self {
        Self {
            fatal: true,
            ..Self::warning("invalid-value", origin, message)
        }
    }
}

pub(super) fn review(settings: &Settings, findings: &mut Vec<Finding>) {
    let Settings {
        keep_alive,
        await_termination,
        await_period,
        virtual_threads,
        ..
    } = settings;
    for (key, span, origin) in [
        (keep_alive.key, Some(keep_alive.value), &keep_alive.origin),
        (await_period.key, await_period.value, &await_period.origin),
    ] {
        if let Some(millis) = span
            .filter(|span| !span.has_unit && span.nanos != 0)
            .map(|span| span.millis())
        {
            let message = format!(
                "{key} has no unit, so it means {millis} milliseconds: add the unit that you mean, s or ms"
            );
            findings.push(Finding::warning("bare-duration", origin.clone(), message));
        }
    }
    if await_termination.value
        && !await_period.is_invalid
        && await_period.value.is_none_or(|period| period.millis() <= 0)
    {
        let message = "await-termination only lets the queue run, and nothing waits for it: set shutdown.await-termination-period, such as 30s";
        findings.push(Finding::warning(
            "await-without-period",
            await_termination.origin.clone(),
            message,
        ));
    }
    if virtual_threads.value {
        let message = "virtual threads are on, so every pool.* key is ignored and each task gets a thread: bound them with simple.concurrency-limit";
        findings.push(Finding::warning(
            "virtual-threads",
            virtual_threads.origin.clone(),
            message,
        ));
    } else {
        review_start(settings, findings);
        review_bounds(settings, findings);
    }
    findings.sort_by_key(|finding| !finding.fatal);
}

/// The bean is lazy, so these fail at the first asynchronous call, and mostly with no message.
fn review_start(settings: &Settings, findings: &mut Vec<Finding>) {
    let Settings {
        core,
        max,
        keep_alive,
        core_timeout,
        ..
    } = settings;
    let mut cannot_start = |origin: &Origin, message: &str| {
        findings.push(Finding::invalid(
            origin.clone(),
            format!("the pool cannot start: {message}"),
        ))
    };
    if core.value < 0 {
        cannot_start(&core.origin, "pool.core-size must be 0 or more");
    }
    if max.value <= 0 {
        cannot_start(&max.origin, "pool.max-size must be 1 or more");
    }
    match settings.keep_alive_seconds() {
        ..0 => cannot_start(
            &keep_alive.origin,
            "pool.keep-alive must be from 0 to 2147483647 seconds",
        ),
        0 if core_timeout.value => cannot_start(
            &keep_alive.origin,
            "pool.keep-alive is cut down to 0 whole seconds, and core threads time out: make it 1s or more",
        ),
        _ => {}
    }
    if 0 < max.value && max.value < core.value && !core.is_invalid {
        let message = format!(
            "pool.max-size ({}) is below pool.core-size ({}, {}), so Boot fails on first use: lower the core size or raise the maximum",
            max.value, core.value, core.origin
        );
        findings.push(Finding {
            fatal: true,
            ..Finding::warning("max-below-core", max.origin.clone(), message)
        });
    }
}

fn review_bounds(
    Settings {
        core, max, queue, ..
    }: &Settings,
    findings: &mut Vec<Finding>,
) {
    if queue.is_invalid {
        return;
    }
    if queue.value == NO_LIMIT {
        let message = "the queue has no bound, so overload piles up in memory and nothing is refused: set pool.queue-capacity, and pool.max-size with it";
        findings.push(Finding::warning(
            "unbounded-queue",
            queue.origin.clone(),
            message,
        ));
        if max.origin != Origin::Default && !max.is_invalid && max.value > core.value {
            let message = format!(
                "pool.max-size ({}) is never reached, as the pool grows past its core size only when the queue is full: set pool.queue-capacity",
                max.value
            );
            findings.push(Finding::warning(
                "max-unreachable",
                max.origin.clone(),
                message,
            ));
        }
    } else if max.value == NO_LIMIT && !max.is_invalid {
        let origin = if max.origin == Origin::Default {
            &queue.origin
        } else {
            &max.origin
        };
        let message = "once the queue is full every task starts a thread, with no limit, and nothing is refused: set pool.max-size";
        findings.push(Finding::warning(
            "unbounded-threads",
            origin.clone(),
            message,
        ));
    }
}
