//! Reads a connection string into [`Parameters`]: values by name, with no meaning given to them
//! yet.
//!
//! [`syntax`] splits the text, [`names`] lists the known parameters, [`service`] reads service
//! files, and [`parameters`] merges the sources. This folder imports nothing else of the crate.

mod error;
mod names;
mod parameters;
mod service;
mod syntax;

pub use error::ParseError;
pub(super) use parameters::Parameters;
