//! YAML files, read in two steps.
//!
//! A few lines of aliases can stand for billions of nodes. So [`tree`] first builds a tree in which
//! an alias shares its target's nodes, and checks how large that would be. Only then does
//! [`flatten`] write out each key in full.

mod flatten;
mod mistakes;
mod node;
mod scalar;
mod tree;

use anyhow::Result;

pub use scalar::normalized_value;

use super::diagnostics::Diagnostics;
use super::document::Document;
use crate::input::Input;

/// The most that a file may come to once its aliases are expanded and its keys are written out.
const MAX_BYTES: usize = 64 << 20;
/// What each node counts for against [`MAX_BYTES`], besides the length of its key.
const NODE_BYTES: usize = 128;

pub fn parse(input: &Input, diagnostics: &mut Diagnostics) -> Result<Vec<Document>> {
    let roots = tree::parse(input, diagnostics)?;
    flatten::documents(&input.name, &roots, diagnostics)
}
