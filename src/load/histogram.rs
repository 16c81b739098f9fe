//! Times, to three significant digits, in constant memory.

use std::time::Duration;

use hdrhistogram::Histogram;

use super::values::MAX_DURATION;

/// In microseconds.
pub struct TimeHistogram(Histogram<u64>);

#[derive(Debug, Clone, Copy)]
pub struct Percentiles {
    pub p50: Duration,
    pub p90: Duration,
    pub p99: Duration,
    pub max: Duration,
}

impl Default for TimeHistogram {
    fn default() -> Self {
        let window_and_drain = 2 * MAX_DURATION.as_micros() as u64;
        Self(Histogram::new_with_max(window_and_drain, 3).expect("the bounds are valid"))
    }
}

impl TimeHistogram {
    pub fn record(&mut self, time: Duration) {
        self.0.saturating_record(time.as_micros() as u64);
    }

    pub fn add(&mut self, other: &Self) {
        self.0.add(&other.0).expect("both have the same bounds");
    }

    pub fn percentiles(&self) -> Option<Percentiles> {
        let at = |quantile| Duration::from_micros(self.0.value_at_quantile(quantile));
        (!self.0.is_empty()).then(|| Percentiles {
            p50: at(0.5),
            p90: at(0.9),
            p99: at(0.99),
            max: at(1.0),
        })
    }
}
