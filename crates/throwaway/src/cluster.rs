//! One data directory and the PostgreSQL process that works on it.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::account::Account;
use crate::background::Cancel;
use crate::error::Error;
use crate::guard::{Guard, ProcessKind};
use crate::installation::{Installation, parse_major};
use crate::template::{INITDB_OPTIONS, Template};

const POLL_INTERVAL: Duration = Duration::from_micros(500);
const START_TIMEOUT: Duration = Duration::from_secs(60);
/// The server kills backends that are stuck after five seconds.
const STOP_TIMEOUT: Duration = Duration::from_secs(7);
const LOG_LINES: usize = 12;

/// Where a data directory's contents come from.
#[derive(Clone, Copy)]
pub(crate) enum Origin<'a> {
    Fresh,
    /// The running server with this connection string.
    StandbyOf(&'a str),
}

pub(crate) struct Cluster {
    account: Account,
    installation: Installation,
    guard: Guard,
    log: File,
    running: Option<Child>,
}

impl Cluster {
    /// Makes a data directory with `files` in it. Nothing runs yet.
    pub(crate) fn create(
        origin: Origin<'_>,
        files: &[(String, Vec<u8>)],
        cancel: &Cancel,
    ) -> Result<Self, Error> {
        let account = Account::for_server()?;
        let installation = Installation::find(account, cancel)?;
        let guard = Guard::start(account)?;
        let top = guard.directory().to_owned();
        let log = File::create(top.join("log")).map_err(Error::at("write in", &top))?;
        let mut cluster = Self {
            account,
            installation,
            guard,
            log,
            running: None,
        };
        match origin {
            Origin::Fresh => cluster.initialise()?,
            Origin::StandbyOf(primary) => cluster.copy_from(primary)?,
        }
        for (name, contents) in files {
            let path = cluster.data().join(name);
            let mut options = File::options();
            options.write(true).create(true).truncate(true).mode(0o600);
            let file = options.open(&path);
            file.and_then(|mut file| file.write_all(contents))
                .and_then(|()| account.chown_to_server(&path))
                .map_err(Error::at("write", &path))?;
        }
        // Last, so that root never writes where `nobody` could have planted a link.
        account
            .chown_to_server(&top)
            .map_err(Error::at("hand over", &top))?;
        Ok(cluster)
    }

    fn initialise(&mut self) -> Result<(), Error> {
        let (account, data) = (self.account, self.data());
        let template = Template::of(&self.installation, account);
        if let Some(template) = template.as_ref().filter(|template| template.exists()) {
            let copied = template.copy_to(&data, account);
            return copied.map_err(Error::at("copy a fresh cluster to", &data));
        }
        self.installation.check_version(account)?;
        self.create_data_with("initdb", &INITDB_OPTIONS)?;
        // A full or read-only cache only makes the next start slower.
        let _ = template.map(|template| template.save(&data));
        Ok(())
    }

    fn copy_from(&mut self, primary: &str) -> Result<(), Error> {
        let options = [
            "--pgdata=data",
            "--write-recovery-conf",
            "--checkpoint=fast",
            "--no-sync",
            "--dbname",
            primary,
        ];
        self.create_data_with("pg_basebackup", &options)
    }

    /// The server's user owns the directory only for as long as the program needs to write in it.
    fn create_data_with(&mut self, program: &'static str, options: &[&str]) -> Result<(), Error> {
        let (account, top) = (self.account, self.directory().to_owned());
        account
            .chown_to_server(&top)
            .map_err(Error::at("hand over", &top))?;
        self.run(program, options, "")?;
        let reclaimed = account.chown_to_root(&top);
        reclaimed.map_err(Error::at("take back", &top))
    }

    /// The major version of PostgreSQL that made the data directory.
    pub(crate) fn major(&self) -> Option<u32> {
        parse_major(&fs::read_to_string(self.data().join("PG_VERSION")).ok()?)
    }

    /// The private directory that holds the socket, the log and the data.
    pub(crate) fn directory(&self) -> &Path {
        self.guard.directory()
    }

    fn data(&self) -> PathBuf {
        self.directory().join("data")
    }

