//! A cached copy of a fresh cluster, because copying one is ten times faster than `initdb`.

use std::fs::Permissions;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{fs, io, thread};

use nix::unistd::geteuid;

use crate::account::Account;
use crate::cache;
use crate::installation::Installation;

/// Changing these makes a new template.
pub(crate) const INITDB_OPTIONS: [&str; 7] = [
    "--username=postgres",
    "--auth-local=trust",
    "--auth-host=scram-sha-256",
    "--encoding=UTF8",
    "--no-locale",
    "--no-sync",
    "--wal-segsize=1",
];

pub(crate) struct Template(PathBuf);

impl Template {
    /// The template for this build of the server and this user. `None` without a usable cache.
    pub(crate) fn of(installation: &Installation, account: Account) -> Option<Self> {
        let postgres = installation.program("postgres");
        let found = postgres.metadata().ok()?;
        let mut key = DefaultHasher::new();
        (postgres, found.len(), found.mtime()).hash(&mut key);
        (INITDB_OPTIONS, geteuid().as_raw()).hash(&mut key);
        let name = format!("template-{:016x}", key.finish());
        Some(Self(cache::open(account).ok()?.join(name)))
    }

    pub(crate) fn exists(&self) -> bool {
        self.0.is_dir()
    }

    pub(crate) fn copy_to(&self, data: &Path, owner: Account) -> io::Result<()> {
        fs::DirBuilder::new().mode(0o700).create(data)?;
        copy_contents(&self.0, data, owner)
    }

    /// The rename makes the template appear whole or not at all.
    pub(crate) fn save(&self, data: &Path) -> io::Result<()> {
        let Some(_lock) = cache::try_lock(&self.0)?.filter(|_| !self.exists()) else {
            return Ok(());
        };
        let partial = self.0.with_extension("partial");
        cache::recreate_empty(&partial)?;
        copy_contents(data, &partial, Account::Caller)?;
        fs::rename(partial, &self.0)
    }
}

fn copy_contents(from: &Path, to: &Path, owner: Account) -> io::Result<()> {
    // Nearly all the files are in the databases under `base`, so each of those gets a thread.
    let in_parallel = from.ends_with("base");
    let entries: Vec<_> = fs::read_dir(from)?.collect::<io::Result<_>>()?;
    thread::scope(|scope| {
        let mut threads = Vec::new();
        for entry in &entries {
            let copy = move || copy_entry(entry, to, owner);
            match in_parallel.then(|| thread::Builder::new().spawn_scoped(scope, copy)) {
                Some(Ok(thread)) => threads.push(thread),
                Some(Err(_)) | None => copy()?,
            }
        }
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().expect("copying does not panic"))
    })?;
    owner.chown_to_server(to)
}

fn copy_entry(entry: &fs::DirEntry, directory: &Path, owner: Account) -> io::Result<()> {
    let target = directory.join(entry.file_name());
    if entry.file_type()?.is_dir() {
        fs::DirBuilder::new().mode(0o700).create(&target)?;
        return copy_contents(&entry.path(), &target, owner);
    }
    fs::copy(entry.path(), &target)?;
    // The copy has the template's mode, and the cache may have been made read-only.
    fs::set_permissions(&target, Permissions::from_mode(0o600))?;
    owner.chown_to_server(&target)
}
