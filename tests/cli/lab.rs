//! Runs the binary as a user would.

use std::io::Write;
use std::process::{Command, Stdio};

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_chapter31"));
    command.args(arguments);
    without_settings(command)
}

/// The lab, started by a shell that has run `limit`.
pub fn limited(limit: &str) -> Command {
    let mut shell = Command::new("sh");
    let script = format!(r#"{limit} && exec "$0" "$@""#);
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_chapter31")]);
    without_settings(shell)
}

fn without_settings(mut command: Command) -> Command {
    command
        .env_remove("CHAPTER31_DATABASE")
        .env_remove("RUST_LOG")
        .env_remove("CLICOLOR_FORCE");
    command
}

pub fn finish(command: &mut Command, input: &[u8]) -> Ran {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        // The lab may rightly stop reading early.
        scope.spawn(move || stdin.write_all(input).ok());
        child.wait_with_output().unwrap()
    });
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let ran = Ran {
        code: output.status.code().unwrap(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    };
    assert!(!ran.stderr.contains("panicked"), "{}", ran.stderr);
    ran
}

pub fn chapter31(arguments: &[&str]) -> Ran {
    finish(&mut command(arguments), b"")
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.code, code,
            "stdout:\n{}\nstderr:\n{}",
            self.stdout, self.stderr
        );
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text),
            "{text:?} is not in:\n{}",
            self.stderr
        );
        self
    }

    pub fn failures(&self) -> Vec<&str> {
        self.stdout
            .lines()
            .filter_map(|line| line.strip_prefix("CHECK FAIL 31 "))
            .collect()
    }
}
