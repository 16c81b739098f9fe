//! Reads configuration as Boot does.
//!
//! A file is parsed into documents of flat keys. [`load()`] finds the active profiles, and stacks
//! the documents that apply into an [`Environment`]. A value is looked up there, its
//! [`placeholders`] are resolved, and [`convert`] turns the text into a number or a flag.

mod activation;
pub mod convert;
mod diagnostics;
mod document;
mod duration;
mod environment;
mod file;
mod load;
mod notes;
pub mod placeholders;
mod profile_expression;
mod profiles;
mod properties;
mod property;
mod yaml;

pub use diagnostics::{Diagnostics, Problem};
pub use duration::JavaDuration;
pub use environment::Environment;
pub use file::read_file;
pub use load::load;
pub use property::{Origin, Property, Syntax, is_below, relaxed_name};
