//! Runs the lab, and looks for what it left behind.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tempfile::TempDir;

/// Reaching this means a hang, not a slow machine.
const DEADLINE: Duration = Duration::from_secs(120);

/// The password in every connection string that these tests write.
pub const PASSWORD: &str = "hunter2secret";

pub fn lab() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_chapter31"));
    for name in ["CHAPTER31_DATABASE", "PGPASSWORD", "RUST_LOG"] {
        command.env_remove(name);
    }
    command
}

pub fn lab_on(database: &str) -> Command {
    let mut command = lab();
    command.args(["--database", database]);
    command
}

/// The directory of the programs that the embedded server runs.
pub async fn installed_bin() -> PathBuf {
    let server = throwaway_postgres::Server::start().await.unwrap();
    let started = fs::read_to_string(server.directory().join("data/postmaster.opts")).unwrap();
    started.split_once("/postgres \"").unwrap().0.into()
}

/// A short path that the server can reach when the tests run as root.
pub fn scratch() -> TempDir {
    let directory = tempfile::tempdir_in("/tmp").unwrap();
    set_mode(directory.path(), 0o755);
    directory
}

pub fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

pub fn entries(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

/// The command lines of the processes that name `directory` or work below it.
pub fn processes_in(directory: &Path) -> Vec<String> {
    let describe = |process: PathBuf| {
        let line = fs::read_to_string(process.join("cmdline")).ok()?;
        let inside = fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd.starts_with(directory));
        (inside || line.contains(directory.to_str()?)).then_some(line)
    };
    let processes = entries(Path::new("/proc"));
    processes.into_iter().filter_map(describe).collect()
}

#[track_caller]
pub fn assert_nothing_in(directory: &Path) {
    assert_eq!(entries(directory), Vec::<PathBuf>::new());
    assert_eq!(processes_in(directory), Vec::<String>::new());
}

/// Polls, because another process sends no signal when it reaches the state in question.
#[track_caller]
pub fn wait_until(what: &str, condition: impl Fn() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < DEADLINE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(1));
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    Outcome {
        code: output.status.code(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

impl Outcome {
    #[track_caller]
    pub fn assert_passed(&self) {
        assert_eq!(self.code, Some(0), "{self:#?}");
        assert_eq!(self.stdout.matches("CHECK PASS").count(), 13, "{self:#?}");
        assert!(!self.stderr.contains(PASSWORD), "{self:#?}");
    }

    #[track_caller]
    pub fn assert_fault(&self, cause: &str, remedy: &str) {
        assert_eq!(self.code, Some(2), "{self:#?}");
        assert_eq!(self.stdout, "");
        assert!(self.stderr.contains(cause), "no {cause:?} in {self:#?}");
        assert!(self.stderr.contains(remedy), "no {remedy:?} in {self:#?}");
        assert!(!self.stderr.contains(PASSWORD), "{self:#?}");
    }
}

/// A lab that repeats until it is stopped.
pub struct Running {
    child: Child,
    stderr: BufReader<ChildStderr>,
}

impl Running {
    pub fn spawn(command: &mut Command) -> Self {
        Self::start(command.args(["--repeat", "1000000"]))
    }

    /// For a command that goes on without `--repeat`.
    pub fn start(command: &mut Command) -> Self {
        let command = command.process_group(0);
        let command = command.stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let stderr = BufReader::new(child.stderr.take().unwrap());
        Self { child, stderr }
    }

    /// Returns once the database is open.
    pub fn open(command: &mut Command) -> Self {
        Self::spawn(command).until_it_says("database:")
    }

    pub fn until_it_says(mut self, start: &str) -> Self {
        let mut said = String::new();
        while !said.lines().any(|line| line.starts_with(start)) {
            let read = self.stderr.read_line(&mut said).unwrap();
            assert!(read > 0, "the lab ended early:\n{said}");
        }
        self
    }

    /// Signals the lab's whole process group, as a terminal does, and waits for its end.
    pub fn stop(self, signal: Signal) -> Outcome {
        killpg(Pid::from_raw(self.child.id().cast_signed()), signal).unwrap();
        self.wait()
    }

    pub fn wait(mut self) -> Outcome {
        let mut stderr = String::new();
        self.stderr.read_to_string(&mut stderr).unwrap();
        Outcome {
            code: self.child.wait().unwrap().code(),
            stdout: String::new(),
            stderr,
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
