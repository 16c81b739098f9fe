//! What a reader must know before trusting a run's figures.

use super::time;
use crate::load::{MAX_QUEUE_LEN, MAX_THREADS, MAX_VIRTUAL_THREADS, Run, StopReason, Threads};
use crate::ui::text::counted;

pub fn notes(run: &Run) -> Vec<String> {
    let stopped = |why: &str| format!("arrivals stopped after {}: {why}", time(run.covered));
    let mut notes = Vec::from_iter(match run.stop_reason {
        StopReason::Finished | StopReason::Interrupted => None,
        StopReason::OutOfTime => Some(format!(
            "time ran out with only the first {} of the schedule offered",
            time(run.covered)
        )),
        StopReason::TaskCap => Some(stopped(&format!(
            "the queue reached the cap of {MAX_QUEUE_LEN} tasks"
        ))),
        StopReason::ThreadCap => Some(stopped(&format!(
            "the pool reached the cap of {} threads",
            if run.scenario.pool.threads == Threads::Virtual {
                MAX_VIRTUAL_THREADS
            } else {
                MAX_THREADS
            }
        ))),
        StopReason::NoThread => Some(stopped("the operating system refused another thread")),
        StopReason::NoConnection => Some(stopped("a connection could not be opened")),
    });
    if run.is_interrupted {
        notes.push(format!(
            "the run was interrupted after {}",
            time(run.elapsed)
        ));
    }
    if let Some(lag) = run.fell_behind() {
        notes.push(format!(
            "the generator fell behind by up to {}, as the machine did not keep up; the waits include that delay",
            time(lag)
        ));
    }
    if run.abandoned > 0 {
        let when = if run.is_interrupted {
            ""
        } else {
            " when --drain ran out"
        };
        notes.push(format!(
            "the run abandoned {}{when}; their waits count up to then, so the percentiles are lower bounds",
            counted(run.abandoned as usize, "unfinished task")
        ));
    }
    if run.sums.stranded_callers > 0 {
        notes.push(format!(
            "{} of the {} callers are lost for good, each waiting for a task that was discarded",
            run.sums.stranded_callers, run.scenario.traffic.callers
        ));
    }
    if let Some(failure) = &run.first_failure {
        notes.push(format!(
            "{} failed, the first with: {failure}",
            counted((run.failed - run.connection_timeouts) as usize, "task")
        ));
    }
    notes
}
