//! A run's bottleneck, in sentences.

use super::time;
use crate::load::bottleneck::{Bottleneck, Supply};
use crate::load::{Run, StopReason};
use crate::ui::limit::queue_limit;
use crate::ui::text::counted;
use spring_reader::Limit;

/// The supply that the verdict speaks of. There is none if no rate would be safe.
pub fn supply(run: &Run) -> Option<Supply> {
    match run.bottleneck() {
        Bottleneck::Connections if run.can_starve() => None,
        Bottleneck::Callers if run.sums.stranded_callers > 0 => None,
        Bottleneck::None => run.scarcest().filter(|_| !run.can_starve()),
        resource => run.supply(resource),
    }
}

pub fn verdict(run: &Run) -> String {
    let bottleneck = run.bottleneck();
    let finding = match bottleneck {
        Bottleneck::None => "there is no bottleneck",
        Bottleneck::Undecided if run.offered == 0 => {
            "there is no verdict, as nothing arrived in the time of --for"
        }
        Bottleneck::Undecided if run.stop_reason == StopReason::ThreadCap => {
            "there is no verdict, as the pool grew past what `load` will start"
        }
        Bottleneck::Undecided => {
            "there is no verdict, as too many tasks failed or outlasted --drain"
        }
        Bottleneck::Threads => "the bottleneck is the pool's threads",
        Bottleneck::Connections => "the bottleneck is the connections",
        Bottleneck::Callers => "the bottleneck is the callers",
        Bottleneck::Cpu => "the bottleneck is this machine's processors",
    };
    let reason = match (bottleneck, supply(run)) {
        (Bottleneck::None, Some(supply)) => {
            format!(". The nearest limit: {}", capacity(supply, run))
        }
        (_, Some(supply)) if supply.capacity() > run.scenario.rate => {
            format!(": {}, but the arrivals bunch up", capacity(supply, run))
        }
        (_, Some(supply)) => format!(": {}", capacity(supply, run)),
        (Bottleneck::Connections, None) if run.can_starve() => format!(
            ": each request holds one while it waits for a task that needs another, so with {} waiting at once no task can run",
            counted(run.scenario.connections.unwrap_or(0), "request")
        ),
        (Bottleneck::Callers, None) if run.sums.stranded_callers > 0 => {
            format!(
                ": {} will wait for ever, each for a task that was discarded",
                counted(run.sums.stranded_callers as usize, "caller")
            )
        }
        _ => String::new(),
    };
    let experiment = run
        .experiment()
        .map(|name| format!(" `chapter31 run {name}` shows why."));
    format!("{finding}{reason}.{}", experiment.unwrap_or_default())
}

/// Such as "5 connections held 100ms each serve 50 a second".
fn capacity(supply: Supply, run: &Run) -> String {
    let (noun, verb) = match supply.resource {
        Bottleneck::Connections => ("connection", "held"),
        Bottleneck::Callers => ("caller", "busy for"),
        Bottleneck::Cpu => ("core", "used for"),
        _ => ("thread", "busy for"),
    };
    let (rate, each) = (supply.capacity(), time(supply.each));
    let rate = if rate < 10.0 {
        format!("{rate:.2}")
    } else {
        format!("{rate:.0}")
    };
    let serve = if supply.count == 1 {
        "a request serves"
    } else {
        "each serve"
    };
    let aside = match (supply.resource, queue_limit(run.scenario.pool.queue)) {
        (Bottleneck::Threads, _) if run.ran_on_caller > 0 => " (the callers ran the rest)".into(),
        (Bottleneck::Threads, Limit::AtMost(slots)) if run.stays_at_core() => {
            format!(" (more start only once {slots} tasks are queued)")
        }
        (Bottleneck::Threads, _) if run.stays_at_core() => {
            " (no more start, as the queue has no bound)".into()
        }
        _ => String::new(),
    };
    format!(
        "{} {verb} {each} {serve} {rate} a second{aside}",
        counted(supply.count, noun)
    )
}
