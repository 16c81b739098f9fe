//! The reports of `inspect`. Text and JSON share the `rows` of settings.

mod json;
mod rows;
mod text;

pub use json::json;
pub use text::text;
