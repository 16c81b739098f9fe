#![doc = include_str!("../README.md")]

// An inspection has three stages, and each imports only those before it: `config` reads the
// files, `executor` binds the executor's settings from them, and `findings` judges the result.
mod config;
mod executor;
mod findings;
pub mod input;
mod inspection;
mod limit;
#[allow(dead_code, unused_imports)]
mod source;
pub mod suggest;

pub use config::{JavaDuration, Origin};
pub use executor::{Admission, Ladder, Setting, Settings, Step};
pub use findings::Finding;
pub use inspection::{Inspection, inspect};
pub use limit::Limit;
