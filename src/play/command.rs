//! Runs `play`: reads the scripts, plays each pool, and prints the reports.

use anyhow::{Context, Result, bail};

use super::html::HtmlReport;
use super::{Line, PlayOptions, PlayedStep, Player, Step, json, parse};
use crate::timeline::Recorder;
use crate::ui::options::Format;
use crate::ui::text::visible;
use crate::ui::{Verdict, input, output};

const MAX_FILE_MIB: u64 = 64;

pub fn run(options: &PlayOptions) -> Result<Verdict> {
    let format = options.format.text_or_json("play")?;
    let page = options.html.page_file(&options.files)?;
    let inputs = options
        .files
        .iter()
        .map(|file| input::read(file, MAX_FILE_MIB))
        .collect::<Result<Vec<_>>>()?;
    let scripts = inputs.iter().map(parse).collect::<Result<Vec<_>>>()?;
    let mut reports = Reports {
        json: (format == Format::Json).then(json::JsonReport::default),
        html: page.as_ref().map(|_| HtmlReport::default()),
        passed: true,
    };
    let played = inputs.iter().zip(&scripts).try_for_each(|(input, lines)| {
        lines
            .chunk_by(|_, next| !matches!(next.step, Step::Pool(_)))
            .try_for_each(|lines| play_pool(&input.name, lines, &mut reports))
    });
    // Close the JSON object even after an error, so that what was printed still parses.
    if let Some(json) = reports.json {
        output::print(&json.end(reports.passed && played.is_ok()))?;
    }
    played?;
    if let Some((page, html)) = page.zip(reports.html) {
        page.write(html.render())?;
    }
    Ok(Verdict::of(reports.passed))
}

fn play_pool<'a>(file: &'a str, lines: &[Line<'a>], reports: &mut Reports<'a>) -> Result<()> {
    let recorder = reports.html.as_ref().map(|_| Recorder::default());
    let place = |line: &Line<'_>| format!("{file}:{}", line.number);
    let mut player =
        start_player(&lines[0], recorder.as_ref()).with_context(|| place(&lines[0]))?;
    for line in lines {
        if let Some(recorder) = &recorder
            && !matches!(line.step, Step::Pool(_) | Step::Submit(_))
        {
            recorder.action(line.text);
        }
        let result = player.play(line.step).with_context(|| place(line))?;
        reports.add(PlayedStep::new(file, line, result))?;
    }
    // Before the player is dropped, which ends the tasks that the script left running.
    if let Some((html, recorder)) = reports.html.as_mut().zip(recorder) {
        html.end_pool(recorder.take());
    }
    Ok(())
}

fn start_player<'a>(line: &Line<'a>, recorder: Option<&Recorder>) -> Result<Player<'a>> {
    let Step::Pool(settings) = line.step else {
        bail!("a script starts with a pool line, such as `pool core=1 max=1 queue=1`");
    };
    Player::new(settings, recorder)
}

/// Prints each step as it is played. The output can be thousands of times the size of the script.
struct Reports<'a> {
    /// Without it, the output is text.
    json: Option<json::JsonReport>,
    html: Option<HtmlReport<'a>>,
    passed: bool,
}

impl<'a> Reports<'a> {
    fn add(&mut self, played: PlayedStep<'a>) -> Result<()> {
        let PlayedStep {
            file,
            line,
            step,
            result,
            ..
        } = &played;
        output::print(&match &mut self.json {
            Some(json) => json.step(&played)?,
            None => visible(&format!("{step} => {result}\n")),
        })?;
        if let Some(predicted) = played.prediction.filter(|_| !played.passed) {
            output::note(visible(&format!(
                "{file}:{line}: predicted `{predicted}`, observed `{result}`"
            )));
        }
        self.passed &= played.passed;
        if let Some(html) = &mut self.html {
            html.add_step(played);
        }
        Ok(())
    }
}
