//! Says in a sentence why a task met the policy, or got an extra thread.

use bounded_executor::{Capacity, Snapshot};

use super::story::{Route, Story};

pub fn reason(story: &Story<'_>, stories: &[Story<'_>]) -> Option<String> {
    let (name, pool) = (&story.name, &story.found.pool);
    let evicted = stories.iter().find(|other| Some(other.id) == story.evicted);
    let what = match (story.route, evicted) {
        (_, Some(oldest)) => format!("“{name}” pushed “{}” out of the queue", oldest.name),
        (Route::Thread | Route::Queue, _) => return None,
        (Route::Refused, _) => format!("“{name}” was refused"),
        (Route::Discarded, _) => format!("“{name}” was discarded"),
        (Route::Caller, _) => format!("“{name}” ran on the thread that submitted it"),
        (Route::ExtraThread, _) => {
            let (crowd, max) = (crowd(story, stories), limit(pool));
            return Some(format!(
                "“{name}” got an extra thread: {crowd}. The pool may grow to {max}."
            ));
        }
    };
    Some(if story.found.shut_down {
        format!("{what}: the executor had been shut down.")
    } else if pool.room > 0 {
        // Another thread took the room, or the system gave no thread: the record cannot say which.
        format!("{what}, although the executor had room just before.")
    } else {
        let (crowd, policy) = (crowd(story, stories), pool.policy);
        format!(
            "{what}: {crowd}. The executor was at its max of {}, so its policy, {policy}, applied.",
            pool.max
        )
    })
}

/// The executor's max, which is a huge number when it has none.
pub fn limit(pool: &Snapshot) -> String {
    if pool.max >= i32::MAX as usize {
        "any size".into()
    } else {
        pool.max.to_string()
    }
}

fn crowd(story: &Story<'_>, stories: &[Story<'_>]) -> String {
    let pool = &story.found.pool;
    let ahead = stories.iter().filter(|other| other.is_ahead_of(story));
    let (waiting, running): (Vec<_>, Vec<_>) =
        ahead.partition(|other| other.is_waiting_at(story.submitted));
    let busy = match pool.threads {
        // Tokio tasks have places, and no threads of their own.
        0 => format!(
            "{} taken{}",
            all(pool.max, "place"),
            names("by", &running, pool.max)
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
    let holders = match pool.queue_len.saturating_sub(pool.queued as usize) {
        0 => names("by", &waiting, pool.queue_len),
        _ if pool.cancelled == 0 => String::new(),
        _ => " (a cancelled task keeps its slot until a worker reaches it)".into(),
    };
    format!(
        "{busy}, and {} taken{holders}",
        all(pool.queue_len, "queue slot")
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
fn names(preposition: &str, tasks: &[&Story<'_>], counted: usize) -> String {
    let names = Vec::from_iter(tasks.iter().map(|task| format!("“{}”", task.name)));
    match &names[..] {
        _ if names.len() != counted || counted > 4 => String::new(),
        [] => String::new(),
        [only] => format!(" {preposition} {only}"),
        [others @ .., last] => format!(" {preposition} {} and {last}", others.join(", ")),
    }
}
