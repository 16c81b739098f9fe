//! `play`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::Verdict;
use crate::cli::{Format, Options};
use crate::report::html::{self, Gallery};
use crate::report::{json, visible};
use crate::script::{self, Line, Played, Stage, Step};
use crate::timeline::Recorder;
use crate::{input, output};

const LIMIT_MIB: u64 = 64;

pub fn run(files: &[PathBuf], options: &Options) -> Result<Verdict> {
    let format = options.text_or_json("play")?;
    let page = options.page(files)?;
    let inputs = files
        .iter()
        .map(|file| input::read(file, LIMIT_MIB))
        .collect::<Result<Vec<_>>>()?;
    let scripts = inputs
        .iter()
        .map(script::parse)
        .collect::<Result<Vec<_>>>()?;
    let (mut steps, mut gallery) = (Vec::new(), Gallery::default());
    for (input, lines) in inputs.iter().zip(&scripts) {
        for lines in lines.chunk_by(|_, next| !matches!(next.step, Step::Pool(_))) {
            let (first, recorder) = (steps.len(), page.as_ref().map(|_| Recorder::default()));
            let place = |line: &Line<'_>| format!("{}:{}", input.name, line.number);
            let mut stage =
                stage(&lines[0], recorder.as_ref()).with_context(|| place(&lines[0]))?;
            for line in lines {
                if let Some(recorder) = &recorder
                    && !matches!(line.step, Step::Pool(_) | Step::Submit(_))
                {
                    recorder.action(line.text);
                }
                let result = stage.play(line.step).with_context(|| place(line))?;
                let played = Played::new(&input.name, line, result);
                announce(&played, format)?;
                steps.push(played);
            }
            // Before the stage is dropped, which ends the tasks that the script left running.
            if let Some(recorder) = recorder {
                gallery.offer(&steps, first, recorder.take());
            }
        }
    }
    if format == Format::Json {
        output::print(&json::steps(&steps)?)?;
    }
    if let Some(page) = page {
        page.write(html::scripts(&steps, &gallery))?;
    }
    Ok(Verdict::of(steps.iter().all(|step| step.passed)))
}

fn stage<'a>(line: &Line<'a>, recorder: Option<&Recorder>) -> Result<Stage<'a>> {
    let Step::Pool(settings) = line.step else {
        bail!("a script starts with a pool line, such as `pool core=1 max=1 queue=1`");
    };
    Stage::new(settings, recorder)
}

fn announce(played: &Played<'_>, format: Format) -> Result<()> {
    let Played {
        file,
        line,
        step,
        result,
        ..
    } = played;
    if format == Format::Text {
        output::print(&visible(&format!("{step} => {result}\n")))?;
    }
    if let Some(predicted) = played.prediction.filter(|_| !played.passed) {
        output::note(visible(&format!(
            "{file}:{line}: predicted `{predicted}`, observed `{result}`"
        )));
    }
    Ok(())
}
