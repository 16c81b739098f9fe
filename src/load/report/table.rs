//! The tables that text and HTML share: a row for each run.

use std::time::Duration;

use super::{Report, percent, time};
use crate::load::{Percentiles, Run};

pub struct Table {
    pub title: &'static str,
    pub headings: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
}

type Column = (&'static str, fn(&Run) -> String);

impl Report<'_> {
    pub fn tables(&self) -> [Table; 2] {
        let mut tasks: Vec<Column> = vec![
            ("offered", |run| run.offered.to_string()),
            ("completed", |run| run.completed.to_string()),
            ("rejected", |run| run.rejected.to_string()),
        ];
        let rare: [Column; 5] = [
            ("discarded", |run| run.discarded.to_string()),
            ("timed out", |run| run.connection_timeouts.to_string()),
            ("failed otherwise", |run| {
                (run.failed - run.connection_timeouts).to_string()
            }),
            ("abandoned", |run| run.abandoned.to_string()),
            ("on caller", |run| run.ran_on_caller.to_string()),
        ];
        tasks.extend(
            rare.into_iter()
                .filter(|(_, cell)| self.runs.iter().any(|run| cell(run) != "0")),
        );
        tasks.extend::<[Column; 4]>([
            ("refused", |run| percent(run.refused_share())),
            ("throughput/s", |run| format!("{:.1}", run.throughput())),
            ("peak threads", |run| run.peak_threads.to_string()),
            ("peak queue", |run| run.peak_queue_len.to_string()),
        ]);

        let mut times: Vec<Column> = vec![
            ("wait p50", |run| wait(run, run.wait, |times| times.p50)),
            ("wait p90", |run| wait(run, run.wait, |times| times.p90)),
            ("wait p99", |run| wait(run, run.wait, |times| times.p99)),
            ("wait max", |run| wait(run, run.wait, |times| times.max)),
            ("run p50", |run| cell(run.run, |times| times.p50)),
            ("run p99", |run| cell(run.run, |times| times.p99)),
        ];
        if self.scenarios[0].connections.is_some() {
            times.extend::<[Column; 2]>([
                ("connection p50", |run| {
                    wait(run, run.connection_wait, |times| times.p50)
                }),
                ("connection p99", |run| {
                    wait(run, run.connection_wait, |times| times.p99)
                }),
            ]);
        }
        times.push(("latency p99", |run| {
            wait(run, run.latency, |times| times.p99)
        }));
        [self.table("Tasks", &tasks), self.table("Times", &times)]
    }

    fn table(&self, title: &'static str, columns: &[Column]) -> Table {
        let settings = self.identifying();
        let row = |run: &Run| {
            let values = settings.iter().map(|setting| setting.value(&run.scenario));
            values
                .chain(columns.iter().map(|(_, cell)| cell(run)))
                .collect()
        };
        Table {
            title,
            headings: settings
                .iter()
                .map(|setting| setting.heading())
                .chain(columns.iter().map(|(heading, _)| *heading))
                .collect(),
            rows: self.runs.iter().map(row).collect(),
        }
    }
}

fn cell(times: Option<Percentiles>, level: fn(Percentiles) -> Duration) -> String {
    times.map(level).map_or("-".into(), time)
}

fn wait(run: &Run, times: Option<Percentiles>, level: fn(Percentiles) -> Duration) -> String {
    let bound = if run.is_censored() && times.is_some() {
        ">="
    } else {
        ""
    };
    format!("{bound}{}", cell(times, level))
}

impl Table {
    pub(super) fn text(&self) -> String {
        let headings = Vec::from_iter(self.headings.iter().map(ToString::to_string));
        let lines = || std::iter::once(&headings).chain(&self.rows);
        let width = |column: usize| lines().map(|line| line[column].len()).max().unwrap_or(0);
        let widths = Vec::from_iter((0..headings.len()).map(width));
        let aligned = |line: &Vec<String>| {
            let cells = line
                .iter()
                .zip(&widths)
                .map(|(cell, width)| format!("{cell:>width$}"));
            Vec::from_iter(cells).join("  ") + "\n"
        };
        lines().map(aligned).collect()
    }
}
