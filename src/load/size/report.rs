//! The proposed settings as Spring configuration and as Java, with the run that confirms them.

use anyhow::Result;
use serde_json::json;

use crate::load::goal::Goal;
use crate::load::report::{Report, entry};
use crate::load::{Run, Scenario};
use crate::ui::json::document;
use crate::ui::limit::queue_limit;

pub struct Sizing {
    pub goal: Goal,
    /// The last that was tried.
    pub run: Option<Run>,
    /// Why the goal is not met, if it is not.
    pub failure: Option<String>,
}

impl Sizing {
    /// Settings that were not confirmed are no proposal.
    fn confirmed(&self) -> Option<&Scenario> {
        self.run
            .as_ref()
            .filter(|_| self.failure.is_none())
            .map(|run| &run.scenario)
    }

    pub fn json(&self) -> Result<String> {
        let scenario = self.confirmed();
        document(&json!({
            "met": scenario.is_some(),
            "why": self.failure,
            "core": scenario.map(|scenario| scenario.pool.core),
            "max": scenario.map(|scenario| scenario.pool.max),
            "queue": scenario.map(|scenario| queue_limit(scenario.pool.queue)),
            "connections": scenario.and_then(|scenario| scenario.connections),
            "properties": scenario.map(properties),
            "java": scenario.map(java),
            "run": self.run.as_ref().map(|run| entry(run, &self.goal)),
        }))
    }

    pub fn text(self) -> String {
        let ending = match self.confirmed() {
            Some(scenario) => format!(
                "These settings met the goal. In application.properties, for Boot's own pool:\n\n{}\nOr for a pool of your own:\n\n{}",
                properties(scenario),
                java(scenario)
            ),
            None => format!(
                "No settings were found to meet the goal: {}.\n",
                self.failure.unwrap_or_default()
            ),
        };
        let Some(run) = self.run else {
            return ending;
        };
        let scenarios = [run.scenario.clone()];
        let report = Report {
            scenarios: &scenarios,
            executor: None,
            sources: &[],
            goal: self.goal,
            runs: vec![run],
        };
        format!("{}\n{ending}", report.text())
    }
}

fn hikari(scenario: &Scenario, before: &str) -> String {
    let line = |count| format!("{before}spring.datasource.hikari.maximum-pool-size={count}\n");
    scenario.connections.map(line).unwrap_or_default()
}

fn properties(scenario: &Scenario) -> String {
    let (pool, prefix) = (scenario.pool, "spring.task.execution.pool");
    format!(
        "{prefix}.core-size={}\n{prefix}.max-size={}\n{prefix}.queue-capacity={}\n{}",
        pool.core,
        pool.max,
        queue_limit(pool.queue),
        hikari(scenario, "")
    )
}

fn java(scenario: &Scenario) -> String {
    let pool = scenario.pool;
    format!(
        "{}@Bean
ThreadPoolTaskExecutor taskExecutor() {{
    var pool = new ThreadPoolTaskExecutor();
    pool.setCorePoolSize({});
    pool.setMaxPoolSize({});
    pool.setQueueCapacity({});
    return pool;
}}
",
        hikari(scenario, "// With "),
        pool.core,
        pool.max,
        queue_limit(pool.queue)
    )
}
