//! The rules that differ between versions of Spring Boot and of Spring Framework.
//!
//! Those of Boot 3.5 were observed. The others were read in the source of the versions named.

use crate::modules::{Module, Version};

/// The version whose behaviour was observed, and which is assumed when none is stated.
const OBSERVED: Version = Version::new(3, 5, 6);

#[derive(Debug, Clone)]
pub struct Versions {
    /// Boot's version. Without Boot, that of a Boot which has the same Framework.
    release: Version,
    pub has_boot: bool,
    /// Which rules these are, and why.
    pub description: String,
}

impl Versions {
    pub fn of(module: &Module, has_boot_class: bool, chosen: Option<Version>) -> Self {
        let has_boot = chosen.is_some() || module.has_boot || has_boot_class;
        let (release, description) = match (chosen, module.boot, module.framework) {
            (Some(boot), ..) => (boot, format!("Spring Boot {boot}, from --boot")),
            (_, Some(boot), _) => (boot, format!("Spring Boot {boot}, from the build files")),
            _ if has_boot => (OBSERVED, "Spring Boot 3.5, assumed because no build file settles the version; give --boot for another".into()),
            (.., Some(framework)) => (boot_with(framework), format!("Spring Framework {framework} without Boot, from the build files")),
            _ => (OBSERVED, "Spring Framework 6.2 without Boot, assumed because no build file settles the version".into()),
        };
        Self {
            release,
            has_boot,
            description,
        }
    }

    pub fn release(&self) -> Version {
        self.release
    }

    fn since(&self, major: u32, minor: u32, patch: u32) -> bool {
        self.release >= Version::new(major, minor, patch)
    }

    /// Whether Boot makes `applicationTaskExecutor` and `taskScheduler` at all.
    pub fn has_boot_executors(&self) -> bool {
        self.has_boot && self.since(2, 1, 0)
    }

    /// Whether Boot's pool is also named `taskExecutor`.
    pub fn has_executor_alias(&self) -> bool {
        self.since(2, 1, 3) && !self.since(3, 5, 0)
    }

    /// Whether Boot's pool is the default ahead of any other bean, and `mode=force` exists.
    pub fn prefers_boot_executor(&self) -> bool {
        self.has_boot && self.since(3, 5, 0)
    }

    /// Whether that also holds when the project's `AsyncConfigurer` returns null.
    pub fn wraps_configurer(&self) -> bool {
        self.has_boot && self.since(4, 0, 0)
    }

    pub fn has_virtual_threads(&self) -> bool {
        self.has_boot && self.since(3, 2, 0)
    }

    pub fn scheduling_configurer_removes_scheduler(&self) -> bool {
        !self.since(3, 2, 0)
    }

    /// Whether the only default candidate wins among several `TaskExecutor` beans.
    pub fn prefers_default_candidate(&self) -> bool {
        self.since(3, 4, 4)
    }

    /// Whether a bean with an interface gets a class proxy for `@Async` too.
    pub fn proxies_classes(&self) -> bool {
        self.has_boot && self.since(4, 0, 1)
    }

    /// Framework 6 refuses a return type that is no future, and expands placeholders in `@Async`.
    pub fn is_framework_6_or_later(&self) -> bool {
        self.since(3, 0, 0)
    }

    pub fn reads_spring_factories(&self) -> bool {
        !self.since(3, 0, 0)
    }

    pub fn reads_imports_files(&self) -> bool {
        self.since(2, 7, 0)
    }
}

fn boot_with(framework: Version) -> Version {
    match (framework.major, framework.minor) {
        (..5, _) => Version::new(1, 5, 0),
        (5, _) => Version::new(2, 7, 0),
        (6, ..2) => Version::new(3, 3, 0),
        (6, _) => OBSERVED,
        _ => Version::new(4, 0, 0),
    }
}
