mod error;
mod names;
mod parameters;
mod service;
mod syntax;

pub use error::ParseError;
pub(super) use parameters::Parameters;
