//! The settings that a sweep can vary.

use crate::load::Scenario;
use crate::ui::limit::{queue_limit, thread_limit};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Setting {
    Rate,
    Core,
    Max,
    Queue,
    Connections,
}

impl Setting {
    /// Those that differ between the scenarios. A max that only follows the core size is not listed.
    pub fn swept(scenarios: &[Scenario]) -> Vec<Self> {
        let follows_core = scenarios
            .iter()
            .all(|scenario| scenario.pool.max == scenario.pool.core);
        let differs = |setting: &Self| {
            scenarios
                .iter()
                .any(|scenario| setting.value(scenario) != setting.value(&scenarios[0]))
        };
        let all = [
            Self::Rate,
            Self::Core,
            Self::Max,
            Self::Queue,
            Self::Connections,
        ]
        .into_iter();
        all.filter(differs)
            .filter(|setting| *setting != Self::Max || !follows_core)
            .collect()
    }

    pub fn heading(self) -> &'static str {
        match self {
            Self::Rate => "rate/s",
            Self::Core => "core",
            Self::Max => "max",
            Self::Queue => "queue",
            Self::Connections => "connections",
        }
    }

    pub fn value(self, scenario: &Scenario) -> String {
        match self {
            Self::Rate => scenario.rate.to_string(),
            Self::Core => scenario.pool.core.to_string(),
            Self::Max => thread_limit(scenario.pool.max).to_string(),
            Self::Queue => queue_limit(scenario.pool.queue).to_string(),
            Self::Connections => scenario.connections.unwrap_or(0).to_string(),
        }
    }

    /// No bound is infinity.
    pub fn number(self, scenario: &Scenario) -> f64 {
        self.value(scenario).parse().unwrap_or(f64::INFINITY)
    }
}

/// Such as `200/s, core=4`.
pub fn label(settings: &[Setting], scenario: &Scenario) -> String {
    let part = |setting: &Setting| match setting {
        Setting::Rate => format!("{}/s", scenario.rate),
        _ => format!("{}={}", setting.heading(), setting.value(scenario)),
    };
    Vec::from_iter(settings.iter().map(part)).join(", ")
}
