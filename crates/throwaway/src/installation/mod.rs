//! Finds PostgreSQL's programs, and checks that they can be run.
//!
//! With the `install` feature, `download` fetches them into the cache, from conda-forge or a
//! `mirror`. This folder may import `cache` and the modules below it, and knows nothing of
//! clusters.

#[cfg(feature = "install")]
mod download;
#[cfg(feature = "install")]
mod mirror;

use std::path::{Path, PathBuf};

use crate::account::Account;
use crate::background::Cancel;
use crate::cache;
use crate::environment::path_from_env;
use crate::error::Error;
use crate::permissions::check_runnable;

const OLDEST_MAJOR: u32 = 15;
const DEFAULT_MAJOR: u32 = 18;

/// Written last: a prefix without it is the remains of an interrupted installation.
const MARKER: &str = ".complete";

pub(crate) struct Installation {
    bin: PathBuf,
}

impl Installation {
    /// The one that `CHAPTER31_POSTGRES` names, or else the cached one, downloaded if need be.
    #[cfg_attr(not(feature = "install"), expect(unused_variables))]
    pub(crate) fn find(account: Account, cancel: &Cancel) -> Result<Self, Error> {
        if let Some(chosen) = path_from_env("CHAPTER31_POSTGRES") {
            return Self::at(&chosen, account);
        }
        let major = chosen_major()?;
        let prefix = cache::open(account)?.join(format!("postgresql-{major}"));
        if !is_complete(&prefix) {
            #[cfg(feature = "install")]
            download::install(&prefix, major, cancel)?;
            #[cfg(not(feature = "install"))]
            return Err(Error::NotInstalled);
        }
        Self::at(&prefix, account)
    }

    fn at(path: &Path, account: Account) -> Result<Self, Error> {
        let refuse = |reason| Error::Installation {
            path: path.to_owned(),
            reason,
        };
        let mut bin = ["bin/postgres", "postgres"]
            .iter()
            .filter_map(|program| path.join(program).canonicalize().ok())
            .find(|program| program.is_file() && program.with_file_name("initdb").is_file())
            .ok_or_else(|| {
                refuse("neither it nor its bin directory has `postgres` and `initdb`".into())
            })?;
        bin.pop();
        check_runnable(&bin, account).map_err(refuse)?;
        Ok(Self { bin })
    }

    pub(crate) fn program(&self, name: &str) -> PathBuf {
        self.bin.join(name)
    }

    pub(crate) fn check_version(&self, account: Account) -> Result<(), Error> {
        let postgres = self.program("postgres");
        let output = account.command(&postgres).arg("--version").output();
        let output = output.map_err(Error::at("run", &postgres))?;
        let printed = [output.stdout, output.stderr].concat();
        let printed = String::from_utf8_lossy(&printed);
        let major = printed
            .strip_prefix("postgres (PostgreSQL) ")
            .and_then(parse_major);
        let reason = match major {
            Some(OLDEST_MAJOR..) => return Ok(()),
            Some(major) => format!("it is version {major}"),
            None => format!("`postgres --version` said {:?}", printed.trim()),
        };
        Err(Error::Installation {
            path: self.bin.clone(),
            reason,
        })
    }
}

/// The major number of a version such as `18.6` or `19beta1`.
pub(crate) fn parse_major(version: &str) -> Option<u32> {
    let digits = version.split(|c: char| !c.is_ascii_digit()).next()?;
    digits.parse().ok()
}

/// The version to download.
fn chosen_major() -> Result<u32, Error> {
    let Some(chosen) = path_from_env("CHAPTER31_POSTGRES_MAJOR") else {
        return Ok(DEFAULT_MAJOR);
    };
    let chosen = chosen.to_string_lossy();
    let major = chosen.parse().ok().filter(|major| *major >= OLDEST_MAJOR);
    major.ok_or_else(|| Error::Major(chosen.into_owned()))
}

fn is_complete(prefix: &Path) -> bool {
    prefix.join(MARKER).exists() && prefix.join("bin/postgres").exists()
}
