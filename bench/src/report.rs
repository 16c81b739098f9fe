//! The table, the JSON lines and the chart.

use std::path::Path;

use anyhow::Result;
use comfy_table::{CellAlignment, Table, presets};
use plotters::prelude::*;

/// The medians of one pool on one workload.
pub struct Row {
    pub workload: &'static str,
    pub pool: &'static str,
    pub rounds: usize,
    pub far_rounds: usize,
    pub wall_ns: f64,
    pub cpu_ns: f64,
}

impl Row {
    pub fn json(&self) -> String {
        let Self {
            workload,
            pool,
            rounds,
            far_rounds,
            wall_ns,
            cpu_ns,
        } = self;
        format!(
            r#"{{"workload": "{workload}", "pool": "{pool}", "rounds": {rounds}, "far_rounds": {far_rounds}, "wall_ns": {wall_ns:.1}, "cpu_ns": {cpu_ns:.1}}}"#
        )
    }
}

fn by_workload(rows: &[Row]) -> impl Iterator<Item = &[Row]> {
    rows.chunk_by(|a, b| a.workload == b.workload)
}

/// An empty Markdown table: two columns of names, then columns of figures.
pub fn figures<const N: usize>(header: [&str; N]) -> Table {
    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN).set_header(header);
    table
        .column_iter_mut()
        .skip(2)
        .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table
}

pub fn table(rows: &[Row]) -> Table {
    let mut table = figures([
        "workload",
        "pool",
        "far rounds",
        "wall ns",
        "CPU ns",
        "wall ÷ ours",
        "CPU ÷ ours",
    ]);
    for rows in by_workload(rows) {
        let ours = rows.iter().find(|row| row.pool == "ours");
        for row in rows {
            let ratio = |time: fn(&Row) -> f64| {
                ours.map_or(String::new(), |ours| {
                    format!("{:.2}", time(row) / time(ours))
                })
            };
            let times = [
                format!("{} of {}", row.far_rounds, row.rounds),
                format!("{:.1}", row.wall_ns),
                format!("{:.1}", row.cpu_ns),
                ratio(|row| row.wall_ns),
                ratio(|row| row.cpu_ns),
            ];
            table.add_row(
                [row.workload.into(), row.pool.into()]
                    .into_iter()
                    .chain(times),
            );
        }
    }
    table
}

/// One panel for each of the first five workloads, with a bar for each pool.
pub fn chart(rows: &[Row], file: &Path) -> Result<()> {
    const LINE: i32 = 20;
    const LABELS: i32 = 130;
    const MAX_BAR_WIDTH: f64 = 480.0;
    let panels: Vec<_> = by_workload(rows).take(5).collect();
    let lines: usize = panels.iter().map(|rows| rows.len() + 2).sum();
    let canvas = SVGBackend::new(file, (720, lines as u32 * LINE as u32)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let font = ("sans-serif", 16).into_font();
    let mut y = LINE / 2;
    for rows in panels {
        let title = format!("{}: wall time for a task, less is better", rows[0].workload);
        canvas.draw(&Text::new(
            title,
            (10, y),
            font.clone().style(FontStyle::Bold),
        ))?;
        let slowest = rows.iter().map(|row| row.wall_ns).fold(0.0, f64::max);
        for row in rows {
            y += LINE;
            let end = LABELS + 1 + (row.wall_ns / slowest * MAX_BAR_WIDTH) as i32;
            let colour = if row.pool == "ours" {
                RGBColor(9, 105, 218)
            } else {
                RGBColor(175, 184, 193)
            };
            canvas.draw(&Text::new(row.pool, (10, y), font.clone()))?;
            canvas.draw(&Rectangle::new(
                [(LABELS, y - 2), (end, y + 12)],
                colour.filled(),
            ))?;
            canvas.draw(&Text::new(
                format!("{:.0} ns", row.wall_ns),
                (end + 6, y),
                font.clone(),
            ))?;
        }
        y += 2 * LINE;
    }
    Ok(canvas.present()?)
}
