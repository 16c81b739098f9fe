//! The reports of `load`. Text and `html` share the `table`s, and all three formats share the `notes`
//! and the `verdict`.

mod charts;
mod html;
mod json;
mod notes;
mod plot;
mod swept;
mod table;
mod verdict;

use std::time::Duration;

use humantime::format_duration;
pub use json::entry;
pub use notes::notes;
use swept::Setting;
pub use table::Table;

use crate::load::goal::Goal;
use crate::load::settings::Source;
use crate::load::{Run, Scenario};
use crate::ui::text::{counted, visible};

pub struct Report<'a> {
    /// All that were to be run. There is at least one.
    pub scenarios: &'a [Scenario],
    /// Its name in the project that `--config` names.
    pub executor: Option<String>,
    pub sources: &'a [Source],
    pub goal: Goal,
    pub runs: Vec<Run>,
}

impl Report<'_> {
    /// What is about to be run and, with a project, where each value came from.
    pub fn heading(&self) -> Vec<String> {
        let Scenario {
            pool,
            connections,
            traffic,
            ..
        } = &self.scenarios[0];
        let swept = Vec::from_iter(self.pool_settings().into_iter().map(Setting::heading));
        let sweep =
            (!swept.is_empty()).then(|| format!(" at first, sweeping {}", swept.join(", ")));
        let shared = connections.map(|count| {
            format!(
                " on {} with a timeout of {}",
                counted(count, "connection"),
                format_duration(traffic.connection_timeout)
            )
        });
        let arrivals = if traffic.burst > 1 {
            format!("Poisson bursts of {}", traffic.burst)
        } else {
            "Poisson arrivals".into()
        };
        let mut lines = vec![
            format!("pool: {pool}{}", sweep.unwrap_or_default()),
            format!(
                "work: {}{}, {arrivals} with seed {}",
                traffic.work,
                shared.unwrap_or_default(),
                traffic.seed
            ),
        ];
        if traffic.can_block_callers(pool) {
            let habits = [
                (traffic.has_virtual_callers, ", virtual"),
                (traffic.caller_in_transaction, ", each in a transaction"),
                (traffic.caller_waits, ", each waiting for its task"),
            ];
            let habits = String::from_iter(
                habits
                    .into_iter()
                    .filter_map(|(applies, words)| applies.then_some(words)),
            );
            lines.push(format!("callers: {}{habits}", traffic.callers));
        }
        if let Some(executor) = &self.executor {
            lines.push(format!("executor: {executor}"));
            lines.extend(self.sources.iter().map(
                |Source {
                     setting,
                     value,
                     from,
                 }| format!("  {setting:<20}{value:<13} {from}"),
            ));
        }
        lines.iter().map(|line| visible(line)).collect()
    }

    /// The swept settings other than the rate.
    fn pool_settings(&self) -> Vec<Setting> {
        let mut swept = Setting::swept(self.scenarios);
        swept.retain(|setting| *setting != Setting::Rate);
        swept
    }

    /// The settings that tell one run from another.
    fn identifying(&self) -> Vec<Setting> {
        [vec![Setting::Rate], self.pool_settings()].concat()
    }

    /// What `remarks` says of each run, after that run's settings.
    fn about_each(&self, remarks: impl Fn(&Run) -> Vec<String>) -> Vec<String> {
        let settings = self.identifying();
        let about = |run: &Run| {
            let at = swept::label(&settings, &run.scenario);
            remarks(run)
                .into_iter()
                .map(move |remark| visible(&format!("At {at}, {remark}")))
        };
        self.runs.iter().flat_map(about).collect()
    }

    fn notes(&self) -> Vec<String> {
        self.about_each(|run| notes(run).into_iter().map(|note| note + ".").collect())
    }

    fn misses(&self) -> Vec<String> {
        self.about_each(|run| {
            self.goal
                .misses(run)
                .into_iter()
                .map(|miss| format!("the goal is missed: {miss}."))
                .collect()
        })
    }

    fn verdicts(&self) -> Vec<String> {
        self.about_each(|run| vec![verdict::verdict(run)])
    }

    pub fn text(&self) -> String {
        let tables = self.tables().into_iter().map(|table| table.text());
        let remarks = [self.notes(), self.misses(), self.verdicts()]
            .into_iter()
            .filter(|lines| !lines.is_empty());
        Vec::from_iter(tables.chain(remarks.map(|lines| lines.join("\n") + "\n"))).join("\n")
    }
}

/// Three digits and a unit: `87us`, `20.1ms`, `1.50s`.
pub fn time(time: Duration) -> String {
    let (value, unit) = match time.as_micros() {
        micros @ ..1000 => return format!("{micros}us"),
        micros @ ..999_500 => (micros as f64 / 1e3, "ms"),
        _ => (time.as_secs_f64(), "s"),
    };
    let decimals = usize::from(value < 9.995) + usize::from(value < 99.95);
    format!("{value:.decimals$}{unit}")
}

/// A share that is not zero never reads as zero.
pub fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.0005 {
        "<0.1%".into()
    } else {
        format!("{:.1}%", share * 100.0)
    }
}
