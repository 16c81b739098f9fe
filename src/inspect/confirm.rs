//! Checks a predicted ladder against the real executor.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Result, bail};
use bounded_executor::Executor;
use spring_reader::{Admission, Application, Finding, Ladder, Settings};

use super::pool::configure_pool;
use crate::resources;

/// How much of a ladder is tried.
const MAX_THREADS: usize = 128;
const MAX_SUBMISSIONS: u64 = 2500;
const STACK_BYTES: usize = 128 << 10;
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(serde::Serialize)]
pub struct ConfirmedLadder {
    #[serde(flatten)]
    pub predicted: Ladder,
    /// The real executor did as predicted for this many submissions.
    pub confirmed: u64,
}

/// The ladder of an application's `spring.task.execution`, or `None` if Spring would fail.
pub fn confirm_ladder_of(application: &Application) -> Result<Option<ConfirmedLadder>> {
    let settings = &application.settings;
    // Sizes that no pool can have get no finding where Boot makes no pool from them.
    let can_start = settings.virtual_threads.value
        || configure_pool(Executor::builder("ladder"), settings)
            .build()
            .is_ok();
    (can_start && !application.findings.iter().any(Finding::is_error))
        .then(|| confirm_ladder(settings))
        .transpose()
}

/// Predicts the ladder of settings that Boot can start with. Fails if the executor disagrees.
fn confirm_ladder(settings: &Settings) -> Result<ConfirmedLadder> {
    let predicted = Ladder::of(settings);
    // With virtual threads Boot makes no pool, so there is nothing to try.
    let confirmed = if settings.virtual_threads.value {
        0
    } else {
        try_on_executor(&predicted, settings)?
    };
    Ok(ConfirmedLadder {
        predicted,
        confirmed,
    })
}

fn try_on_executor(ladder: &Ladder, settings: &Settings) -> Result<u64> {
    let pool = configure_pool(Executor::builder("ladder"), settings)
        .stack_size(STACK_BYTES)
        .build()?;
    let release = Arc::new(OnceLock::new());
    let outcome = submit_and_compare(ladder, &pool, &release);
    pool.shutdown_now();
    release.get_or_init(|| ());
    let confirmed = outcome?;
    pool.wait_terminated(SHUTDOWN_TIMEOUT)?;
    Ok(confirmed)
}

/// Submits tasks that block until `release` is set, up to the first refusal. Returns how many.
fn submit_and_compare(
    ladder: &Ladder,
    pool: &Executor,
    release: &Arc<OnceLock<()>>,
) -> Result<u64> {
    let submissions = ladder
        .first_refused
        .unwrap_or(u64::MAX)
        .min(MAX_SUBMISSIONS);
    let (mut submitted, mut threads) = (0, 0);
    for predicted in ladder.admissions().take(submissions as usize) {
        if matches!(predicted, Admission::CoreThread | Admission::ExtraThread) {
            if threads == MAX_THREADS {
                break;
            }
            threads += 1;
        }
        let release = Arc::clone(release);
        let is_refused = pool.execute(move || *release.wait()).is_err();
        submitted += 1;
        if is_refused != (predicted == Admission::Refused) || pool.snapshot().threads != threads {
            // The likely cause is that the operating system refused a thread. If so, say that.
            resources::require_threads(1)?;
            bail!("the executor disagrees with the ladder at submission {submitted}");
        }
    }
    Ok(submitted)
}

#[cfg(test)]
mod tests {
    use spring_reader::Inspection;

    use crate::mutation;

    #[test]
    fn the_executor_confirms_the_ladder_of_any_mutated_file_that_boot_accepts() {
        for sample in mutation::SPRING_SAMPLES {
            // Each case starts threads, so there are fewer.
            mutation::check(sample, mutation::cases() / 16, |input| {
                Inspection::of(&[input], &["prod".into()], Default::default())
                    .ok()
                    .filter(|inspection| !inspection.boot_would_fail())
                    .map(|inspection| super::confirm_ladder(&inspection.settings).unwrap())
                    .is_some()
            });
        }
    }
}
