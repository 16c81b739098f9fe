//! The entry point for a whole project, and what it finds.

mod report;

pub use report::{Application, AsyncMethod, Project, RunsOn};
