//! What every command shares in dealing with its user: reading files, printing text and JSON,
//! the shell of an HTML page and the file that it goes to, common options, and "did you mean".

pub mod json;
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
