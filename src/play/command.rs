//! Runs `play`: reads the scripts, plays each pool, and prints the reports.

use anyhow::{Context, Result, bail};
use futures_util::FutureExt;
use task_postgres::Database;
use tokio::task::block_in_place;

use super::caller::Caller;
use super::html::HtmlReport;
use super::{Line, PlayOptions, PlayedStep, Player, Step, json, parse, rows};
use crate::database::Choice;
use crate::runtime;
use crate::timeline::Recorder;
use crate::ui::input::Input;
use crate::ui::options::Format;
use crate::ui::text::{counted, visible};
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
    let scripts = Vec::from_iter(inputs.iter().zip(scripts));
    let played = play_with_resources(&scripts, &options.database.choice, &mut reports);
    // Close the JSON object even after an error, so that what was printed still parses.
    if let Some(json) = reports.json {
        output::print(&json.end(reports.passed && matches!(played, Ok(None))))?;
    }
    if let Some(code) = played? {
        return Ok(Verdict::Interrupted(code));
    }
    if let Some((page, html)) = page.zip(reports.html) {
        page.write(html.render())?;
    }
    Ok(Verdict::of(reports.passed))
}

type Script<'a> = (&'a Input, Vec<Line<'a>>);

/// Starts tokio and a database only if a step needs them. Returns the exit code of a signal that
/// cut the scripts short.
fn play_with_resources<'a>(
    scripts: &[Script<'a>],
    database: &Choice,
    reports: &mut Reports<'a>,
) -> Result<Option<u8>> {
    let steps = || {
        scripts
            .iter()
            .flat_map(|(_, lines)| lines)
            .map(|line| line.step)
    };
    let needs_database = steps().any(Step::needs_database);
    if !needs_database && !steps().any(|step| matches!(step, Step::Call(..))) {
        return play_scripts(scripts, None, &mut || None, reports);
    }
    runtime::run_with_signal(
        needs_database.then_some(database),
        async |database, mut interrupted| {
            let db = match database {
                Some(database) => Some(rows::open(database).await?),
                None => None,
            };
            let mut signal = || interrupted.as_mut().now_or_never();
            block_in_place(|| play_scripts(scripts, db.as_ref(), &mut signal, reports))
        },
    )
}

fn play_scripts<'a>(
    scripts: &[Script<'a>],
    db: Option<&Database>,
    signal: &mut dyn FnMut() -> Option<u8>,
    reports: &mut Reports<'a>,
) -> Result<Option<u8>> {
    for (input, lines) in scripts {
        for lines in lines.chunk_by(|_, next| !matches!(next.step, Step::Pool(_))) {
            if let Some(code) = play_pool(&input.name, lines, db, signal, reports)? {
                return Ok(Some(code));
            }
        }
        let mut unanswered = lines.iter().filter(|line| line.is_unanswered);
        if let Some(first) = unanswered.next() {
            output::note(visible(&format!(
                "{}:{}: the prediction after `=>` is empty, so nothing was checked ({} in all)",
                input.name,
                first.number,
                counted(1 + unanswered.count(), "such step")
            )));
        }
    }
    Ok(None)
}

fn play_pool<'a>(
    file: &'a str,
    lines: &[Line<'a>],
    db: Option<&Database>,
    signal: &mut dyn FnMut() -> Option<u8>,
    reports: &mut Reports<'a>,
) -> Result<Option<u8>> {
    let recorder = reports.html.as_ref().map(|_| Recorder::default());
    let place = |line: &Line<'_>| format!("{file}:{}", line.number);
    let mut player =
        start_player(&lines[0], db, recorder.as_ref()).with_context(|| place(&lines[0]))?;
    for line in lines {
        if let Some(code) = signal() {
            return Ok(Some(code));
        }
        if let Some(recorder) = &recorder
            && !matches!(line.step, Step::Pool(_) | Step::Submit(_))
        {
            recorder.action(line.text);
        }
        let (result, difference) = player.play(line.step).with_context(|| place(line))?;
        reports.add(PlayedStep::new(file, line, &result, difference))?;
    }
    // Before the player is dropped, which ends the tasks that the script left running.
    if let Some((html, recorder)) = reports.html.as_mut().zip(recorder) {
        html.end_pool(recorder.take());
    }
    Ok(None)
}

fn start_player<'a>(
    line: &Line<'a>,
    db: Option<&Database>,
    recorder: Option<&Recorder>,
) -> Result<Player<'a>> {
    let Step::Pool(settings) = line.step else {
        bail!("a script starts with a pool line, such as `pool core=1 max=1 queue=1`");
    };
    Player::new(settings, Caller::new(db.cloned())?, recorder)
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
        if let Some(java) = &played.differs {
            output::note(visible(&format!(
                "{file}:{line}: this differs on purpose from {}, which gives `{}`. {} Either result is a right prediction.",
                java.from, java.result, java.reason
            )));
        }
        if let Some((predicted, mistake)) = played.prediction.zip(played.mistake.as_ref()) {
            output::note(visible(&format!(
                "{file}:{line}: predicted `{predicted}`, observed `{result}`: {mistake}"
            )));
        }
        self.passed &= played.passed;
        if let Some(html) = &mut self.html {
            html.add_step(played);
        }
        Ok(())
    }
}
