use super::{Code, CodeFacts, Finding, Rule, Severity};
use crate::dispatch::FALLBACK;

pub const RULE: Rule = Rule {
    id: "ambiguous-executor",
    severity: Severity::Warning,
    summary: "No executor qualifies as the default, so Spring starts a thread for each task.",
    why: "Nothing bounds those threads, and none of the pools' settings apply. It happens with two \
        pools, with one pool and `@EnableScheduling`, and with a lone `ExecutorService`. Spring \
        logs it only at INFO.",
    example: Code::Java(
        "\
@Configuration
class Pools {
    @Bean
    ThreadPoolTaskExecutor mail() {
        var pool = new ThreadPoolTaskExecutor();
        return pool;
    }

    @Bean
    ThreadPoolTaskExecutor reports() {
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
    advice: "Name a pool in `@Async`, or make one `@Primary`.",
    fixed: Code::Java(
        "\
@Configuration
class Pools {
    @Bean
    @Primary
    ThreadPoolTaskExecutor mail() {
        var pool = new ThreadPoolTaskExecutor();
        return pool;
    }

    @Bean
    ThreadPoolTaskExecutor reports() {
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
    experiment: Some("executor-choice"),
};

pub fn check(code: &CodeFacts<'_, '_>, findings: &mut Vec<Finding>) {
    for routed in &code.dispatch.methods {
        if !code
            .dispatch
            .executor_of(routed)
            .is_some_and(|deployed| deployed.executor.name == FALLBACK && !deployed.is_bean)
        {
            continue;
        }
        let names = code.executor_bean_names();
        let cause = match names.is_empty() {
            true => "there is no executor bean".into(),
            false => format!("Spring takes none of {} as the default", names.join(", ")),
        };
        let message = format!("starts a new thread at every call, with no limit, because {cause}");
        let fix = "@Bean\n@Primary\nThreadPoolTaskExecutor taskExecutor() { … }";
        findings.push(RULE.at_method(routed.method, &message).with_fix(fix));
    }
}
