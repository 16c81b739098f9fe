//! A line chart of one or more series, as inline SVG in the page's colours.

use maud::{Markup, html};

const WIDTH: f64 = 400.0;
const HEIGHT: f64 = 260.0;
const LEFT: f64 = 52.0;
const RIGHT: f64 = WIDTH - 36.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = HEIGHT - 44.0;
/// More would overlap.
const MAX_LABELS: usize = 8;

pub struct Point {
    pub x: f64,
    pub y: f64,
    pub label: String,
    pub is_hollow: bool,
}

/// An axis runs from its first tick to its last, and has at least two ticks.
pub struct Axis {
    ticks: Vec<f64>,
    scale: fn(f64) -> f64,
    label: Box<dyn Fn(f64) -> String>,
}

impl Axis {
    /// From zero, in at most five round steps.
    pub fn linear(high: f64, label: fn(f64) -> String) -> Self {
        let decade = 10_f64.powf((high / 5.0).log10().floor());
        let steps = [1.0, 2.0, 5.0].map(|factor| factor * decade);
        let step = steps
            .into_iter()
            .find(|step| step * 5.0 >= high)
            .unwrap_or(10.0 * decade);
        let ticks = (0..=(high / step).ceil() as u32).map(|tick| f64::from(tick) * step);
        Self {
            ticks: ticks.collect(),
            scale: |value| value,
            label: Box::new(label),
        }
    }

    /// In whole decades. `low` must be above zero and below `high`.
    pub fn logarithmic(low: f64, high: f64, label: fn(f64) -> String) -> Self {
        let decades = low.log10().floor() as i32..=high.log10().ceil() as i32;
        Self {
            ticks: decades.map(|decade| 10_f64.powi(decade)).collect(),
            scale: f64::log10,
            label: Box::new(label),
        }
    }

    /// Evenly spaced, with each label at its position in the list. There must be at least two.
    pub fn ordinal(labels: Vec<String>) -> Self {
        let every = labels.len().div_ceil(MAX_LABELS);
        Self {
            ticks: (0..labels.len()).map(|position| position as f64).collect(),
            scale: |value| value,
            label: Box::new(move |tick| {
                if (tick as usize).is_multiple_of(every) {
                    labels[tick as usize].clone()
                } else {
                    String::new()
                }
            }),
        }
    }

    fn place(&self, value: f64, from: f64, to: f64) -> f64 {
        let [first, last, value] =
            [self.ticks[0], self.ticks[self.ticks.len() - 1], value].map(self.scale);
        (from + (to - from) * (value - first) / (last - first)).round()
    }
}

/// `along` is the horizontal axis, with its name.
pub fn plot(
    title: &str,
    class: &str,
    (name, along): (&str, &Axis),
    values: &Axis,
    series: &[Vec<Point>],
) -> Markup {
    let x = |value| along.place(value, LEFT, RIGHT);
    let y = |value| values.place(value, BOTTOM, TOP);
    let line = |points: &[Point]| {
        String::from_iter(
            points
                .iter()
                .map(|point| format!("{},{} ", x(point.x), y(point.y))),
        )
    };
    html! {
        figure.plot.(class) {
            figcaption { (title) }
            svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label={ (title) ", against " (name) } {
                @for &tick in &values.ticks {
                    line x1=(LEFT) x2=(RIGHT) y1=(y(tick)) y2=(y(tick)) {}
                    text x=(LEFT - 8.0) y=(y(tick) + 4.0) text-anchor="end" { ((values.label)(tick)) }
                }
                @for &tick in &along.ticks {
                    line x1=(x(tick)) x2=(x(tick)) y1=(TOP) y2=(BOTTOM) {}
                    text x=(x(tick)) y=(BOTTOM + 19.0) text-anchor="middle" { ((along.label)(tick)) }
                }
                text x=(LEFT.midpoint(RIGHT)) y=(HEIGHT - 5.0) text-anchor="middle" { (name) }
                @for (position, points) in series.iter().enumerate() {
                    g class=[(series.len() > 1).then(|| format!("series-{position}"))] {
                        polyline points=(line(points)) {}
                        @for point in points {
                            circle.hollow[point.is_hollow] cx=(x(point.x)) cy=(y(point.y)) r="4" { title { (point.label) } }
                        }
                    }
                }
            }
        }
    }
}
