//! Says in a sentence why a task met the policy, or got an extra thread.

use bounded_executor::{Capacity, Reason, Route, Snapshot};

use super::history::TaskHistory;
use crate::ui::limit::thread_limit_or;

/// `pool` gives the queue's capacity and the policy, which never change.
pub fn sentence(
    history: &TaskHistory,
    histories: &[TaskHistory],
    pool: &Snapshot,
) -> Option<String> {
    let (name, max, occupancy) = (
        &history.name,
        thread_limit_or(history.max, "any size"),
        occupancy(history, histories, pool),
    );
    let what = match history.route() {
        Route::ExtraThread => {
            return Some(format!(
                "“{name}” got an extra thread: {occupancy}. The pool may grow to {max}."
            ));
        }
        Route::Refused(Reason::ShutDown) => {
            return Some(format!(
                "“{name}” was refused: the executor had been shut down."
            ));
        }
        Route::Refused(Reason::Full) => format!("“{name}” was refused"),
        Route::Discarded => format!("“{name}” was discarded"),
        Route::Caller => format!("“{name}” ran on the thread that submitted it"),
        Route::EvictingOldest => {
            let oldest = histories
                .iter()
                .find(|other| Some(other.id) == history.evicted)?;
            format!("“{name}” pushed “{}” out of the queue", oldest.name)
        }
        _ => return None,
    };
    Some(format!(
        "{what}: {occupancy}. The executor was at its max of {max}, so its policy, {}, applied.",
        pool.policy
    ))
}

/// Says how full the threads and the queue were when the task was submitted.
fn occupancy(history: &TaskHistory, histories: &[TaskHistory], pool: &Snapshot) -> String {
    let ahead = histories.iter().filter(|other| other.is_ahead_of(history));
    let (waiting, running): (Vec<_>, Vec<_>) =
        ahead.partition(|other| other.is_waiting_at(history.submitted));
    let own_thread = usize::from(history.route() == Route::ExtraThread);
    let busy = match history.placement.threads.saturating_sub(own_thread) {
        // An executor of tokio tasks has no threads. Its max limits how many tasks run at once.
        0 => format!(
            "{} taken{}",
            all(history.max, "place"),
            names("by", &running, history.max)
        ),
        threads => format!(
            "{} busy{}",
            all(threads, "thread"),
            names("with", &running, threads)
        ),
    };
    if pool.queue == Capacity::Bounded(0) {
        return format!("{busy}, and there is no queue");
    }
    let has_cancelled = histories
        .iter()
        .any(|other| other.was_cancelled_before(history));
    let holders = if has_cancelled && history.cancelled_slots_ahead(histories) > 0 {
        " (a cancelled task keeps its slot until a worker reaches it)".into()
    } else {
        names("by", &waiting, history.slots_ahead())
    };
    format!(
        "{busy}, and {} taken{holders}",
        all(history.slots_ahead(), "queue slot")
    )
}

fn all(count: usize, noun: &str) -> String {
    match count {
        1 => format!("the only {noun} was"),
        2 => format!("both {noun}s were"),
        _ => format!("all {count} {noun}s were"),
    }
}

/// Names the tasks, if they are few and the events agree with the executor's own count.
fn names(preposition: &str, tasks: &[&TaskHistory], counted: usize) -> String {
    let names = Vec::from_iter(tasks.iter().map(|task| format!("“{}”", task.name)));
    match &names[..] {
        _ if names.len() != counted || counted > 4 => String::new(),
        [] => String::new(),
        [only] => format!(" {preposition} {only}"),
        [others @ .., last] => format!(" {preposition} {} and {last}", others.join(", ")),
    }
}
