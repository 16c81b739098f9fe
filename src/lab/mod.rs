//! The experiments, the harness that runs them, their reports, their results on Spring, and the
//! commands over them: the default command, `run`, `controls`, `list` and `explain`.

pub mod experiments;
mod explain;
pub mod harness;
mod list;
pub mod options;
mod report;
mod run;
mod spring;

pub use explain::explain;
pub use list::list;
pub use run::{chapter, controls, run};
