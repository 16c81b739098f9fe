use super::{Code, CodeFacts, Finding, Rule, Severity};
use crate::config::Origin;
use crate::dispatch::Lifecycle;

pub const RULE: Rule = Rule {
    id: "unmanaged-executor",
    severity: Severity::Warning,
    summary: "A pool is no bean, and nothing shuts it down.",
    why: "Its threads outlive the context. Its tasks go on after their connections and other beans \
        have closed, and the threads can keep the JVM from ending.",
    example: Code::Java(
        "\
@Configuration
class Pools implements AsyncConfigurer {
    public Executor getAsyncExecutor() {
        var pool = new ThreadPoolTaskExecutor();
        pool.initialize();
        return pool;
    }
}

@Service
class Mailer {
    @Async
    public void send(String to) {}
}",
    ),
    advice: "Make the pool a bean, so that Spring shuts it down.",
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
        .filter(|deployed| deployed.lifecycle == Lifecycle::NeverShutDown)
    {
        let message = format!(
            "the pool of {} is no bean and nothing shuts it down, so its threads outlive the application",
            deployed.executor.name
        );
        findings.push(
            RULE.at_executor(deployed, &Origin::Default, message)
                .with_fix(fix),
        );
    }
}
