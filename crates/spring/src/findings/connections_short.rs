use std::collections::HashSet;

use super::{Code, CodeFacts, Finding, Rule, Severity};
use crate::config::Origin;
use crate::connections::has_jdbc;
use crate::executor::Kind;
use crate::limit::Limit;

pub const RULE: Rule = Rule {
    id: "connections-short",
    severity: Severity::Warning,
    summary: "More threads can run a pool's database work than Hikari has connections.",
    why: "In a burst the tasks take every connection. The other tasks and the web requests then \
        wait for one, and fail at Hikari's timeout, which is 30 seconds by default.",
    example: Code::Java(
        "\
// With spring.datasource.url=jdbc:h2:mem:shop
@Configuration
class Pools {
    @Bean
    ThreadPoolTaskExecutor taskExecutor() {
        return new ThreadPoolTaskExecutorBuilder()
            .corePoolSize(32).maxPoolSize(32).queueCapacity(100).build();
    }
}

@Service
class Audit {
    @Autowired private JdbcTemplate jdbc;

    @Async
    public void record(String action) {
        jdbc.update(\"insert into audit values (?)\", action);
    }
}",
    ),
    advice: "Give the pool no more threads than there are connections, or raise \
        `spring.datasource.hikari.maximum-pool-size`, which is 10 by default.",
    fixed: Code::Java(
        "\
// With spring.datasource.url=jdbc:h2:mem:shop
@Configuration
class Pools {
    @Bean
    ThreadPoolTaskExecutor taskExecutor() {
        return new ThreadPoolTaskExecutorBuilder()
            .corePoolSize(5).maxPoolSize(5).queueCapacity(100).build();
    }
}

@Service
class Audit {
    @Autowired private JdbcTemplate jdbc;

    @Async
    public void record(String action) {
        jdbc.update(\"insert into audit values (?)\", action);
    }
}",
    ),
    experiment: Some("connection-starvation"),
};

pub fn check(code: &CodeFacts<'_, '_>, findings: &mut Vec<Finding>) {
    if !has_jdbc(code.context) {
        return;
    }
    let Some(size) = code.connections.size.known() else {
        return;
    };
    let mut reported = HashSet::new();
    for routed in &code.dispatch.methods {
        let Some(deployed) = code.dispatch.executor_of(routed) else {
            continue;
        };
        let executor = &deployed.executor;
        let Some((threads, setting)) = most_threads(&executor.kind) else {
            continue;
        };
        if threads <= Limit::AtMost(size)
            || reported.contains(&executor.name)
            || !code.calls.needs_connection(routed.method)
        {
            continue;
        }
        reported.insert(&executor.name);
        let threads = match threads {
            Limit::AtMost(threads) => threads.to_string(),
            Limit::Unbounded => "any number of".into(),
        };
        let message = format!(
            "{} can run {} on {threads} threads, and Hikari's pool size is {size}: in a burst the tasks take every connection, and other work waits for one or times out",
            executor.name, routed.method
        );
        let share = (size / 2).max(1);
        let fix = match executor.kind {
            Kind::Pool(_) => {
                format!("executor.setCorePoolSize({share});\nexecutor.setMaxPoolSize({share});")
            }
            Kind::Scheduler(_) => format!("scheduler.setPoolSize({share});"),
            _ => format!("executor.setConcurrencyLimit({share});"),
        };
        let mut finding = RULE.at_executor(deployed, setting, message).with_fix(fix);
        // Boot's own executor has no line, so the method stands in.
        if finding.origin == Origin::Default {
            finding.origin = routed.method.origin();
        }
        findings.push(finding);
    }
}

/// With the place that sets it.
fn most_threads(kind: &Kind) -> Option<(Limit<i32>, &Origin)> {
    match kind {
        Kind::Pool(pool) | Kind::Scheduler(pool) => {
            let threads = pool.most_threads()?;
            let setting = if pool.max.known() == Some(threads) {
                &pool.max
            } else {
                &pool.core
            };
            Some((threads, &setting.origin))
        }
        Kind::ThreadPerTask(limit) | Kind::Virtual(limit) => Some((limit.known()?, &limit.origin)),
        Kind::Synchronous | Kind::Unknown(_) => None,
    }
}
