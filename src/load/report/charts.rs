//! The refused share and the latency against the first setting that is swept, with a line for each
//! combination of the others.

use maud::{Markup, html};

use super::plot::{Axis, Point, plot};
use super::swept::{Setting, label};
use super::{percent, time};
use crate::load::{Run, StopReason};

/// Rates that span more than this factor would crowd one end of a linear axis.
const MAX_LINEAR_SPAN: f64 = 30.0;
/// The page has this many colours. Further lines go into further charts.
const MAX_SERIES: usize = 5;

pub fn is_unreliable(run: &Run) -> bool {
    run.stop_reason != StopReason::Finished || run.is_censored() || run.fell_behind().is_some()
}

/// The horizontal axis.
struct Along {
    setting: Setting,
    /// Its values in order. A size can be unbounded, so all but rates are spaced evenly.
    numbers: Vec<f64>,
    axis: Axis,
}

impl Along {
    fn of(setting: Setting, runs: &[&Run]) -> Self {
        let mut values = Vec::from_iter(
            runs.iter()
                .map(|run| (setting.number(&run.scenario), setting.value(&run.scenario))),
        );
        values.dedup();
        let (numbers, mut labels): (Vec<_>, Vec<_>) = values.into_iter().unzip();
        let (low, high) = range(numbers.iter().copied());
        labels.resize(labels.len().max(2), String::new());
        let axis = match setting {
            Setting::Rate if high > low * MAX_LINEAR_SPAN => {
                Axis::logarithmic(low, high, rate_label)
            }
            Setting::Rate => Axis::linear(high, rate_label),
            _ => Axis::ordinal(labels),
        };
        Self {
            setting,
            numbers,
            axis,
        }
    }

    fn x(&self, run: &Run) -> f64 {
        let number = self.setting.number(&run.scenario);
        match self.setting {
            Setting::Rate => number,
            _ => self.numbers.partition_point(|smaller| *smaller < number) as f64,
        }
    }

    fn named(&self) -> (&str, &Axis) {
        (
            if self.setting == Setting::Rate {
                "arrivals a second"
            } else {
                self.setting.heading()
            },
            &self.axis,
        )
    }
}

pub fn charts(runs: &[Run], swept: &[Setting]) -> Markup {
    let (&first, others) = swept.split_first().unwrap_or((&Setting::Rate, &[]));
    let mut series: Vec<(String, Vec<&Run>)> = Vec::new();
    let mut sorted = Vec::from_iter(runs);
    sorted.sort_by(|one, other| {
        first
            .number(&one.scenario)
            .total_cmp(&first.number(&other.scenario))
    });
    for run in &sorted {
        let name = label(others, &run.scenario);
        match series.iter_mut().find(|(known, _)| *known == name) {
            Some((_, runs)) => runs.push(run),
            None => series.push((name, vec![run])),
        }
    }
    let along = Along::of(first, &sorted);
    // Every chart has the same scales, so that they can be compared.
    let (_, most_refused) = range(runs.iter().map(Run::refused_share));
    let shares = Axis::linear(most_refused.max(0.05), |share| {
        format!("{:.0}%", share * 100.0)
    });
    let (shortest, longest) = range(runs.iter().filter_map(latency).map(|(micros, _)| micros));
    let longest = longest.max(1000.0);
    let micros = Axis::logarithmic(shortest.min(longest / 10.0), longest, micros_label);
    // Six lines make two charts of three, not one of five and one of a single line.
    let per_chart = series
        .len()
        .div_ceil(series.len().div_ceil(MAX_SERIES).max(1));
    let lines = |series: &[(String, Vec<&Run>)], value: fn(&Run) -> Option<(f64, String)>| {
        let point = |run: &&Run| {
            let (y, shown) = value(run)?;
            let label = format!(
                "{}: {shown}",
                label(&[&[first], others].concat(), &run.scenario)
            );
            Some(Point {
                x: along.x(run),
                y,
                label,
                is_hollow: is_unreliable(run),
            })
        };
        Vec::from_iter(
            series
                .iter()
                .map(|(_, runs)| runs.iter().filter_map(point).collect()),
        )
    };
    html! {
        @for group in series.chunks(per_chart.max(1)) {
            @if series.len() > 1 {
                p.series-key { @for (position, (name, _)) in group.iter().enumerate() { span class={ "series-" (position) } { svg viewBox="0 0 32 8" aria-hidden="true" { polyline points="0,4 32,4" {} } (name) } } }
            }
            div.plots {
                (plot("Refused share", "refusals", along.named(), &shares, &lines(group, refused)))
                (plot("p99 latency, on a logarithmic scale", "waits", along.named(), &micros, &lines(group, latency)))
            }
        }
    }
}

fn refused(run: &Run) -> Option<(f64, String)> {
    Some((run.refused_share(), percent(run.refused_share())))
}

fn latency(run: &Run) -> Option<(f64, String)> {
    let p99 = run.latency?.p99;
    Some((p99.as_micros().max(1) as f64, time(p99)))
}

fn rate_label(rate: f64) -> String {
    match rate {
        1e6.. => format!("{}M", (rate / 1e6) as f32),
        1e4.. => format!("{}k", (rate / 1e3) as f32),
        _ => (rate as f32).to_string(),
    }
}

fn micros_label(micros: f64) -> String {
    match micros {
        1e6.. => format!("{:.0}s", micros / 1e6),
        1e3.. => format!("{:.0}ms", micros / 1e3),
        _ => format!("{micros:.0}us"),
    }
}

fn range(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::MAX, 0.0), |(low, high), value| {
        (low.min(value), high.max(value))
    })
}
