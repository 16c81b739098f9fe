//! One object, with an entry in `runs` for each rate.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Report, notes};
use crate::load::Run;
use crate::ui::json::document;
use crate::ui::limit::queue_limit;

impl Report<'_> {
    pub fn json(&self) -> Result<String> {
        document(&json!({
            "pool": {
                "core": self.pool.core,
                "max": self.pool.max,
                "queue": queue_limit(self.pool.queue),
                "policy": self.pool.policy.to_string(),
            },
            "work": self.options.work.to_string(),
            "connections": self.connections,
            "seed": self.options.seed,
            "for_s": self.options.window.as_secs_f64(),
            "runs": Vec::from_iter(self.runs.iter().map(entry)),
        }))
    }
}

fn entry(run: &Run) -> Value {
    let mut entry = json!({
        "rate": if run.rate.fract() == 0.0 { json!(run.rate as u64) } else { json!(run.rate) },
        "ending": run.stop_reason,
        "offered_for_s": run.covered.as_secs_f64(),
        "elapsed_s": run.elapsed.as_secs_f64(),
        "offered": run.offered,
        "rejected": run.rejected,
        "discarded": run.discarded,
        "completed": run.completed,
        "failed": run.failed,
        "abandoned": run.abandoned,
        "ran_on_caller": run.ran_on_caller,
        "refused_share": run.rejected_or_discarded_share(),
        "throughput": run.throughput(),
        "peak_threads": run.peak_threads,
        "peak_queued": run.peak_queue_len,
        "generator_fell_behind": run.fell_behind().is_some(),
        "waits_censored": run.is_censored(),
        "notes": notes(run),
    });
    for (name, times) in [
        ("wait", run.wait),
        ("run", run.run),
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
