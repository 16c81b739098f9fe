//! One object, with an entry in `runs` for each scenario.

use anyhow::Result;
use serde_json::{Value, json};

use super::verdict::{supply, verdict};
use super::{Report, notes};
use crate::load::goal::Goal;
use crate::load::{Run, Scenario};
use crate::ui::json::document;
use crate::ui::limit::queue_limit;

impl Report<'_> {
    pub fn json(&self) -> Result<String> {
        let Scenario {
            pool,
            connections,
            traffic,
            ..
        } = &self.scenarios[0];
        document(&json!({
            "pool": {
                "threads": pool.threads,
                "core": pool.core,
                "max": pool.max,
                "queue": queue_limit(pool.queue),
                "policy": pool.policy.map(|policy| policy.to_string()),
            },
            "executor": self.executor,
            "sources": self.sources,
            "work": traffic.work.to_string(),
            "burst": traffic.burst,
            "callers": traffic.callers,
            "caller_waits": traffic.caller_waits,
            "caller_in_transaction": traffic.caller_in_transaction,
            "connections": connections,
            "connection_timeout_ms": connections.map(|_| traffic.connection_timeout.as_millis() as u64),
            "seed": traffic.seed,
            "for_s": traffic.window.as_secs_f64(),
            "runs": Vec::from_iter(self.runs.iter().map(|run| entry(run, &self.goal))),
        }))
    }
}

pub fn entry(run: &Run, goal: &Goal) -> Value {
    let Scenario {
        rate,
        pool,
        connections,
        ..
    } = run.scenario;
    let mut entry = json!({
        "rate": if rate.fract() == 0.0 { json!(rate as u64) } else { json!(rate) },
        "core": pool.core,
        "max": pool.max,
        "queue": queue_limit(pool.queue),
        "connections": connections,
        "ending": run.stop_reason,
        "offered_for_s": run.covered.as_secs_f64(),
        "elapsed_s": run.elapsed.as_secs_f64(),
        "offered": run.offered,
        "rejected": run.rejected,
        "discarded": run.discarded,
        "completed": run.completed,
        "failed": run.failed,
        "connection_timeouts": run.connection_timeouts,
        "abandoned": run.abandoned,
        "ran_on_caller": run.ran_on_caller,
        "refused_share": run.refused_share(),
        "throughput": run.throughput(),
        "peak_threads": run.peak_threads,
        "peak_queued": run.peak_queue_len,
        "generator_fell_behind": run.fell_behind().is_some(),
        "waits_censored": run.is_censored(),
        "notes": notes(run),
        "bottleneck": run.bottleneck(),
        "capacity": supply(run).map(|supply| supply.capacity()),
        "verdict": verdict(run),
        "experiment": run.experiment(),
        "misses": goal.misses(run),
    });
    for (name, times) in [
        ("wait", run.wait),
        ("run", run.run),
        ("latency", run.latency),
        ("connection_wait", run.connection_wait),
        ("generator_lag", run.lag),
    ] {
        let times = times.map(|times| [times.p50, times.p90, times.p99, times.max]);
        for (position, level) in ["p50", "p90", "p99", "max"].into_iter().enumerate() {
            let micros = times.map(|times| times[position].as_micros() as u64);
            entry[format!("{name}_{level}_us")] = json!(micros);
        }
    }
    entry
}
