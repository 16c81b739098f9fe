//! The directory that keeps the installation and the cluster template between runs.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{self, Path, PathBuf};

use nix::unistd::{getegid, geteuid};

use crate::account::Account;
use crate::environment::path_from_env;
use crate::error::Error;
use crate::permissions::check_runnable;

/// A conda package can only be installed under a path of up to 255 bytes. This leaves room for the
/// installation's own directory inside the cache.
const MAX_PATH_BYTES: usize = 220;

/// Finds or creates the cache.
pub(crate) fn open(account: Account) -> Result<PathBuf, Error> {
    if let Some(chosen) = path_from_env("CHAPTER31_CACHE") {
        return open_at(&chosen, account);
    }
    let usual = match account {
        Account::Caller => dirs::cache_dir(),
        // Root's home is closed to `nobody`.
        Account::Nobody { .. } => Some("/var/cache".into()),
    };
    // A service account often has no home that it can write to.
    let fallback = PathBuf::from(format!("/var/tmp/chapter31-{}", geteuid()));
    match usual {
        Some(usual) => open_at(&usual.join("chapter31"), account)
            .or_else(|error| open_at(&fallback, account).map_err(|_| error)),
        None => open_at(&fallback, account),
    }
}

fn open_at(path: &Path, account: Account) -> Result<PathBuf, Error> {
    let refuse = |reason| Error::Cache {
        path: path.to_owned(),
        reason,
    };
    let real = path::absolute(path)
        .and_then(|path| create_readable(&path))
        .and_then(|()| path.canonicalize())
        .map_err(|cause| refuse(cause.to_string()))?;
    if real.as_os_str().len() > MAX_PATH_BYTES {
        return Err(refuse(format!("the path is over {MAX_PATH_BYTES} bytes")));
    }
    check_runnable(&real, account).map_err(refuse)?;
    match real
        .ancestors()
        .find(|directory| is_controlled_by_others(directory))
    {
        Some(foreign) => Err(refuse(format!(
            "another user or group controls {}, and could replace the programs",
            foreign.display()
        ))),
        None => Ok(real),
    }
}

fn is_controlled_by_others(directory: &Path) -> bool {
    !directory.metadata().is_ok_and(|found| {
        let group_writes = found.mode() & 0o1020 == 0o020;
        [0, geteuid().as_raw()].contains(&found.uid())
            && (!group_writes || [0, getegid().as_raw()].contains(&found.gid()))
    })
}

/// Creates the missing directories with mode 0755, whatever the umask.
fn create_readable(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    path.parent().map_or(Ok(()), create_readable)?;
    match fs::DirBuilder::new().mode(0o755).create(path) {
        Ok(()) => fs::set_permissions(path, Permissions::from_mode(0o755)),
        Err(_) if path.is_dir() => Ok(()),
        Err(cause) => Err(cause),
    }
}

/// Locks `entry` until the file is dropped or the process dies. `None` if someone else holds it.
pub(crate) fn try_lock(entry: &Path) -> io::Result<Option<File>> {
    let file = File::create(entry.with_extension("lock"))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(cause)) => Err(cause),
    }
}

/// Makes `path` an empty private directory, discarding what an interrupted run left there.
pub(crate) fn recreate_empty(path: &Path) -> io::Result<()> {
    match fs::remove_dir_all(path) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => Err(cause),
        _ => fs::DirBuilder::new().mode(0o700).create(path),
    }
}
