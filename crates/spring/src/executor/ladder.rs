//! The admission ladder: what becomes of each submission to an idle executor, if no task ends.

use super::settings::Settings;
use crate::limit::Limit::{self, AtMost, Unbounded};

/// What the executor does with one submission.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Admission {
    /// It starts a thread, as the pool is below its core size.
    CoreThread,
    /// It waits in the queue.
    Queued,
    /// It starts a thread above the core size, as the queue is full.
    ExtraThread,
    /// It starts a virtual thread.
    VirtualThread,
    /// The caller gets an exception.
    Refused,
    /// The caller waits until a running task ends.
    BlocksCaller,
}

/// A run of submissions that are all treated alike.
#[derive(Debug, Clone, Copy, serde::Serialize)]
pub struct Step {
    /// The number of its first submission, counted from 1.
    pub first: u64,
    /// The number of its last. The final step has none.
    pub last: Limit<u64>,
    /// What becomes of each.
    #[serde(rename = "fate")]
    pub admission: Admission,
}

/// What becomes of each submission to an idle executor, if no task ends.
#[derive(Debug, serde::Serialize)]
pub struct Ladder {
    /// In order, from the first submission on.
    #[serde(rename = "rungs")]
    pub steps: Vec<Step>,
    /// The number of the first submission to be refused, if any ever is.
    pub first_refused: Option<u64>,
}

impl Ladder {
    /// Predicts the ladder of settings that Boot can start with.
    pub fn of(settings: &Settings) -> Self {
        if settings.virtual_threads.value {
            Self::of_virtual_threads(settings)
        } else {
            Self::of_pool(settings)
        }
    }

    /// What becomes of each submission in turn, without end.
    pub fn admissions(&self) -> impl Iterator<Item = Admission> {
        self.steps.iter().flat_map(|step| {
            (step.first..)
                .take_while(|number| AtMost(*number) <= step.last)
                .map(|_| step.admission)
        })
    }

    fn of_pool(settings: &Settings) -> Self {
        // Even with a core of 0, the first task gets a thread.
        let core = count(settings.core.value).max(AtMost(1));
        let extra = match (core, count(settings.max.value)) {
            (AtMost(core), AtMost(max)) => AtMost(max.saturating_sub(core)),
            _ => Unbounded,
        };
        Self::from_counts(&[
            (Admission::CoreThread, core),
            (Admission::Queued, count(settings.queue.value)),
            (Admission::ExtraThread, extra),
            (Admission::Refused, Unbounded),
        ])
    }

    fn of_virtual_threads(settings: &Settings) -> Self {
        let limit = match settings.concurrency_limit.value {
            None | Some(AtMost(..0)) => Unbounded,
            Some(limit) => count(limit),
        };
        let past_limit = if settings.rejects_at_limit.value || limit == AtMost(0) {
            Admission::Refused
        } else {
            Admission::BlocksCaller
        };
        Self::from_counts(&[(Admission::VirtualThread, limit), (past_limit, Unbounded)])
    }

    /// Numbers the submissions, given how many get each admission in turn.
    fn from_counts(counts: &[(Admission, Limit<u64>)]) -> Self {
        let (mut steps, mut first) = (Vec::new(), 1);
        for &(admission, count) in counts {
            match count {
                AtMost(0) => {}
                AtMost(count) => {
                    steps.push(Step {
                        first,
                        last: AtMost(first + count - 1),
                        admission,
                    });
                    first += count;
                }
                Unbounded => {
                    steps.push(Step {
                        first,
                        last: Unbounded,
                        admission,
                    });
                    break;
                }
            }
        }
        let refused = steps
            .iter()
            .find(|step| step.admission == Admission::Refused);
        Self {
            first_refused: refused.map(|step| step.first),
            steps,
        }
    }
}

/// A setting as a number of submissions. A negative one allows none.
fn count(setting: Limit<i32>) -> Limit<u64> {
    match setting {
        AtMost(number) => AtMost(u64::try_from(number).unwrap_or(0)),
        Unbounded => Unbounded,
    }
}
