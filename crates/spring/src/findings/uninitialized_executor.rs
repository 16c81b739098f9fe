use super::{Code, CodeFacts, Finding, Rule, Severity};
use crate::config::Origin;
use crate::dispatch::Lifecycle;

pub const RULE: Rule = Rule {
    id: "uninitialized-executor",
    severity: Severity::Error,
    summary: "A `ThreadPoolTaskExecutor` is no bean, and its `initialize()` is never called.",
    why: "It has no threads and no queue until then, so each call throws `IllegalStateException`. \
        Spring initializes a bean, but not a pool inside a wrapper or one that a configurer \
        makes.",
    example: Code::Java(
        "\
@Configuration
class Pools implements AsyncConfigurer {
    public Executor getAsyncExecutor() {
        var pool = new ThreadPoolTaskExecutor();
        return pool;
    }
}

@Service
class Mailer {
    @Async
    public void send(String to) {}
}",
    ),
    advice: "Make the pool a bean. Spring then starts it, and shuts it down.",
    fixed: Code::Java(
        "\
@Configuration
class Pools implements AsyncConfigurer {
    @Bean
    public Executor getAsyncExecutor() {
        var pool = new ThreadPoolTaskExecutor();
        return pool;
    }
}

@Service
class Mailer {
    @Async
    public void send(String to) {}
}",
    ),
    experiment: Some("configurer-pool"),
};

pub fn check(code: &CodeFacts<'_, '_>, findings: &mut Vec<Finding>) {
    let fix = "@Bean\nThreadPoolTaskExecutor pool() { … } // and call pool() where it is needed";
    for deployed in code
        .dispatch
        .executors
        .iter()
        .filter(|deployed| deployed.lifecycle == Lifecycle::Uninitialized)
    {
        let message = format!(
            "the pool of {} is no bean and is never initialized, so every task for it throws",
            deployed.executor.name
        );
        findings.push(
            RULE.at_executor(deployed, &Origin::Default, message)
                .with_fix(fix),
        );
    }
}
