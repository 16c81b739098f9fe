//! The `CHAPTER31_*` environment variables.

use std::env;
use std::path::PathBuf;

/// A path from the environment, where an empty value means none.
pub(crate) fn path_from_env(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}
