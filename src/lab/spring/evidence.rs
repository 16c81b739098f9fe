//! Reads evidence/spring.txt, whose lines are `KIND experiment | label | observed`.

use std::sync::LazyLock;

static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let lines = include_str!("../../../evidence/spring.txt").lines();
    Vec::from_iter(lines.map(|line| parse(line).expect("scripts/spring wrote this line")))
});

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A check of the lab that holds on Spring too.
    Agrees,
    /// A check of the lab that is false on Spring.
    Differs,
    /// A check of the lab about something that Spring does not have. `observed` says why.
    NoCounterpart,
    /// A claim about Spring alone.
    Only,
    /// What the Java fix achieves.
    Fix,
}

impl Kind {
    pub fn is_check(self) -> bool {
        !matches!(self, Self::Only | Self::Fix)
    }
}

/// One result from Spring.
#[derive(Debug)]
pub struct Entry {
    pub kind: Kind,
    pub experiment: &'static str,
    pub label: &'static str,
    pub observed: &'static str,
}

fn parse(line: &'static str) -> Option<Entry> {
    let (kind, rest) = line.split_once(' ')?;
    let (experiment, rest) = rest.split_once(" | ")?;
    let (label, observed) = rest.split_once(" | ")?;
    let kind = match kind {
        "AGREES" => Kind::Agrees,
        "DIFFERS" => Kind::Differs,
        "NONE" => Kind::NoCounterpart,
        "ONLY" => Kind::Only,
        "FIX" => Kind::Fix,
        _ => return None,
    };
    Some(Entry {
        kind,
        experiment,
        label,
        observed,
    })
}

/// An experiment's results of one kind.
pub fn entries(experiment: &str, kind: Kind) -> Vec<&'static Entry> {
    Vec::from_iter(results(experiment).filter(|entry| entry.kind == kind))
}

/// The experiment's checks that are false on Spring.
pub fn differences(experiment: &str) -> Vec<&'static Entry> {
    entries(experiment, Kind::Differs)
}

/// Spring's result for a check. The harness's own checks, such as `NAME cleans up`, have none.
pub fn entry(experiment: &str, label: &str) -> Option<&'static Entry> {
    results(experiment).find(|entry| entry.kind.is_check() && entry.label == label)
}

/// All of an experiment's results.
pub fn results(experiment: &str) -> impl Iterator<Item = &'static Entry> {
    ENTRIES
        .iter()
        .filter(move |entry| entry.experiment == experiment)
}
