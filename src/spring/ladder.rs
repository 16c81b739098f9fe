//! What becomes of each submission to an idle pool, if no task ends.

use std::time::Duration;

use anyhow::{Result, bail};
use bounded_executor::{Builder, Capacity, Executor};

use super::{NO_LIMIT, Settings};
use crate::lab::harness::{DEADLINE, latch};
use crate::resources;

/// How much of a ladder is tried on the real executor.
const MOST_THREADS: u64 = 128;
const MOST_SUBMISSIONS: u64 = 2500;

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    CoreThread,
    Queued,
    ExtraThread,
    VirtualThread,
    Refused,
    BlocksCaller,
}

/// Submissions `first` to `last`, counted from 1. With no `last`, all the rest.
#[derive(Debug, Clone, Copy, serde::Serialize)]
pub struct Rung {
    pub first: u64,
    pub last: Option<u64>,
    pub fate: Fate,
}

#[derive(Debug, serde::Serialize)]
pub struct Ladder {
    pub rungs: Vec<Rung>,
    pub first_refused: Option<u64>,
    /// The real executor did the same for this many submissions.
    pub confirmed: u64,
}

impl Settings {
    /// Boot's pool, which always aborts. The settings must be ones that Boot can start with.
    pub fn pool(&self, builder: Builder) -> Builder {
        let count = |number: i32| usize::try_from(number).unwrap_or(0);
        let queue = if self.queue.value == NO_LIMIT {
            Capacity::Unbounded
        } else {
            count(self.queue.value).into()
        };
        let keep_alive = Duration::from_secs(count(self.keep_alive_seconds()) as u64);
        builder
            .core(count(self.core.value))
            .max(count(self.max.value))
            .queue(queue)
            .keep_alive(keep_alive)
            .core_timeout(self.core_timeout.value)
    }
}

impl Ladder {
    pub fn of(settings: &Settings) -> Result<Self> {
        let bounded =
            |number: i32| (number != NO_LIMIT).then(|| u64::try_from(number).unwrap_or(0));
        if settings.virtual_threads.value {
            let limit = settings
                .concurrency_limit
                .value
                .filter(|limit| *limit >= 0)
                .and_then(bounded);
            let beyond = if settings.rejects_at_limit.value || limit == Some(0) {
                Fate::Refused
            } else {
                Fate::BlocksCaller
            };
            return Ok(Self::stack(&[(Fate::VirtualThread, limit), (beyond, None)]));
        }
        // Even with a core of 0, the first task gets a thread.
        let core = bounded(settings.core.value.max(1));
        let extra = bounded(settings.max.value)
            .zip(core)
            .map(|(max, core)| max.saturating_sub(core));
        let ladder = Self::stack(&[
            (Fate::CoreThread, core),
            (Fate::Queued, bounded(settings.queue.value)),
            (Fate::ExtraThread, extra),
            (Fate::Refused, None),
        ]);
        Ok(Self {
            confirmed: ladder.confirm(settings)?,
            ..ladder
        })
    }

    /// Each fate takes so many submissions, or all the rest.
    fn stack(fates: &[(Fate, Option<u64>)]) -> Self {
        let (mut rungs, mut next) = (Vec::new(), Some(1));
        for (fate, count) in fates.iter().copied().filter(|(_, count)| *count != Some(0)) {
            let Some(first) = next else { break };
            next = count.map(|count| first + count);
            rungs.push(Rung {
                first,
                last: next.map(|next| next - 1),
                fate,
            });
        }
        let first_refused = rungs
            .iter()
            .find(|rung| rung.fate == Fate::Refused)
            .map(|rung| rung.first);
        Self {
            rungs,
            first_refused,
            confirmed: 0,
        }
    }

    fn confirm(&self, settings: &Settings) -> Result<u64> {
        let pool = settings
            .pool(Executor::builder("ladder"))
            .stack_size(128 << 10)
            .build()?;
        let (release, released) = latch();
        let fates = self
            .rungs
            .iter()
            .flat_map(|rung| (rung.first..=rung.last.unwrap_or(u64::MAX)).map(|_| rung.fate));
        let (mut confirmed, mut threads) = (0, 0);
        for predicted in
            fates.take(self.first_refused.unwrap_or(u64::MAX).min(MOST_SUBMISSIONS) as usize)
        {
            let (starts_thread, released) = (
                matches!(predicted, Fate::CoreThread | Fate::ExtraThread),
                released.clone(),
            );
            if starts_thread && threads == MOST_THREADS {
                break;
            }
            let is_refused = pool.execute(move || released.wait()).is_err();
            (confirmed, threads) = (confirmed + 1, threads + u64::from(starts_thread));
            let agrees = is_refused == (predicted == Fate::Refused)
                && pool.snapshot().threads as u64 == threads;
            if !agrees {
                pool.shutdown_now();
                resources::require_threads(1)?;
                bail!("the executor disagrees with the ladder at submission {confirmed}");
            }
        }
        pool.shutdown_now();
        release.open();
        pool.wait_terminated(DEADLINE)?;
        Ok(confirmed)
    }
}
