//! From text to steps. The player checks whether a step is possible at its point in the script.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bounded_executor::{Capacity, Policy};

use crate::ui::input::{Input, quote};
use crate::ui::suggest;

const STEPS: [&str; 15] = [
    "pool",
    "submit",
    "finish",
    "fail",
    "cancel",
    "expire",
    "resize",
    "prestart",
    "shutdown",
    "shutdown-now",
    "call",
    "begin",
    "write",
    "commit",
    "rollback",
];

const CALL_WORDS: [&str; 8] = [
    "on-self",
    "void",
    "unread",
    "reads",
    "writes",
    "fails",
    "transactional",
    "requires-new",
];

pub struct Line<'a> {
    pub number: usize,
    /// The step as it was typed.
    pub text: &'a str,
    pub step: Step<'a>,
    pub prediction: Option<&'a str>,
    /// It has a `=>` with nothing after it, as the questions in an exercise do.
    pub is_unanswered: bool,
}

#[derive(Debug, Clone, Copy)]
pub enum Step<'a> {
    Pool(PoolSettings),
    Submit(&'a str),
    Finish(&'a str),
    Fail(&'a str),
    Cancel(&'a str),
    Expire,
    Resize { core: usize, max: usize },
    Prestart,
    Shutdown,
    ShutdownNow,
    Call(&'a str, Call),
    Begin,
    Write(&'a str),
    Commit,
    Rollback,
}

impl Step<'_> {
    pub fn needs_database(self) -> bool {
        match self {
            Self::Call(_, call) => call.reads || call.writes || call.propagation.is_some(),
            _ => matches!(
                self,
                Self::Begin | Self::Write(_) | Self::Commit | Self::Rollback
            ),
        }
    }
}

/// The words after `call NAME`.
#[derive(Debug, Clone, Copy)]
pub struct Call {
    pub on_self: bool,
    pub void: bool,
    pub unread: bool,
    pub reads: bool,
    pub writes: bool,
    pub fails: bool,
    pub propagation: Option<Propagation>,
}

#[derive(Debug, Clone, Copy)]
pub enum Propagation {
    Required,
    RequiresNew,
}

#[derive(Debug, Clone, Copy)]
pub struct PoolSettings {
    pub core: usize,
    pub max: usize,
    pub queue: Capacity,
    pub policy: Policy,
    pub core_timeout: bool,
}

pub fn parse(input: &Input) -> Result<Vec<Line<'_>>> {
    let mut lines = Vec::new();
    for (number, line) in (1..).zip(input.text.lines()) {
        let line = line
            .split_once('#')
            .map_or(line, |(before_comment, _)| before_comment);
        let has_arrow = line.contains("=>");
        let (text, prediction) = line.split_once("=>").unwrap_or((line, ""));
        let (text, prediction) = (
            text.trim(),
            Some(prediction.trim()).filter(|text| !text.is_empty()),
        );
        if !text.is_empty() || prediction.is_some() {
            let step = step(text).with_context(|| format!("{}:{number}", input.name))?;
            lines.push(Line {
                number,
                text,
                step,
                prediction,
                is_unanswered: has_arrow && prediction.is_none(),
            });
        }
    }
    ensure!(
        !lines.is_empty(),
        "{} has no steps; a script starts like `pool core=1 max=1 queue=1`",
        input.name
    );
    Ok(lines)
}

fn step(text: &str) -> Result<Step<'_>> {
    ensure!(
        !text.contains(['\0', char::REPLACEMENT_CHARACTER]),
        "this line is not UTF-8 text: save the file as UTF-8"
    );
    let mut words = text.split_whitespace();
    let verb = words
        .next()
        .context("a prediction belongs on the line of its step")?;
    let mut task = || {
        words
            .next()
            .with_context(|| format!("`{verb}` needs a task's name, as in `{verb} a`"))
    };
    let step = match verb {
        "submit" => Step::Submit(task()?),
        "finish" => Step::Finish(task()?),
        "fail" => Step::Fail(task()?),
        "cancel" => Step::Cancel(task()?),
        "call" => {
            let name = task()?;
            ensure!(
                !CALL_WORDS.contains(&name),
                "`call` needs a task's name first, as in `call a {name}`"
            );
            Step::Call(name, call(&mut words)?)
        }
        "begin" => Step::Begin,
        "write" => Step::Write(
            words
                .next()
                .context("`write` needs a row's name, as in `write order`")?,
        ),
        "commit" => Step::Commit,
        "rollback" => Step::Rollback,
        "expire" => Step::Expire,
        "prestart" => Step::Prestart,
        "shutdown" => Step::Shutdown,
        "shutdown-now" => Step::ShutdownNow,
        "pool" => Step::Pool(pool(&Settings::read(
            &mut words,
            &["core", "max", "queue", "policy", "core-timeout"],
        )?)?),
        "resize" => {
            let settings = Settings::read(&mut words, &["core", "max"])?;
            Step::Resize {
                core: settings.number("core")?,
                max: settings.number("max")?,
            }
        }
        _ if verb.contains(['=', ':']) => {
            // It is not quoted, as it may be a line of configuration with a password in it.
            bail!(
                "this is a setting, not a step; for Spring configuration, use `chapter31 inspect`"
            )
        }
        _ => bail!(
            "unknown step {}. Did you mean `{}`?",
            quote(verb),
            suggest::nearest(verb, STEPS).unwrap_or_default()
        ),
    };
    match words.next() {
        Some(extra) => bail!(
            "unexpected {} after `{verb}`: a line holds one step, and a name is one word",
            quote(extra)
        ),
        None => Ok(step),
    }
}

fn call<'a>(words: impl Iterator<Item = &'a str>) -> Result<Call> {
    let mut given = Vec::new();
    for word in words {
        ensure!(
            CALL_WORDS.contains(&word),
            "unknown word {} after `call`. Did you mean `{}`?",
            quote(word),
            suggest::nearest(word, CALL_WORDS).unwrap_or_default()
        );
        ensure!(!given.contains(&word), "`{word}` is given twice");
        given.push(word);
    }
    let has = |word| given.contains(&word);
    let propagation = if has("requires-new") {
        Some(Propagation::RequiresNew)
    } else {
        has("transactional").then_some(Propagation::Required)
    };
    ensure!(
        !(has("void") && has("unread")),
        "a void method has no future to leave unread"
    );
    ensure!(
        !(has("on-self") && propagation.is_some()),
        "a call on self cannot ask for a transaction: Spring would skip its `@Transactional` too"
    );
    Ok(Call {
        on_self: has("on-self"),
        void: has("void"),
        unread: has("unread"),
        reads: has("reads"),
        writes: has("writes"),
        fails: has("fails"),
        propagation,
    })
}

fn pool(settings: &Settings<'_>) -> Result<PoolSettings> {
    let core_timeout = settings.0.get("core-timeout").map_or(Ok(false), |value| {
        value
            .to_lowercase()
            .parse()
            .map_err(|_| anyhow!("core-timeout is true or false, not {}", quote(value)))
    });
    Ok(PoolSettings {
        core: settings.number("core")?,
        max: settings.number("max")?,
        queue: settings.required("queue")?.parse()?,
        policy: settings
            .0
            .get("policy")
            .map_or(Ok(Policy::Abort), |policy| policy.parse())?,
        core_timeout: core_timeout?,
    })
}

struct Settings<'a>(HashMap<&'a str, &'a str>);

impl<'a> Settings<'a> {
    fn read(words: impl Iterator<Item = &'a str>, known: &[&str]) -> Result<Self> {
        let mut settings = HashMap::new();
        for word in words {
            let Some((key, value)) = word
                .split_once('=')
                .filter(|(key, value)| !key.is_empty() && !value.is_empty())
            else {
                bail!("expected key=value with no spaces, found {}", quote(word));
            };
            ensure!(
                known.contains(&key),
                "unknown setting {}; the settings are {}",
                quote(key),
                known.join(", ")
            );
            ensure!(settings.insert(key, value).is_none(), "{key} is set twice");
        }
        Ok(Self(settings))
    }

    fn required(&self, key: &str) -> Result<&'a str> {
        self.0
            .get(key)
            .copied()
            .with_context(|| format!("{key}=… is missing"))
    }

    fn number(&self, key: &str) -> Result<usize> {
        let value = self.required(key)?;
        value.parse().map_err(|_| {
            anyhow!(
                "{key} must be a whole number from 0 up, not {}",
                quote(value)
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::mutation;

    #[test]
    fn no_mutated_file_makes_the_script_parser_panic() {
        let script = include_str!(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/exercises/6-resize.pool"
        ));
        mutation::check(("a.pool", script), mutation::cases(), |input| {
            super::parse(&input).is_ok()
        });
    }
}
