//! The page of a load sweep.

use maud::{Markup, html};

use super::plot::{Axis, Point, plot};
use super::{Report, Table, percent, time};
use crate::load::{Run, StopReason};
use crate::ui::page::page;

/// Rates that span more than this factor would crowd one end of a linear axis.
const MAX_LINEAR_SPAN: f64 = 30.0;

impl Report<'_> {
    pub fn html(&self) -> Markup {
        let mut runs = Vec::from_iter(&self.runs);
        runs.sort_by(|one, other| one.rate.total_cmp(&other.rate));
        let notes = Vec::from_iter(self.notes());
        let content = html! {
            p.summary { "Pool: " code { (self.pool()) } "\nWork: " code { (self.work()) } }
            section {
                div.plots { (rejected_or_discarded(&runs)) (waits(&runs)) }
                @if runs.iter().any(|run| is_unreliable(run)) {
                    p.quiet { "A hollow point is a run that was cut short, or whose generator fell behind." }
                }
                @for note in &notes { p.cut { (note) } }
            }
            @for table in self.tables() { (section(&table)) }
        };
        page("chapter31: a pool under load", content)
    }
}

fn is_unreliable(run: &Run) -> bool {
    run.stop_reason != StopReason::Finished || run.is_censored() || run.fell_behind().is_some()
}

fn point(run: &Run, y: f64, shown: &str) -> Point {
    Point {
        x: run.rate,
        y,
        label: format!("{}/s: {shown}", run.rate),
        is_hollow: is_unreliable(run),
    }
}

fn rates(runs: &[&Run]) -> Axis {
    let label = |rate: f64| match rate {
        1e6.. => format!("{}M", (rate / 1e6) as f32),
        1e4.. => format!("{}k", (rate / 1e3) as f32),
        _ => (rate as f32).to_string(),
    };
    let (low, high) = range(runs.iter().map(|run| run.rate));
    if high > low * MAX_LINEAR_SPAN {
        Axis::logarithmic(low, high, label)
    } else {
        Axis::linear(high, label)
    }
}

fn rejected_or_discarded(runs: &[&Run]) -> Markup {
    let share = |run: &&Run| {
        point(
            run,
            run.rejected_or_discarded_share(),
            &percent(run.rejected_or_discarded_share()),
        )
    };
    let points = Vec::from_iter(runs.iter().map(share));
    let (_, high) = range(points.iter().map(|point| point.y));
    let shares = Axis::linear(high.max(0.05), |share| format!("{:.0}%", share * 100.0));
    plot("Refused share", "refusals", &rates(runs), &shares, &points)
}

fn waits(runs: &[&Run]) -> Markup {
    let p99 = |run: &&Run| {
        let p99 = run.wait?.p99;
        Some(point(run, p99.as_micros().max(1) as f64, &time(p99)))
    };
    let points = Vec::from_iter(runs.iter().filter_map(p99));
    let (low, high) = range(points.iter().map(|point| point.y));
    let micros = Axis::logarithmic(low.min(100.0), high.max(1000.0), |micros| match micros {
        1e6.. => format!("{:.0}s", micros / 1e6),
        1e3.. => format!("{:.0}ms", micros / 1e3),
        _ => format!("{micros:.0}us"),
    });
    plot(
        "p99 wait, on a logarithmic scale",
        "waits",
        &rates(runs),
        &micros,
        &points,
    )
}

fn range(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::MAX, 0.0), |(low, high), value| {
        (low.min(value), high.max(value))
    })
}

fn section(table: &Table) -> Markup {
    html! {
        section {
            h2 { (table.title) }
            div.scroll tabindex="0" {
                table.figures {
                    thead { tr { @for heading in &table.headings { th { (heading) } } } }
                    tbody { @for row in &table.rows { tr { @for cell in row { td { (cell) } } } } }
                }
            }
        }
    }
}
