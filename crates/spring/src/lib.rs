#![doc = include_str!("../README.md")]

// An inspection has three stages, and each imports only those before it: `config` reads the
// files, `executor` binds the executor's settings from them, and `findings` judges the result.
mod config;
mod executor;
#[allow(dead_code)]
mod findings;
pub mod input;
mod inspection;
mod limit;
#[allow(dead_code)]
mod modules;
mod project;
#[allow(dead_code)]
mod settled;
#[allow(dead_code, unused_imports)]
mod source;
pub mod suggest;

pub use config::{JavaDuration, Origin};
pub use executor::{Admission, Executor, Kind, Ladder, Policy, Pool, Setting, Settings, Step};
pub use findings::{Code, Finding, RULES, Rule, Severity};
pub use inspection::{Inspection, inspect};
pub use limit::Limit;
pub use project::{Application, AsyncMethod, Project, RunsOn};
pub use settled::{Settled, Sourced, Unknown};
