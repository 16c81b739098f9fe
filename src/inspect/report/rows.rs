//! Each setting as a report shows it.

use spring_reader::{JavaDuration, Limit, Origin, Setting, Settings};

use crate::ui::input::quote;

pub struct Row<'a> {
    pub key: &'static str,
    pub shown: String,
    pub origin: &'a Origin,
}

fn row<T>(setting: &Setting<T>, show: impl FnOnce(&T) -> String) -> Row<'_> {
    let shown = if setting.is_invalid {
        "invalid".into()
    } else {
        show(&setting.value)
    };
    Row {
        key: setting.key,
        shown,
        origin: &setting.origin,
    }
}

fn duration(duration: &JavaDuration) -> String {
    match duration.millis() {
        millis if millis % 1000 == 0 => format!("{}s", millis / 1000),
        millis => format!("{millis}ms"),
    }
}

pub fn rows(settings: &Settings) -> Vec<Row<'_>> {
    let size = |limit: &Limit<i32>| format!("{limit:#}");
    let keep_alive = |written: &JavaDuration| match format!("{}s", settings.keep_alive_seconds()) {
        effective if effective == duration(written) => effective,
        effective => format!("{effective} (from {})", duration(written)),
    };
    vec![
        row(&settings.core, size),
        row(&settings.max, size),
        row(&settings.queue, |queue| match queue {
            Limit::AtMost(..=0) => format!("{queue} (hand-off)"),
            _ => size(queue),
        }),
        row(&settings.keep_alive, keep_alive),
        row(&settings.core_timeout, bool::to_string),
        row(&settings.accepts_after_close, bool::to_string),
        row(&settings.prefix, |prefix| quote(prefix)),
        row(&settings.await_termination, bool::to_string),
        row(&settings.await_period, |period| {
            period.as_ref().map_or("unset".into(), duration)
        }),
        row(&settings.concurrency_limit, |limit| {
            limit.as_ref().map_or("unset".into(), size)
        }),
        row(&settings.rejects_at_limit, bool::to_string),
        row(&settings.is_forced, |is_forced| {
            if *is_forced { "force" } else { "auto" }.into()
        }),
        row(&settings.virtual_threads, bool::to_string),
    ]
}
