//! Reads configuration as Boot does.
//!
//! A [`location`] names files, and each [`mod@file`] is parsed into documents of flat keys. A document
//! may name more locations, so [`imports`] builds a tree of them: first without profiles, to learn
//! which are active, and then with them. The documents that apply are stacked into an
//! [`Environment`]. A value is looked up there, its [`placeholders`] are resolved, and [`convert`]
//! turns the text into a number or a flag.

mod activation;
mod class_path;
pub mod convert;
mod diagnostics;
mod document;
mod duration;
mod environment;
mod file;
mod finder;
mod imports;
mod load;
mod location;
mod notes;
pub mod placeholders;
mod profile_expression;
mod profiles;
mod properties;
mod property;
mod property_source;
mod reader;
#[cfg(test)]
mod tests;
mod unread;
mod variables;
mod yaml;

pub use class_path::ClassPath;
pub use diagnostics::{Diagnostics, Problem};
pub use duration::JavaDuration;
pub use environment::Environment;
pub use file::ConfigFile;
pub use load::{load_class_path, load_files};
pub use property::{Origin, Property, Syntax, is_below, relaxed_name};
pub use property_source::Configurer;
pub use unread::UnreadSource;
