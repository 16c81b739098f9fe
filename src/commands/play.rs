//! `play`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use bounded_executor::Executor;

use super::Verdict;
use crate::script::{self, Line, Stage, Step};
use crate::{input, output};

const LIMIT_MIB: u64 = 64;

pub fn run(files: &[PathBuf]) -> Result<Verdict> {
    let inputs = files
        .iter()
        .map(|file| input::read(file, LIMIT_MIB))
        .collect::<Result<Vec<_>>>()?;
    let scripts = inputs
        .iter()
        .map(script::parse)
        .collect::<Result<Vec<_>>>()?;
    let mut wrong = 0;
    for (input, lines) in inputs.iter().zip(scripts) {
        let mut stage = None;
        for line in lines {
            let place = || format!("{}:{}", input.name, line.number);
            let result = play(&mut stage, &line).with_context(place)?;
            output::print(&format!("{} => {result}\n", line.text))?;
            if !line.is_predicted(&result) {
                wrong += 1;
                let predicted = line.prediction.unwrap_or_default();
                output::note(format_args!(
                    "{}: predicted `{predicted}`, observed `{result}`",
                    place()
                ));
            }
        }
    }
    Ok(Verdict::of(wrong == 0))
}

fn play<'a>(stage: &mut Option<Stage<'a>>, line: &Line<'a>) -> Result<String> {
    if let Step::Pool(settings) = line.step {
        *stage = Some(Stage::new(Executor::builder("pool"), settings)?);
    }
    stage
        .as_mut()
        .context("a script starts with a pool line, such as `pool core=1 max=1 queue=1`")?
        .play(line.step)
}
