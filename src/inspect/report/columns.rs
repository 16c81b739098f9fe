//! An executor's sizes and policy, in one shape for every kind of executor.

use spring_reader::{Kind, Limit, Policy, Sourced, Unknown};

pub enum Cell<'a> {
    /// This kind of executor has no such setting.
    Absent,
    Size(Limit<i32>),
    Policy(Policy),
    Unknown(&'a Unknown),
}

pub const NAMES: [&str; 4] = ["core", "max", "queue", "policy"];

/// One for each of [`NAMES`]. Where each task gets a thread, `max` is the concurrency limit.
pub fn cells(kind: &Kind) -> [Cell<'_>; 4] {
    match kind {
        Kind::Pool(pool) | Kind::Scheduler(pool) => [
            cell(&pool.core, Cell::Size),
            cell(&pool.max, Cell::Size),
            cell(&pool.queue, Cell::Size),
            cell(&pool.policy, Cell::Policy),
        ],
        Kind::ThreadPerTask(limit) | Kind::Virtual(limit) => [
            Cell::Absent,
            // Having no limit is what such an executor is, and no setting of it.
            cell(limit, |limit| {
                if limit == Limit::Unbounded {
                    Cell::Absent
                } else {
                    Cell::Size(limit)
                }
            }),
            Cell::Absent,
            Cell::Absent,
        ],
        Kind::Synchronous => NAMES.map(|_| Cell::Absent),
        Kind::Unknown(unknown) => NAMES.map(|_| Cell::Unknown(unknown)),
    }
}

fn cell<'a, T: Copy>(setting: &'a Sourced<T>, known: fn(T) -> Cell<'a>) -> Cell<'a> {
    setting
        .value
        .as_ref()
        .map_or_else(Cell::Unknown, |value| known(*value))
}

/// The name of each column that the source does not settle, and why.
pub fn unknowns(kind: &Kind) -> impl Iterator<Item = (&'static str, &Unknown)> {
    NAMES
        .into_iter()
        .zip(cells(kind))
        .filter_map(|(name, cell)| match cell {
            Cell::Unknown(unknown) => Some((name, unknown)),
            _ => None,
        })
}

/// Why those columns are unknown, with each reason once, as in "core, max: the reason".
pub fn reasons<'a>(
    unknowns: impl Iterator<Item = (&'static str, &'a Unknown)>,
) -> Vec<(String, &'a str)> {
    let groups = super::grouped(unknowns, |(_, unknown)| unknown.reason.as_str());
    Vec::from_iter(groups.iter().map(|group| {
        let names = Vec::from_iter(group.iter().map(|(name, _)| *name));
        (names.join(", "), group[0].1.reason.as_str())
    }))
}

/// The number of the first submission that an idle pool has no room for, if no task ends.
pub fn first_rejected(kind: &Kind) -> Option<i64> {
    let pool = kind.pool()?;
    let (Limit::AtMost(max), Limit::AtMost(queue)) = (pool.max.known()?, pool.queue.known()?)
    else {
        return None;
    };
    // With any other maximum the pool does not start.
    let can_start = Limit::AtMost(max) >= pool.core.known()?.max(Limit::AtMost(1));
    can_start.then(|| i64::from(max) + i64::from(queue.max(0)) + 1)
}
