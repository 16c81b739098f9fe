//! One JVM for each JDK pool, so that each gets its own compiled code.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::params::Params;
use crate::timing::Sample;

const WARM_UP: Duration = Duration::from_secs(3);

pub struct Jvm {
    child: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Jvm {
    pub fn warmed_up(java: &Path, pool: &str, params: &Params) -> Result<Self> {
        let mut command = Command::new(java);
        command.args([
            concat!(env!("CARGO_MANIFEST_DIR"), "/java/Peers.java"),
            pool,
        ]);
        command.args([
            format!("{:?}", params.scenario),
            params.workers.to_string(),
            params.queue.to_string(),
        ]);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start JDK 21")?;
        let answers = BufReader::new(child.stdout.take().context("no pipe from the JVM")?).lines();
        let mut jvm = Self { child, answers };
        // The first answer also waits for the source to compile.
        jvm.sample()?;
        let began = Instant::now();
        while began.elapsed() < WARM_UP {
            jvm.sample()?;
        }
        Ok(jvm)
    }

    pub fn sample(&mut self) -> Result<Sample> {
        writeln!(self.child.stdin.as_mut().context("no pipe to the JVM")?)?;
        let answer = self.answers.next().context("the JVM ended")??;
        let (wall, cpu) = answer
            .split_once(' ')
            .with_context(|| format!("the JVM said: {answer}"))?;
        Ok(Sample {
            wall_ns: wall.parse()?,
            cpu_ns: cpu.parse()?,
        })
    }
}

impl Drop for Jvm {
    fn drop(&mut self) {
        // Waiting closes its input, at which it exits.
        let _ = self.child.wait();
    }
}