    /// Runs one statement while the server is down.
    pub(crate) fn execute(&mut self, statement: &str) -> Result<(), Error> {
        let options = [
            "--single",
            "-F",
            "--exit_on_error=on",
            "--log_min_error_statement=panic",
            "postgres",
        ];
        self.run("postgres", &options, statement)
    }

    /// Starts the server and waits until it accepts connections.
    pub(crate) fn start(&mut self, options: &[String], cancel: &Cancel) -> Result<(), Error> {
        let pid = self.spawn("postgres", options, ProcessKind::Server)?.id();
        let pid = pid.to_string();
        let pid_file = self.data().join("postmaster.pid");
        // The lines that pg_ctl reads: the process id comes first, and the state eighth.
        let is_ready = || {
            let text = fs::read_to_string(&pid_file).unwrap_or_default();
            let mut lines = text.lines().map(str::trim);
            lines.next() == Some(&pid) && lines.nth(6) == Some("ready")
        };
        match self.wait("postgres", is_ready, cancel)? {
            None => Ok(()),
            Some(status) => Err(self.failure("postgres", format!("did not start ({status})"))),
        }
    }

    /// An immediate shutdown: no checkpoint, but unlike SIGKILL it frees the shared memory.
    pub(crate) fn halt(&mut self) {
        let Some(mut child) = self.running.take() else {
            return;
        };
        let began = Instant::now();
        while let Ok(None) = child.try_wait() {
            let is_stuck = began.elapsed() > STOP_TIMEOUT;
            let signal = if is_stuck {
                Signal::SIGKILL
            } else {
                Signal::SIGQUIT
            };
            let _ = kill(Pid::from_raw(child.id().cast_signed()), signal);
            thread::sleep(POLL_INTERVAL);
        }
    }

    pub(crate) fn remove(&mut self) -> Result<(), Error> {
        self.halt();
        self.guard.finish()
    }

    /// Runs a short-lived program to its end, even if the caller has cancelled.
    fn run(&mut self, program: &'static str, options: &[&str], input: &str) -> Result<(), Error> {
        self.account.require_name()?;
        if let Some(mut stdin) = self
            .spawn(program, options, ProcessKind::ShortLived)?
            .stdin
            .take()
        {
            // If the program has already failed, its log says more than this error would.
            let _ = writeln!(stdin, "{input}");
        }
        match self.wait(program, || false, &Cancel::default())? {
            Some(status) if !status.success() => {
                Err(self.failure(program, format!("failed ({status})")))
            }
            _ => Ok(()),
        }
    }

    fn spawn(
        &mut self,
        program: &str,
        options: &[impl AsRef<str>],
        kind: ProcessKind,
    ) -> Result<&mut Child, Error> {
        let path = self.installation.program(program);
        let log = self.log.try_clone().map_err(Error::io("share the log"))?;
        let mut command = self.account.command(&path);
        command
            .args(options.iter().map(AsRef::as_ref))
            .env("PGDATA", "data")
            .current_dir(self.directory())
            .stdin(Stdio::piped())
            .stderr(log);
        let child = self.guard.spawn(&mut command, kind);
        Ok(self.running.insert(child.map_err(Error::at("run", &path))?))
    }

    /// Waits until the program is ready (`None`) or has ended.
    fn wait(
        &mut self,
        program: &'static str,
        is_ready: impl Fn() -> bool,
        cancel: &Cancel,
    ) -> Result<Option<ExitStatus>, Error> {
        let began = Instant::now();
        while let Some(child) = &mut self.running {
            let ended = child.try_wait().map_err(Error::io("watch PostgreSQL"))?;
            if ended.is_some() || is_ready() {
                return Ok(ended);
            }
            if began.elapsed() > START_TIMEOUT {
                break;
            }
            cancel.check()?;
            thread::sleep(POLL_INTERVAL);
        }
        Err(self.failure(program, format!("was not ready in {START_TIMEOUT:?}")))
    }

    fn failure(&self, program: &'static str, outcome: String) -> Error {
        let log = fs::read(self.directory().join("log")).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<_> = log.lines().collect();
        Error::Program {
            program,
            outcome,
            log: lines[lines.len().saturating_sub(LOG_LINES)..].join("\n"),
        }
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.halt();
    }
}
