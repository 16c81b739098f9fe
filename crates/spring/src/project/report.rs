//! What an inspection of a project returns.

use crate::config::Origin;
use crate::connections::Connections;
use crate::executor::{Executor, Settings};
use crate::findings::Finding;
use crate::inspection::Inspection;
use crate::request_threads::RequestThreads;
use crate::settled::Unknown;

/// A repository, with one or more applications.
#[derive(Debug)]
pub struct Project {
    /// There is at least one. Those with `@Async` methods come first.
    pub applications: Vec<Application>,
    /// What was skipped, or was read in a way that may surprise.
    pub notes: Vec<String>,
    /// How many Java and Kotlin files were found.
    pub source_files: usize,
}

/// Configuration alone, as a project with one application and no source.
impl From<Inspection> for Project {
    fn from(inspection: Inspection) -> Self {
        let application = Application {
            name: ".".into(),
            rules: "Spring Boot 3.5".into(),
            profiles: Vec::new(),
            settings: inspection.settings,
            executors: vec![inspection.executor],
            connections: inspection.connections,
            request_threads: inspection.request_threads,
            methods: Vec::new(),
            findings: inspection.findings,
        };
        Self {
            applications: vec![application],
            notes: inspection.notes,
            source_files: 0,
        }
    }
}

/// One Spring context: the beans that start together.
#[derive(Debug)]
pub struct Application {
    /// The directory of its module, or `.` for the root. No two applications have the same name.
    pub name: String,
    /// Whose rules were applied and why, as in "Spring Boot 3.5.6, from the build files".
    pub rules: String,
    /// The active profiles.
    pub profiles: Vec<String>,
    /// What `spring.task.execution` says, whether or not any executor takes it.
    pub settings: Settings,
    /// Those that methods use come first.
    pub executors: Vec<Executor>,
    /// The limits of its pool of database connections.
    pub connections: Connections,
    /// Those of its web server.
    pub request_threads: RequestThreads,
    /// In the order of their files and lines.
    pub methods: Vec<AsyncMethod>,
    /// With the most severe first. [`crate::Excerpts`] tells which of them a comment silences.
    pub findings: Vec<Finding>,
}

/// A method that `@Async` covers.
#[derive(Debug)]
pub struct AsyncMethod {
    /// The simple name of the type that declares it.
    pub class: String,
    /// The method's name.
    pub name: String,
    /// The line of its name.
    pub origin: Origin,
    /// Where a call from another bean runs.
    pub runs_on: RunsOn,
}

/// Where a method runs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RunsOn {
    /// On the executor of this name.
    Executor(String),
    /// No call of it can reach an executor, for this reason: a clause that can follow "because".
    Nothing(String),
    /// The source does not settle it.
    Unknown(Unknown),
}
