use super::{Code, Facts, Finding, Rule, Severity};
use crate::executor::Policy;
use crate::limit::Limit;

pub const RULE: Rule = Rule {
    id: "silent-discard",
    severity: Severity::Warning,
    summary: "The pool's policy drops tasks when it is full.",
    why: "Nothing is thrown or logged, and the future of a dropped task never completes, so \
        whoever waits for it waits for ever.",
    example: Code::Java(
        "\
@Configuration
class Pools {
    @Bean
    ThreadPoolTaskExecutor mail() {
        var pool = new ThreadPoolTaskExecutor();
        pool.setCorePoolSize(4);
        pool.setMaxPoolSize(4);
        pool.setQueueCapacity(50);
        pool.setRejectedExecutionHandler(new ThreadPoolExecutor.DiscardPolicy());
        return pool;
    }
}

@Service
class Mailer {
    @Async
    public void send(String to) {}
}",
    ),
    advice: "Leave the default policy, which throws to the caller, and handle the exception there.",
    fixed: Code::Java(
        "\
@Configuration
class Pools {
    @Bean
    ThreadPoolTaskExecutor mail() {
        var pool = new ThreadPoolTaskExecutor();
        pool.setCorePoolSize(4);
        pool.setMaxPoolSize(4);
        pool.setQueueCapacity(50);
        return pool;
    }
}

@Service
class Mailer {
    @Async
    public void send(String to) {}
}",
    ),
    experiment: Some("policies"),
};

pub fn check(facts: &Facts<'_>, findings: &mut Vec<Finding>) {
    for used in facts.used_pools() {
        let dropped = match used.pool.policy.known() {
            // A pool with no bound is never full.
            _ if [&used.pool.queue, &used.pool.max]
                .iter()
                .any(|bound| bound.known() == Some(Limit::Unbounded)) =>
            {
                continue;
            }
            Some(Policy::Discard) => "each new task",
            Some(Policy::DiscardOldest) => "the oldest queued task",
            _ => continue,
        };
        let message = format!(
            "when the pool is full it drops {dropped} in silence, and that task's future never completes"
        );
        let fix = "pool.setRejectedExecutionHandler(new ThreadPoolExecutor.AbortPolicy());";
        findings.push(used.finding(&RULE, &used.pool.policy.origin, message, fix));
    }
}
