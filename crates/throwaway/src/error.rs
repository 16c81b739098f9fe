use std::io;
use std::path::{Path, PathBuf};

/// Why a server could not be installed, started or removed. Each message includes its cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Nothing is cached, and the `install` feature is off.
    #[error(
        "this build cannot download PostgreSQL, because its `install` feature is off; \
         set CHAPTER31_POSTGRES to the directory of a PostgreSQL 18 installation"
    )]
    NotInstalled,
    /// The first installation failed.
    #[error(
        "cannot download PostgreSQL from conda-forge: {0}\n\
         The first run needs the network: check the connection and any proxy setting, \
         set CHAPTER31_CONDA_CHANNEL to the URL of a mirror, \
         or set CHAPTER31_POSTGRES to the directory of a PostgreSQL 18 installation"
    )]
    Download(String),
    /// The installation is incomplete, too old or unsafe to run.
    #[error(
        "cannot use the PostgreSQL in {path}: {reason}; set CHAPTER31_POSTGRES to the directory \
         of a PostgreSQL 18 installation, or unset it to have one downloaded"
    )]
    Installation {
        /// Where the installation was looked for.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// `CHAPTER31_POSTGRES_MAJOR` names no version that this crate can run.
    #[error("CHAPTER31_POSTGRES_MAJOR must be a whole number from 15 up, not {0:?}")]
    Major(String),
    /// `CHAPTER31_CONDA_CHANNEL` is no channel's URL. It is not quoted, as it may hold a password.
    #[error(
        "CHAPTER31_CONDA_CHANNEL must be an http or https URL such as \
         https://user:password@host/conda-forge, with no query, and with any @, /, ? or # in the \
         user or password percent-encoded"
    )]
    Mirror,
    /// The process runs under this user id, which has no name.
    #[error(
        "PostgreSQL cannot set up a server as user id {0}, which has no entry in /etc/passwd\n\
         Add an entry for it (with `docker run --user`, also pass `-v /etc/passwd:/etc/passwd:ro`), \
         run as a user that has one, or use a server that is already running."
    )]
    UnknownUser(u32),
    /// The cache cannot hold an installation.
    #[error("cannot keep PostgreSQL in {path}: {reason}; set CHAPTER31_CACHE to another directory")]
    Cache {
        /// The cache directory.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// A name given to [`Builder::file`](crate::Builder::file) is a path.
    #[error("{0:?} is not a plain file name, such as \"server.key\"")]
    FileName(String),
    /// One of PostgreSQL's programs failed, or the server did not become ready.
    #[error("{program} {outcome}; its log says:\n{log}")]
    Program {
        /// `initdb`, `pg_basebackup` or `postgres`.
        program: &'static str,
        /// How it ended.
        outcome: String,
        /// The end of its output.
        log: String,
    },
    /// The operating system refused an operation.
    #[error("cannot {action}: {cause}")]
    Io {
        /// What was attempted.
        action: String,
        /// The refusal.
        cause: io::Error,
    },
}

impl Error {
    pub(crate) fn io(action: &str) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io {
            action: action.to_owned(),
            cause,
        }
    }

    pub(crate) fn at(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io {
            action: format!("{verb} {}", path.display()),
            cause,
        }
    }
}
