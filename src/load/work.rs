//! What a task does, as `--work` describes it: steps, each of a fixed or a varying length.

use std::f64::consts::TAU;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use fastrand::Rng;
use humantime::format_duration;

use super::values::{MAX_DURATION, duration};

const MAX_STEPS: usize = 100;
/// How many standard deviations the 99th percentile of a normal distribution is above its mean.
const NORMAL_P99: f64 = 2.326_348;

#[derive(Debug, Clone)]
pub struct Work(pub Vec<Step>);

#[derive(Debug, Clone, Copy)]
pub struct Step {
    pub kind: Kind,
    pub length: Length,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Sleep,
    Cpu,
    /// A transaction of its own, or the caller's under caller-runs.
    Db,
}

#[derive(Debug, Clone, Copy)]
pub enum Length {
    Fixed(Duration),
    Exponential { mean: Duration },
    LogNormal { median: Duration, p99: Duration },
}

impl Work {
    pub fn has(&self, kind: Kind) -> bool {
        self.0.iter().any(|step| step.kind == kind)
    }
}

impl Length {
    pub fn sample(self, random: &mut Rng) -> Duration {
        let (scale, factor) = match self {
            Self::Fixed(length) => return length,
            Self::Exponential { mean } => (mean, exponential(random)),
            Self::LogNormal { median, p99 } => {
                // The Box-Muller transform.
                let normal = (2.0 * exponential(random)).sqrt() * (TAU * random.f64()).cos();
                (
                    median,
                    p99.div_duration_f64(median).powf(normal / NORMAL_P99),
                )
            }
        };
        Duration::from_secs_f64((scale.as_secs_f64() * factor).min(MAX_DURATION.as_secs_f64()))
    }
}

/// With a mean of 1.
fn exponential(random: &mut Rng) -> f64 {
    -(1.0 - random.f64()).ln()
}

impl FromStr for Work {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let steps = text
            .split(',')
            .map(|step| step.trim().parse())
            .collect::<Result<Vec<_>>>()?;
        ensure!(
            steps.len() <= MAX_STEPS,
            "work has at most {MAX_STEPS} steps"
        );
        Ok(Self(steps))
    }
}

impl FromStr for Step {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (kind, length) = match text.split_once(':') {
            Some(("sleep", length)) => (Kind::Sleep, length),
            Some(("cpu", length)) => (Kind::Cpu, length),
            Some(("db", length)) => (Kind::Db, length),
            _ => bail!(
                "work is sleep:D, cpu:D or db:D, or several with commas, such as db:5ms,sleep:20ms"
            ),
        };
        let percentiles = |median: &str, p99: &str| {
            Some([median.strip_prefix("p50=")?, p99.strip_prefix("p99=")?].map(duration))
        };
        let length = match length.split_once(':') {
            None => Length::Fixed(duration(length)?),
            Some(("exp", mean)) => Length::Exponential {
                mean: duration(mean)?,
            },
            Some((median, p99)) => {
                let Some([median, p99]) = percentiles(median, p99) else {
                    bail!(
                        "a length that varies is exp:MEAN or p50=D:p99=D, as in db:exp:20ms or db:p50=20ms:p99=200ms"
                    );
                };
                let (median, p99) = (median?, p99?);
                ensure!(
                    !median.is_zero() && median <= p99,
                    "p50 must be above 0, and p99 at least p50"
                );
                Length::LogNormal { median, p99 }
            }
        };
        Ok(Self { kind, length })
    }
}

impl fmt::Display for Work {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, Step { kind, length }) in self.0.iter().enumerate() {
            let kind = match kind {
                Kind::Sleep => "sleep",
                Kind::Cpu => "cpu",
                Kind::Db => "db",
            };
            write!(f, "{}{kind}:", if position > 0 { "," } else { "" })?;
            match *length {
                Length::Fixed(length) => write!(f, "{}", format_duration(length)),
                Length::Exponential { mean } => write!(f, "exp:{}", format_duration(mean)),
                Length::LogNormal { median, p99 } => write!(
                    f,
                    "p50={}:p99={}",
                    format_duration(median),
                    format_duration(p99)
                ),
            }?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The mean, the median and the 99th percentile, in milliseconds.
    fn sampled(step: &str) -> [f64; 3] {
        let (length, mut random) = (step.parse::<Step>().unwrap().length, Rng::with_seed(31));
        let mut times =
            Vec::from_iter((0..100_000).map(|_| length.sample(&mut random).as_secs_f64() * 1e3));
        times.sort_by(f64::total_cmp);
        [
            times.iter().sum::<f64>() / 1e5,
            times[50_000],
            times[99_000],
        ]
    }

    #[test]
    fn varying_lengths_have_the_figures_that_were_asked_for() {
        let is_near = |got: f64, wanted: f64| (got / wanted - 1.0).abs() < 0.03;
        let [mean, median, _] = sampled("db:exp:20ms");
        assert!(
            is_near(mean, 20.0) && is_near(median, 20.0 * 2f64.ln()),
            "{mean} {median}"
        );
        let [_, median, p99] = sampled("sleep:p50=20ms:p99=200ms");
        assert!(
            is_near(median, 20.0) && is_near(p99, 200.0),
            "{median} {p99}"
        );
    }

    #[test]
    fn work_prints_as_it_is_written() {
        let written = "db:5ms,cpu:exp:1ms,sleep:p50=20ms:p99=1s";
        assert_eq!(written.parse::<Work>().unwrap().to_string(), written);
    }
}
