//! Says in a sentence why a task met the policy, or got an extra thread.

use bounded_executor::{Capacity, Reason, Route, Snapshot};

use super::story::Story;

/// `pool` gives the queue's capacity and the policy, which never change.
pub fn reason(story: &Story, stories: &[Story], pool: &Snapshot) -> Option<String> {
    let (name, max, crowd) = (&story.name, limit(story.max), crowd(story, stories, pool));
    let what = match story.route() {
        Route::ExtraThread => {
            return Some(format!(
                "“{name}” got an extra thread: {crowd}. The pool may grow to {max}."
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
            let oldest = stories
                .iter()
                .find(|other| Some(other.id) == story.evicted)?;
            format!("“{name}” pushed “{}” out of the queue", oldest.name)
        }
        _ => return None,
    };
    Some(format!(
        "{what}: {crowd}. The executor was at its max of {max}, so its policy, {}, applied.",
        pool.policy
    ))
}

/// An executor's max, which is a huge number when it has none.
pub fn limit(max: usize) -> String {
    if max >= i32::MAX as usize {
        "any size".into()
    } else {
        max.to_string()
    }
}

fn crowd(story: &Story, stories: &[Story], pool: &Snapshot) -> String {
    let ahead = stories.iter().filter(|other| other.is_ahead_of(story));
    let (waiting, running): (Vec<_>, Vec<_>) =
        ahead.partition(|other| other.is_waiting_at(story.submitted));
    let own_thread = usize::from(story.route() == Route::ExtraThread);
    let busy = match story.placement.threads.saturating_sub(own_thread) {
        // Tokio tasks have places, and no threads of their own.
        0 => format!(
            "{} taken{}",
            all(story.max, "place"),
            names("by", &running, story.max)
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
    let has_cancelled = stories
        .iter()
        .any(|other| other.was_cancelled_before(story));
    let holders = if has_cancelled && story.stale_slots_ahead(stories) > 0 {
        " (a cancelled task keeps its slot until a worker reaches it)".into()
    } else {
        names("by", &waiting, story.slots_ahead())
    };
    format!(
        "{busy}, and {} taken{holders}",
        all(story.slots_ahead(), "queue slot")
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
fn names(preposition: &str, tasks: &[&Story], counted: usize) -> String {
    let names = Vec::from_iter(tasks.iter().map(|task| format!("“{}”", task.name)));
    match &names[..] {
        _ if names.len() != counted || counted > 4 => String::new(),
        [] => String::new(),
        [only] => format!(" {preposition} {only}"),
        [others @ .., last] => format!(" {preposition} {} and {last}", others.join(", ")),
    }
}
