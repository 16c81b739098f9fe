use super::{Code, CodeFacts, Finding, Rule, Severity};
use crate::config::Origin;
use crate::dispatch::Route;
use crate::executor::Kind;

pub const RULE: Rule = Rule {
    id: "ignored-settings",
    severity: Severity::Warning,
    summary: "`spring.task.execution.pool.*` is set, and no `@Async` method's pool takes it.",
    why: "Those keys are for Boot's own pool, which Boot does not make once the application \
        defines an executor. Whoever tunes them changes nothing.",
    example: Code::Java(
        "\
// With spring.task.execution.pool.core-size=4 in application.properties:
@Configuration
class Pools {
    @Bean
    ThreadPoolTaskExecutor mail() {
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
    advice: "Build the pool from Boot's builder, which starts from those keys, or remove them.",
    fixed: Code::Java(
        "\
// With spring.task.execution.pool.core-size=4 in application.properties:
@Configuration
class Pools {
    @Bean
    ThreadPoolTaskExecutor mail(ThreadPoolTaskExecutorBuilder builder) {
        return builder.build();
    }
}

@Service
class Mailer {
    @Async
    public void send(String to) {}
}",
    ),
    experiment: None,
};

pub fn check(code: &CodeFacts<'_, '_>, findings: &mut Vec<Finding>) {
    let (settings, methods) = (code.settings, &code.dispatch.methods);
    let keys = [
        &settings.core.origin,
        &settings.max.origin,
        &settings.queue.origin,
        &settings.keep_alive.origin,
        &settings.core_timeout.origin,
    ];
    let keys = Vec::from_iter(
        keys.into_iter()
            .filter(|origin| **origin != Origin::Default),
    );
    let used = Vec::from_iter(
        methods
            .iter()
            .filter_map(|routed| code.dispatch.executor_of(routed)),
    );
    let may_take_them = used.iter().any(|deployed| match &deployed.executor.kind {
        Kind::Pool(_) if deployed.executor.origin == Origin::Default => true,
        Kind::Pool(pool) => [&pool.core, &pool.max, &pool.queue]
            .iter()
            .any(|size| size.value.is_err() || keys.contains(&&size.origin)),
        kind => matches!(kind, Kind::Unknown(_)),
    });
    let is_settled = !methods
        .iter()
        .any(|routed| matches!(routed.route, Route::Unknown(_)));
    if let Some(first) = keys
        .iter()
        .min()
        .filter(|_| !methods.is_empty() && is_settled && !may_take_them)
    {
        let names = std::collections::BTreeSet::from_iter(
            used.iter().map(|deployed| deployed.executor.name.as_str()),
        );
        let names = if names.is_empty() {
            "no executor".into()
        } else {
            Vec::from_iter(names).join(", ")
        };
        let message = format!(
            "spring.task.execution.pool.* has no effect on the @Async methods, which run on {names}"
        );
        let fix = "@Bean\nThreadPoolTaskExecutor pool(ThreadPoolTaskExecutorBuilder builder) {\n    return builder.build();\n}";
        findings.push(RULE.at(first, message).with_fix(fix));
    }
}
