#![doc = include_str!("../README.md")]

// ARCHITECTURE.md lists these in the order of an inspection's stages.
mod bean;
mod calls;
mod config;
mod connections;
mod context;
mod dispatch;
mod evaluate;
mod excerpt;
mod executor;
mod findings;
pub mod input;
mod inspection;
mod limit;
mod modules;
mod program;
mod project;
mod request_threads;
mod settled;
mod source;
pub mod suggest;
mod versions;

pub use config::{JavaDuration, Origin};
pub use connections::Connections;
pub use excerpt::Excerpts;
pub use executor::{Admission, Executor, Kind, Ladder, Policy, Pool, Setting, Settings, Step};
pub use findings::{Code, Finding, RULES, Rule, Severity};
pub use inspection::{Inspection, inspect, process_variables};
pub use limit::Limit;
pub use modules::Version;
pub use project::{Application, AsyncMethod, Options, Project, RunsOn, inspect_project};
pub use request_threads::RequestThreads;
pub use settled::{Settled, Sourced, Unknown};
