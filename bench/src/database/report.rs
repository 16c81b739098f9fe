//! The table and the JSON lines of the database workloads.

use comfy_table::Table;

use super::meter::{Sample, Speed};
use crate::report::figures;

pub const LEGEND: &str = "\
Cores are processor time over wall time, so 0.10 is a tenth of a core. The client is this process, and the
server is all of PostgreSQL's processes. CPU µs is the two together, for one operation or message.
Where wall ÷ ours is above 1, ours is that many times as fast.";

/// The medians of one candidate on one workload.
pub struct Row {
    pub workload: &'static str,
    pub pool: &'static str,
    pub rounds: usize,
    pub median: Sample,
}

impl Row {
    pub fn json(&self) -> String {
        let Self {
            workload,
            pool,
            rounds,
            median,
        } = self;
        let Sample {
            speed,
            client_cores,
            server_cores,
            cpu_ns,
        } = median;
        let wall_ns = speed.wall_ns();
        let speed = match speed {
            Speed::PerSecond(rate) => format!(r#""per_second": {rate:.0}"#),
            Speed::MedianLatencyNs(ns) => format!(r#""p50_ms": {:.3}"#, ns / 1e6),
        };
        format!(
            r#"{{"workload": "{workload}", "pool": "{pool}", "rounds": {rounds}, {speed}, "wall_ns": {wall_ns:.1}, "cpu_ns": {cpu_ns:.1}, "client_cores": {client_cores:.3}, "server_cores": {server_cores:.3}}}"#
        )
    }
}

pub fn table(rows: &[Row]) -> Table {
    let mut table = figures([
        "workload",
        "pool",
        "rounds",
        "a second",
        "p50 ms",
        "wall ÷ ours",
        "client cores",
        "server cores",
        "CPU µs",
    ]);
    for row in rows {
        let median = row.median;
        let (rate, latency) = match median.speed {
            Speed::PerSecond(rate) => (format!("{rate:.0}"), String::new()),
            Speed::MedianLatencyNs(ns) => (String::new(), format!("{:.2}", ns / 1e6)),
        };
        let ratio = rows
            .iter()
            .find(|ours| (ours.workload, ours.pool) == (row.workload, "ours"))
            .map(|ours| median.speed.wall_ns() / ours.median.speed.wall_ns());
        table.add_row([
            row.workload.into(),
            row.pool.into(),
            row.rounds.to_string(),
            rate,
            latency,
            ratio.map_or(String::new(), |ratio| format!("{ratio:.2}")),
            format!("{:.2}", median.client_cores),
            format!("{:.2}", median.server_cores),
            format!("{:.1}", median.cpu_ns / 1e3),
        ]);
    }
    table
}
