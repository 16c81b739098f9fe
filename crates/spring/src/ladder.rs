//! What becomes of each submission to an idle pool, if no task ends.

use super::{NO_LIMIT, Settings};

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Admission {
    CoreThread,
    Queued,
    ExtraThread,
    VirtualThread,
    Refused,
    BlocksCaller,
}

/// Submissions `first` to `last`, counted from 1. With no `last`, all the rest.
#[derive(Debug, Clone, Copy, serde::Serialize)]
pub struct Step {
    pub first: u64,
    pub last: Option<u64>,
    #[serde(rename = "fate")]
    pub admission: Admission,
}

#[derive(Debug, serde::Serialize)]
pub struct Ladder {
    #[serde(rename = "rungs")]
    pub steps: Vec<Step>,
    pub first_refused: Option<u64>,
}

impl Ladder {
    pub fn of(settings: &Settings) -> Self {
        let bounded =
            |number: i32| (number != NO_LIMIT).then(|| u64::try_from(number).unwrap_or(0));
        if settings.virtual_threads.value {
            let limit = settings
                .concurrency_limit
                .value
                .filter(|limit| *limit >= 0)
                .and_then(bounded);
            let beyond = if settings.rejects_at_limit.value || limit == Some(0) {
                Admission::Refused
            } else {
                Admission::BlocksCaller
            };
            return Self::stack(&[(Admission::VirtualThread, limit), (beyond, None)]);
        }
        // Even with a core of 0, the first task gets a thread.
        let core = bounded(settings.core.value.max(1));
        let extra = bounded(settings.max.value)
            .zip(core)
            .map(|(max, core)| max.saturating_sub(core));
        Self::stack(&[
            (Admission::CoreThread, core),
            (Admission::Queued, bounded(settings.queue.value)),
            (Admission::ExtraThread, extra),
            (Admission::Refused, None),
        ])
    }

    /// Each admission takes so many submissions, or all the rest.
    fn stack(admissions: &[(Admission, Option<u64>)]) -> Self {
        let (mut steps, mut next) = (Vec::new(), Some(1));
        for (admission, count) in admissions
            .iter()
            .copied()
            .filter(|(_, count)| *count != Some(0))
        {
            let Some(first) = next else { break };
            next = count.map(|count| first + count);
            steps.push(Step {
                first,
                last: next.map(|next| next - 1),
                admission,
            });
        }
        let first_refused = steps
            .iter()
            .find(|step| step.admission == Admission::Refused)
            .map(|step| step.first);
        Self {
            steps,
            first_refused,
        }
    }

    /// What happens to each submission in turn. It never ends.
    pub fn admissions(&self) -> impl Iterator<Item = Admission> {
        self.steps
            .iter()
            .flat_map(|step| (step.first..=step.last.unwrap_or(u64::MAX)).map(|_| step.admission))
    }
}
