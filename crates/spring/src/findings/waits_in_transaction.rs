use super::{Code, CodeFacts, Finding, Rule, Severity};

pub const RULE: Rule = Rule {
    id: "waits-in-transaction",
    severity: Severity::Warning,
    summary: "A caller holds a connection while it waits for a task that needs another.",
    why: "A transaction keeps its connection, even if it only reads. Once such callers hold every \
        connection, their tasks get none, and all of them wait until the pool times out.",
    example: Code::Java(
        "\
@Service
class Dashboard {
    @Autowired private Stats stats;

    @Transactional(readOnly = true)
    public long summary() {
        return stats.count().join();
    }
}

@Service
class Stats {
    @Autowired private JdbcTemplate jdbc;

    @Async
    public CompletableFuture<Long> count() {
        return CompletableFuture.completedFuture(
            jdbc.queryForObject(\"select count(*) from orders\", Long.class));
    }
}",
    ),
    advice: "Wait outside the transaction, or do the work in it with a plain call.",
    fixed: Code::Java(
        "\
@Service
class Dashboard {
    @Autowired private Stats stats;

    public long summary() {
        return stats.count().join();
    }
}

@Service
class Stats {
    @Autowired private JdbcTemplate jdbc;

    @Async
    public CompletableFuture<Long> count() {
        return CompletableFuture.completedFuture(
            jdbc.queryForObject(\"select count(*) from orders\", Long.class));
    }
}",
    ),
    experiment: Some("connection-starvation"),
};

pub fn check(code: &CodeFacts<'_, '_>, findings: &mut Vec<Finding>) {
    for (call, submission) in code.calls.submissions() {
        let Some(opener) = submission.waiting_transaction else {
            continue;
        };
        let target = call.target;
        let callers = match code.connections.size.known() {
            Some(1) => "since the pool has only one".into(),
            Some(size) => format!("with {size} such callers at once"),
            None => "once such callers hold every connection".into(),
        };
        let message = format!(
            "the transaction of {opener} holds a connection while it waits for {target}, which needs another: {callers}, the task gets none and times out"
        );
        let fix = format!(
            "// In a method with no transaction:\nvar result = {}(…).get();\ntransactionTemplate.executeWithoutResult(status -> {{ … }});",
            target.name
        );
        findings.push(RULE.at_call(call, message).with_fix(fix));
    }
}
