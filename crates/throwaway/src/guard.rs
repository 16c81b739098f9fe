//! A private directory, and the process that removes it however this one ends.
//!
//! No destructor runs after SIGKILL, and `PR_SET_PDEATHSIG` follows the spawning thread. The
//! kernel does close a dead process's pipes, which is what `guard.sh` waits for.

use std::io::{self, PipeWriter, Write};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use nix::unistd::{AccessFlags, access};
use uuid::Uuid;

use crate::account::Account;
use crate::error::Error;

/// A socket's path ends at 107 bytes on Linux, and at 103 on macOS.
const MAX_DIRECTORY_BYTES: usize = 103 - "/.s.PGSQL.65535".len();

pub(crate) enum ProcessKind {
    /// Runs until it is signalled.
    Server,
    /// Is never signalled, because `initdb` or `postgres --single` would leak its shared memory.
    ShortLived,
}

pub(crate) struct Guard {
    directory: PathBuf,
    process: Child,
    alive: PipeWriter,
}

impl Guard {
    pub(crate) fn start(account: Account) -> Result<Self, Error> {
        let directory = choose_directory(account);
        let (watched, alive) = io::pipe().map_err(Error::io("open a pipe"))?;
        let process = Command::new("/bin/sh")
            .args(["-c", include_str!("guard.sh"), "throwaway-postgres-guard"])
            .arg(&directory)
            .env_clear()
            .current_dir("/")
            // Ctrl-C goes to the terminal's group, and must reach neither guard nor server.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(watched)
            .stderr(Stdio::null())
            .spawn()
            .map_err(Error::io("run /bin/sh"))?;
        let guard = Self {
            directory,
            process,
            alive,
        };
        // Create the directory after the guard has started, so that a kill in between leaves
        // nothing behind.
        fs::DirBuilder::new()
            .mode(0o700)
            .create(&guard.directory)
            .map_err(Error::at("create", &guard.directory))?;
        Ok(guard)
    }

    pub(crate) fn directory(&self) -> &Path {
        &self.directory
    }

    /// Starts a process that the guard waits for, or stops if it is the server, should this one
    /// die.
    pub(crate) fn spawn(&self, command: &mut Command, kind: ProcessKind) -> io::Result<Child> {
        let group = match kind {
            ProcessKind::Server => self.process.id().cast_signed(),
            ProcessKind::ShortLived => 0,
        };
        command
            .process_group(group)
            .stdout(self.alive.try_clone()?)
            .spawn()
    }

    /// Removes the directory. Every process from [`Self::spawn`] must have ended.
    pub(crate) fn finish(&mut self) -> Result<(), Error> {
        if let Some(mut owner) = self.process.stdin.take() {
            let _ = owner.write_all(b"\n");
        }
        let _ = self.process.wait();
        if !self.directory.exists() {
            return Ok(());
        }
        // The guard was killed, or could not remove it. Trying again here either works or gives the
        // error.
        fs::remove_dir_all(&self.directory).map_err(Error::at("remove", &self.directory))
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}

/// A new name under `TMPDIR` if the server can have its socket there, or else under `/tmp`.
fn choose_directory(account: Account) -> PathBuf {
    let name = format!("throwaway-pg-{:016x}", Uuid::new_v4().as_u64_pair().1);
    // In a connection string, a comma separates hosts.
    let fits = |path: &str| path.len() <= MAX_DIRECTORY_BYTES && !path.contains([',', '\n', '\r']);
    let suits = |parent: &PathBuf| {
        parent.join(&name).to_str().is_some_and(fits)
            && parent.is_dir()
            && access(parent, AccessFlags::W_OK).is_ok()
            && account.inaccessible_ancestor(parent).is_none()
    };
    let parent = env::temp_dir().canonicalize().ok().filter(suits);
    parent.unwrap_or_else(|| "/tmp".into()).join(name)
}
