//! The thresholds that a run must meet.

use std::time::Duration;

use clap::Args;

use super::report::{percent, time};
use super::{Run, StopReason, values};

#[derive(Debug, Args, Clone, Copy)]
#[command(next_help_heading = "Goal")]
pub struct Goal {
    /// The largest share of requests that may be rejected, discarded or timed out, such as 1%
    #[arg(long, value_name = "P%", value_parser = values::share, allow_hyphen_values = true)]
    pub max_refused: Option<f64>,
    /// The longest time from an arrival to the end of its task, at the 99th percentile
    #[arg(long, value_name = "D", value_parser = values::duration, allow_hyphen_values = true)]
    pub max_p99: Option<Duration>,
}

impl Goal {
    pub fn is_set(&self) -> bool {
        self.max_refused.is_some() || self.max_p99.is_some()
    }

    /// How the run falls short. Work that never ended cannot be taken for work that went well.
    pub fn misses(&self, run: &Run) -> Vec<String> {
        if self.is_set() && run.offered == 0 {
            return vec!["nothing arrived, so give a longer --for".into()];
        }
        let mut misses = Vec::new();
        let (refused, lost) = (run.refused_share(), run.share(run.offered - run.completed));
        match self.max_refused {
            Some(most) if refused > most => misses.push(format!(
                "{} were refused, and --max-refused is {}",
                percent(refused),
                percent(most)
            )),
            Some(most) if lost > most => misses.push(format!(
                "{} did not complete, and --max-refused is {}",
                percent(lost),
                percent(most)
            )),
            _ => {}
        }
        match (self.max_p99, run.latency) {
            (Some(most), Some(latency)) if latency.p99 > most => misses.push(format!(
                "the p99 latency was {}, and --max-p99 is {}",
                time(latency.p99),
                time(most)
            )),
            (Some(_), _)
                if run.share(run.offered - run.completed - run.refused()) > 0.01
                    || run.completed == 0 =>
            {
                misses.push("too few tasks completed to know the p99 latency".into());
            }
            _ => {}
        }
        if self.is_set() && misses.is_empty() && run.stop_reason != StopReason::Finished {
            misses.push("not every arrival was offered".into());
        }
        misses
    }
}
