use super::{Code, CodeFacts, Finding, Rule, Severity};
use crate::executor::Kind;
use crate::limit::Limit;

pub const RULE: Rule = Rule {
    id: "waits-on-own-pool",
    severity: Severity::Warning,
    summary: "An `@Async` method waits for another that needs a thread of the same pool.",
    why: "Once every core thread waits, the inner tasks stay in the queue. The pool grows only when \
        that is full, so its maximum does not help. Returning the other method's future is such a \
        wait too, since Spring blocks the worker on it.",
    example: Code::Java(
        "\
@Service
class Books {
    @Autowired private Pages pages;

    @Async
    public CompletableFuture<String> bind(String id) {
        return pages.cover(id).thenApply(String::trim);
    }
}

@Service
class Pages {
    @Async
    public CompletableFuture<String> cover(String id) {
        return CompletableFuture.completedFuture(id);
    }
}",
    ),
    advice: "Combine the futures in a method that is not `@Async`, or give the inner method a pool of its own.",
    fixed: Code::Java(
        "\
@Service
class Books {
    @Autowired private Pages pages;

    public CompletableFuture<String> bind(String id) {
        return pages.cover(id).thenApply(String::trim);
    }
}

@Service
class Pages {
    @Async
    public CompletableFuture<String> cover(String id) {
        return CompletableFuture.completedFuture(id);
    }
}",
    ),
    experiment: Some("own-pool-deadlock"),
};

pub fn check(code: &CodeFacts<'_, '_>, findings: &mut Vec<Finding>) {
    for (call, submission) in code.calls.submissions() {
        let target = call.target;
        let deployed = code
            .dispatch
            .routed(target)
            .and_then(|it| code.dispatch.executor_of(it));
        let (Some(waiter), Some(deployed)) = (submission.waiting_task, deployed) else {
            continue;
        };
        let Some(calls) = calls_to_deadlock(&deployed.executor.kind) else {
            continue;
        };
        let message = format!(
            "{waiter} waits for {target}, and both run on {}: with {calls}, every thread waits for a task that cannot start",
            deployed.executor.name
        );
        let fix = format!(
            "// On a pool that no waiting method uses:\n@Async(\"innerExecutor\")\npublic CompletableFuture<…> {}(…) {{ … }}",
            target.name
        );
        findings.push(RULE.at_call(call, message).with_fix(fix));
    }
}

/// `None` if the inner task never has to wait for a thread, or if that is not known.
fn calls_to_deadlock(kind: &Kind) -> Option<String> {
    let threads = match kind {
        // With no queue, a task that finds no thread is refused at once.
        Kind::Pool(pool) if pool.queue.known()? == Limit::AtMost(0) => return None,
        Kind::Pool(pool) | Kind::Scheduler(pool) => pool.core.known(),
        Kind::ThreadPerTask(limit) | Kind::Virtual(limit) => Some(limit.known()?),
        Kind::Synchronous | Kind::Unknown(_) => return None,
    };
    match threads {
        Some(Limit::Unbounded) => None,
        Some(Limit::AtMost(..=1)) => Some("a single call".into()),
        Some(Limit::AtMost(threads)) => Some(format!("{threads} calls at once")),
        None => Some("as many calls at once as it has core threads".into()),
    }
}
