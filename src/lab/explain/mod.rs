//! `explain`: an experiment or a finding for a terminal, and the experiments for the manual.

mod index;
mod manual;
mod screen;
mod search;
mod sections;
mod words;

use anyhow::{Result, bail, ensure};
use spring_reader::{RULES, Rule};

use super::experiments;
use super::harness::Experiment;
use super::options::ExplainOptions;
use super::spring::JavaClass;
use crate::ui::text::visible_line;
use crate::ui::{Verdict, output, suggest};
use search::{Answer, Match};

/// Far more than a stack trace needs.
const MAX_QUERY_BYTES: usize = 100_000;

/// Something that `explain` can show.
#[derive(Clone, Copy)]
enum Topic {
    Experiment(&'static Experiment),
    SpringOnly(&'static JavaClass),
    Finding(&'static Rule),
}

impl Topic {
    fn all() -> impl Iterator<Item = Self> {
        (experiments::all().map(Self::Experiment))
            .chain(experiments::spring_only().map(Self::SpringOnly))
            .chain(RULES.iter().copied().map(Self::Finding))
    }

    /// An experiment and a finding may have the same name.
    fn name(self) -> &'static str {
        match self {
            Self::Experiment(experiment) => experiment.name,
            Self::SpringOnly(class) => class.name,
            Self::Finding(rule) => rule.id,
        }
    }

    fn summary(self) -> String {
        match self {
            Self::Experiment(experiment) => experiment.claim.into(),
            Self::SpringOnly(class) => format!("Spring only: {}", class.claim()),
            Self::Finding(rule) => format!("A finding: {}", rule.summary),
        }
    }
}

pub fn explain(options: &ExplainOptions) -> Result<Verdict> {
    let words = &options.words;
    let text = if options.markdown {
        manual::manual()
    } else if words.iter().all(|word| is_name(word)) {
        Vec::from_iter(words.iter().map(|name| screens(name))).join("\n")
    } else {
        look_up(words)?
    };
    output::print(&text)?;
    Ok(Verdict::Held)
}

fn is_name(word: &str) -> bool {
    Topic::all().any(|topic| topic.name() == word)
}

/// The experiment of this name, then the finding.
fn screens(name: &str) -> String {
    let topics = Topic::all().filter(|topic| topic.name() == name);
    Vec::from_iter(topics.map(screen::screen)).join("\n")
}

fn look_up(words: &[String]) -> Result<String> {
    let query = words.join(" ");
    ensure!(
        query.len() <= MAX_QUERY_BYTES,
        "`explain` takes at most {MAX_QUERY_BYTES} bytes. Give it the line that names the exception."
    );
    let intended = |typed: &str| suggest::for_typo(typed, Topic::all().map(Topic::name));
    // A list of names with one mistyped must not pass for a search, which would drop that name.
    let others = Vec::from_iter(words.iter().filter(|word| !is_name(word)));
    let query = match others[..] {
        [other] if intended(other).is_some() && search::search(other).is_none() => other,
        _ => &query,
    };
    // The message leaves the query out, since a pasted log may hold a password.
    match (search::search(query), intended(query)) {
        (Some(Answer::One { best, near }), _) => Ok(best_match(&best, &near)),
        (Some(Answer::Several(matches)), _) => Ok(equal_matches(&matches)),
        (None, Some(name)) => bail!("no experiment or finding matches. Did you mean `{name}`?"),
        (None, None) => bail!(
            "no experiment or finding matches. Try an exception, a class, an annotation or a \
            section number. `chapter31 list` shows the experiments."
        ),
    }
}

fn best_match(best: &Match, near: &[Match]) -> String {
    let name = best.topic.name();
    let mut line = format!("Best match: {name}, for {}.", visible_line(&best.reason));
    if !near.is_empty() {
        let names = Vec::from_iter(near.iter().map(|near| near.topic.name()));
        line += &format!(" Also near: {}.", names.join(", "));
    }
    format!("{line}\n\n{}", screens(name))
}

fn equal_matches(matches: &[Match]) -> String {
    let lines = matches
        .iter()
        .map(|Match { topic, .. }| format!("{:<24}{}\n", topic.name(), topic.summary()));
    format!(
        "These match about equally. `chapter31 explain NAME` shows one.\n\n{}",
        String::from_iter(lines)
    )
}
