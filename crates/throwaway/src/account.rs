//! The user that the server runs as.

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::{MetadataExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use nix::unistd::{User, geteuid};

use crate::error::Error;

/// PostgreSQL refuses to run as root, so root hands it to `nobody`.
#[derive(Clone, Copy)]
pub(crate) enum Account {
    Caller,
    Nobody { uid: u32, gid: u32 },
}

impl Account {
    pub(crate) fn for_server() -> Result<Self, Error> {
        if !geteuid().is_root() {
            return Ok(Self::Caller);
        }
        let user = User::from_name("nobody")
            .map_err(io::Error::from)
            .and_then(|user| {
                user.ok_or_else(|| {
                    io::Error::other("there is no such user; add one, or run as an ordinary user")
                })
            })
            .map_err(Error::io("run PostgreSQL, which refuses root, as `nobody`"))?;
        Ok(Self::Nobody {
            uid: user.uid.as_raw(),
            gid: user.gid.as_raw(),
        })
    }

    /// Fails if the user id has no name. `initdb` and `postgres --single` look it up, and stop
    /// without one.
    pub(crate) fn require_name(self) -> Result<(), Error> {
        match (self, User::from_uid(geteuid())) {
            (Self::Caller, Ok(None)) => Err(Error::UnknownUser(geteuid().as_raw())),
            _ => Ok(()),
        }
    }

    /// A command with none of the caller's environment, because `PG*` variables would change what
    /// it does.
    pub(crate) fn command(self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("LC_ALL", "C").env("TZ", "UTC");
        if let Self::Nobody { uid, gid } = self {
            command.uid(uid).gid(gid);
        }
        command
    }

    pub(crate) fn chown_to_server(self, path: &Path) -> io::Result<()> {
        match self {
            Self::Caller => Ok(()),
            Self::Nobody { uid, gid } => lchown(path, Some(uid), Some(gid)),
        }
    }

    pub(crate) fn chown_to_root(self, path: &Path) -> io::Result<()> {
        match self {
            Self::Caller => Ok(()),
            Self::Nobody { .. } => lchown(path, Some(0), Some(0)),
        }
    }

    /// The directory on the way to `path` that the caller can enter and the server cannot.
    pub(crate) fn inaccessible_ancestor(self, path: &Path) -> Option<&Path> {
        let Self::Nobody { uid, gid } = self else {
            return None;
        };
        let can_enter = |found: Metadata| {
            let bit = match (found.uid() == uid, found.gid() == gid) {
                (true, _) => 0o100,
                (false, true) => 0o010,
                (false, false) => 0o001,
            };
            found.mode() & bit != 0
        };
        path.ancestors()
            .find(|directory| !directory.metadata().is_ok_and(can_enter))
    }
}
