//! Checks that a directory is a safe place to run programs from.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::account::Account;

/// Says why programs in `directory`, a canonical path, could not or should not be run.
pub(crate) fn check_runnable(directory: &Path, account: Account) -> Result<(), String> {
    // initdb puts this path between double quotes in a shell command, unescaped.
    let is_plain = |path: &str| !path.contains(['"', '$', '`', '\\', '\n']);
    if !directory.to_str().is_some_and(is_plain) {
        return Err(
            "PostgreSQL needs a UTF-8 path without a double quote, $, `, \\ or line break".into(),
        );
    }
    if let Some(closed) = account.inaccessible_ancestor(directory) {
        return Err(format!(
            "root runs the server as `nobody`, who cannot enter {}",
            closed.display()
        ));
    }
    // The sticky bit, as on /tmp, protects what lies below, but lets anyone add a file.
    let anyone_writes = |path: &&Path| {
        let mode = path.metadata().map_or(0, |found| found.mode());
        mode & 0o002 != 0 && (mode & 0o1000 == 0 || *path == directory)
    };
    match directory.ancestors().find(anyone_writes) {
        Some(open) => Err(format!(
            "anyone can write to {}, and could replace the programs",
            open.display()
        )),
        None => Ok(()),
    }
}
