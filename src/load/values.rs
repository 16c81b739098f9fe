//! The rates, durations and shares that options take, and their limits.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};

pub const MAX_DURATION: Duration = Duration::from_secs(24 * 60 * 60);
const MIN_RATE: f64 = 0.001;
const MAX_RATE: f64 = 10_000_000.0;

pub fn rate(text: &str) -> Result<f64> {
    let rate = text.trim().parse().ok();
    rate.filter(|rate| (MIN_RATE..=MAX_RATE).contains(rate))
        .with_context(|| {
            format!("a rate is a number from {MIN_RATE} to {MAX_RATE}, and commas separate rates")
        })
}

/// Of any length.
pub fn long_duration(text: &str) -> Result<Duration> {
    ensure!(!text.starts_with('-'), "a duration cannot be negative");
    humantime::parse_duration(text)
        .map_err(|error| anyhow!("{error}; a duration looks like 0, 250us, 20ms or 10s"))
}

pub fn duration(text: &str) -> Result<Duration> {
    let duration = long_duration(text)?;
    ensure!(duration <= MAX_DURATION, "a duration is at most 24h");
    Ok(duration)
}

pub fn window(text: &str) -> Result<Duration> {
    let window = duration(text)?;
    ensure!(
        window >= Duration::from_millis(1),
        "a run lasts at least 1ms"
    );
    Ok(window)
}

/// As in Hikari, 0 means no timeout.
pub fn connection_timeout(text: &str) -> Result<Duration> {
    duration(text).map(|timeout| {
        if timeout.is_zero() {
            MAX_DURATION
        } else {
            timeout
        }
    })
}

/// A bare `1` could mean 1% or all, so only 0 may leave the sign out.
pub fn share(text: &str) -> Result<f64> {
    let number = text
        .trim()
        .strip_suffix('%')
        .or(Some(text).filter(|text| *text == "0"));
    let percent = number.and_then(|number| number.trim().parse::<f64>().ok());
    let percent = percent.filter(|percent| (0.0..=100.0).contains(percent));
    Ok(percent.context("a share is a percentage from 0% to 100%, such as 1% or 0.5%")? / 100.0)
}
