//! The reports of `load`. Text and `html` share the `table`s, and all three formats share the `notes`.

mod html;
mod json;
mod notes;
mod plot;
mod table;

use std::time::Duration;

use bounded_executor::Snapshot;

pub use notes::notes;
pub use table::Table;

use crate::load::{LoadOptions, Run};
use crate::ui::limit::{queue_limit, thread_limit};
use crate::ui::text::{counted, visible};

pub struct Report<'a> {
    pub options: &'a LoadOptions,
    /// A snapshot of an unused pool, which gives the settings.
    pub pool: Snapshot,
    pub connections: Option<usize>,
    pub runs: Vec<Run>,
}

impl Report<'_> {
    pub fn pool(&self) -> String {
        let Snapshot {
            core,
            max,
            queue,
            policy,
            ..
        } = self.pool;
        let (max, queue) = (thread_limit(max), queue_limit(queue));
        let pool = format!("core={core} max={max} queue={queue} policy={policy}");
        let files = self
            .options
            .config
            .iter()
            .map(|file| file.display().to_string());
        match Vec::from_iter(files).join(", ").as_str() {
            "" => pool,
            files => format!("{pool}, based on {}", visible(files)),
        }
    }

    pub fn work(&self) -> String {
        let LoadOptions { work, seed, .. } = self.options;
        let shared = self
            .connections
            .map(|count| format!(" on {}", counted(count, "connection")));
        format!(
            "{work}{}, Poisson arrivals with seed {seed}",
            shared.unwrap_or_default()
        )
    }

    /// Every run's notes, each after its rate.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.runs.iter().flat_map(|run| {
            let at_rate = move |note| visible(&format!("At {}/s, {note}.", run.rate));
            notes(run).into_iter().map(at_rate)
        })
    }

    pub fn text(&self) -> String {
        let tables = self.tables().into_iter().map(|table| table.text());
        let notes = self.notes().map(|note| note + "\n").collect::<String>();
        let parts = tables.chain(Some(notes).filter(|notes| !notes.is_empty()));
        Vec::from_iter(parts).join("\n")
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
