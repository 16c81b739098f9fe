//! One application's table of executors, and under it what runs on each.

use anstyle::Style;
use spring_reader::{Application, AsyncMethod, Executor, Kind, Limit, Origin, Policy, RunsOn};

use super::page::Page;
use crate::inspect::report::columns::{self, Cell};
use crate::inspect::report::grouped;
use crate::ui::text::counted;

const NAME: Style = Style::new().bold();
/// How many classes are named for an executor without `--all`.
const MAX_CLASSES: usize = 4;

pub fn write(page: &mut Page, application: &Application) {
    let groups = grouped(&application.methods, |method| match &method.runs_on {
        RunsOn::Executor(name) => (0, name),
        RunsOn::Unknown(unknown) => (1, &unknown.reason),
        RunsOn::Nothing(reason) => (2, reason),
    });
    let methods_on = |executor: &Executor| {
        let target = RunsOn::Executor(executor.name.clone());
        let group = groups.iter().find(|group| group[0].runs_on == target);
        group.map_or(&[][..], Vec::as_slice)
    };

    if !application.executors.is_empty() {
        let header = [
            &["name", "kind"][..],
            &columns::NAMES,
            &["methods", "defined at"],
        ]
        .concat();
        let mut rows = vec![Vec::from_iter(header.into_iter().map(String::from))];
        rows.extend(
            application
                .executors
                .iter()
                .map(|it| row(it, methods_on(it).len())),
        );
        page.table(&rows);
    }
    write_unknowns(page, &application.executors);
    for executor in &application.executors {
        let methods = methods_on(executor);
        if !methods.is_empty() || (page.shows_all && executor.origin != Origin::Default) {
            write_details(page, executor, methods);
        }
    }
    for group in &groups {
        let (label, reason) = match &group[0].runs_on {
            RunsOn::Executor(_) => continue,
            RunsOn::Unknown(unknown) => ("On an unknown executor", &unknown.reason),
            RunsOn::Nothing(reason) => ("On no executor", reason),
        };
        page.blank();
        page.labelled(1, NAME, label, "");
        write_methods(page, group);
        page.prose(2, &format!("That is because {reason}."));
    }
    if application.methods.is_empty() {
        page.line(1, "There is no @Async method.");
    }
}

fn row(executor: &Executor, methods: usize) -> Vec<String> {
    let mut row = vec![executor.name.clone(), executor.kind.name().into()];
    row.extend(columns::cells(&executor.kind).map(|cell| match cell {
        Cell::Absent => "-".into(),
        Cell::Size(size) => size.to_string(),
        Cell::Policy(policy) => policy.name().into(),
        Cell::Unknown(unknown) => unknown.formula.clone().unwrap_or("?".into()),
    }));
    // A whole path would make the table wider than a terminal.
    let place = match &executor.origin {
        Origin::File { name, line } => {
            format!("{}:{line}", name.rsplit('/').next().unwrap_or(name))
        }
        _ => "built in".into(),
    };
    row.extend([methods.to_string(), place]);
    row
}

/// The table's footnotes, with each reason once.
fn write_unknowns(page: &mut Page, executors: &[Executor]) {
    let (mut gaps, mut has_formula) = (Vec::new(), false);
    for Executor { name, kind, .. } in executors {
        let (formulas, others): (Vec<_>, Vec<_>) =
            columns::unknowns(kind).partition(|(_, unknown)| unknown.formula.is_some());
        has_formula |= !formulas.is_empty();
        for (columns, reason) in columns::reasons(others.into_iter()) {
            gaps.push(match kind {
                Kind::Unknown(_) => (name.clone(), reason),
                _ => (format!("{name} ({columns})"), reason),
            });
        }
    }
    for alike in grouped(gaps, |(_, reason)| *reason) {
        let names = Vec::from_iter(alike.iter().map(|(name, _)| name.as_str())).join(", ");
        page.marked(1, '?', &format!("{names}: unknown because {}.", alike[0].1));
    }
    if has_formula {
        page.marked(
            1,
            '?',
            "cpus is the number of processors: give it with --cpus N.",
        );
    }
}

fn write_details(page: &mut Page, executor: &Executor, methods: &[&AsyncMethod]) {
    page.blank();
    match &executor.origin {
        Origin::Default => page.labelled(1, NAME, &executor.name, ""),
        origin => page.labelled(1, NAME, &executor.name, &format!("  {origin}")),
    }
    if !methods.is_empty() {
        write_methods(page, methods);
        if let Some(sentence) = when_full(&executor.kind) {
            page.prose(2, &sentence);
        }
    }
}

fn write_methods(page: &mut Page, methods: &[&AsyncMethod]) {
    let count = counted(methods.len(), "method");
    if page.shows_all {
        page.line(2, &format!("{count}:"));
        for AsyncMethod {
            class,
            name,
            origin,
            ..
        } in methods
        {
            page.line(3, &format!("{class}.{name}  {origin}"));
        }
        return;
    }
    let classes = grouped(methods, |method| &method.class);
    let (shown, hidden) = page.first_few(&classes, MAX_CLASSES);
    let mut names = Vec::from_iter(shown.iter().map(|class| match class.as_slice() {
        [only] => format!("{}.{}", only.class, only.name),
        several => format!("{} ({})", several[0].class, several.len()),
    }));
    if !hidden.is_empty() {
        names.push(format!("and {} more classes (see --all)", hidden.len()));
    }
    page.prose(2, &format!("{count}: {}", names.join(", ")));
}

/// What an executor does with more work than it can run, if the source settles that.
fn when_full(kind: &Kind) -> Option<String> {
    if let Kind::ThreadPerTask(limit) | Kind::Virtual(limit) = kind {
        return Some(match limit.known()? {
            Limit::AtMost(limit) => format!("Each task starts a thread, up to {limit} at a time."),
            Limit::Unbounded => "Each task starts a thread, with no limit.".into(),
        });
    }
    let pool = kind.pool()?;
    if pool.queue.known()? == Limit::Unbounded {
        let threads = match pool.most_threads() {
            Some(Limit::AtMost(count)) => counted(count as usize, "thread"),
            _ => "the core threads".into(),
        };
        return Some(format!(
            "It never fills: tasks wait for {threads} in a queue with no bound."
        ));
    }
    if pool.max.known()? == Limit::Unbounded {
        return Some(
            "It never fills: past the queue, each task starts a thread, with no limit.".into(),
        );
    }
    let outcome = match pool.policy.known() {
        Some(Policy::Abort) => "be refused",
        Some(Policy::CallerRuns) => "run on its caller's thread",
        Some(Policy::Discard) => "be dropped",
        Some(Policy::DiscardOldest) => "push the oldest task out of the queue",
        Some(Policy::Custom) => "go to the project's own rejection handler",
        None => "find the pool full",
    };
    let number = columns::first_rejected(kind)?;
    Some(format!(
        "While no task ends, submission {number} is the first to {outcome}."
    ))
}
