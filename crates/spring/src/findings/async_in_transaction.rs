use super::{Code, CodeFacts, Finding, Rule, Severity};

pub const RULE: Rule = Rule {
    id: "async-in-transaction",
    severity: Severity::Warning,
    summary: "A task is started inside a writing transaction.",
    why: "The transaction stays on the caller's thread. The task may start before the commit, and \
        then does not see the new rows. If the transaction rolls back, the task still runs.",
    example: Code::Java(
        "\
@Service
class Orders {
    @Autowired private JdbcTemplate jdbc;
    @Autowired private Receipts receipts;

    @Transactional
    public void place(String id) {
        jdbc.update(\"insert into orders values (?)\", id);
        receipts.send(id);
    }
}

@Service
class Receipts {
    @Async
    public void send(String id) {}
}",
    ),
    advice: "Start the task after the commit, from a `@TransactionalEventListener` or an \
        `afterCommit` callback. If it must survive a crash, write it to an outbox.",
    fixed: Code::Java(
        "\
@Service
class Orders {
    @Autowired private JdbcTemplate jdbc;
    @Autowired private ApplicationEventPublisher events;

    @Transactional
    public void place(String id) {
        jdbc.update(\"insert into orders values (?)\", id);
        events.publishEvent(new OrderPlaced(id));
    }
}

record OrderPlaced(String id) {}

@Service
class Receipts {
    @Async
    @TransactionalEventListener
    public void send(OrderPlaced event) {}
}",
    ),
    experiment: Some("independent-commit"),
};

pub fn check(code: &CodeFacts<'_, '_>, findings: &mut Vec<Finding>) {
    for (call, submission) in code.calls.submissions() {
        let Some(opener) = submission.writing_transaction else {
            continue;
        };
        let (target, name) = (call.target, &call.target.name);
        let (start, fix) = match submission.is_event {
            true => (
                format!("this event starts {target}"),
                format!(
                    "@Async\n@TransactionalEventListener(fallbackExecution = true)\npublic void {name}(…) {{ … }}"
                ),
            ),
            false => (
                format!("{target} is started"),
                format!(
                    "TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {{\n    \
                    @Override\n    public void afterCommit() {{\n        {name}(…);\n    }}\n}});"
                ),
            ),
        };
        let message = format!(
            "{start} inside the transaction of {opener}: the task cannot see that transaction's rows until the commit, and runs even if it rolls back"
        );
        findings.push(RULE.at_call(call, message).with_fix(fix));
    }
}
