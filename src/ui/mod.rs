//! What the commands share in dealing with their user.
//!
//! Coming in: the common `options`, `input` files, and `suggest` for "did you mean". Going out:
//! `output` streams, helpers for `text` and `json`, the shell of an HTML `page`, the `page_file`
//! that it is written to, and the `verdict` that becomes the exit code.

pub mod json;
pub mod limit;
pub mod options;
pub mod output;
pub mod page;
mod page_file;
pub mod text;
mod verdict;
mod whole_file;

// The Spring reader needs these two as well, so they are defined there.
pub use spring_reader::{input, suggest};
pub use verdict::Verdict;
