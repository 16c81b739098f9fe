//! Reads the text after `=>`, and compares it with a step's result.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};

use super::step_result::{POOL_FIELDS, StepResult};
use crate::ui::input::quote;
use crate::ui::suggest;

const FIELDS: [&str; 6] = ["threads", "running", "queued", "failure", "sees", "rows"];
const FAILURE_EXITS: [&str; 4] = ["future", "handler", "caller", "nowhere"];
/// An event is a name followed by one of these.
const OUTCOMES: [&str; 11] = [
    "done",
    "failed",
    "rejected",
    "discarded",
    "cancelled",
    "abandoned",
    "keeps running",
    "ran on caller",
    "ran on worker",
    "committed",
    "rolled back",
];

/// Fails with what is wrong, whether the prediction is false or cannot be read.
pub fn check(prediction: &str, result: &StepResult) -> Result<()> {
    // A copy of the result is right however it is spaced, and whatever characters the names hold.
    let letters = |text: &str| text.replace(char::is_whitespace, "");
    if letters(prediction) == letters(&result.to_string()) {
        return Ok(());
    }
    let mistakes = Prediction::read(prediction)?.mistakes(result);
    ensure!(mistakes.is_empty(), "{}", mistakes.join("; "));
    Ok(())
}

#[derive(Default)]
struct Prediction {
    events: BTreeSet<String>,
    fields: Vec<(&'static str, String)>,
    terminated: bool,
}

impl Prediction {
    fn read(text: &str) -> Result<Self> {
        let mut prediction = Self::default();
        let text = Vec::from_iter(text.split('=').map(str::trim)).join("=");
        for part in text.split(';') {
            prediction.read_part(part)?;
        }
        ensure!(
            prediction.terminated || !prediction.events.is_empty() || !prediction.fields.is_empty(),
            "the prediction is empty; give an event, as in `b rejected`, or a field, as in `queued=0`"
        );
        Ok(prediction)
    }

    fn read_part(&mut self, part: &str) -> Result<()> {
        // A comma may separate two items, or two names in a list.
        let words = part.split_whitespace().map(|word| word.trim_matches(','));
        let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
        let mut rest = words.as_slice();
        let mut in_list = false;
        while let [word, after @ ..] = rest {
            rest = after;
            let follows = |outcome: &&str| after.starts_with(&Vec::from_iter(outcome.split(' ')));
            if let Some(outcome) = OUTCOMES.into_iter().find(follows) {
                rest = &after[outcome.split(' ').count()..];
                let event = format!("{word} {outcome}");
                ensure!(!self.events.contains(&event), "`{event}` is given twice");
                self.events.insert(event);
                in_list = false;
            } else if let Some((name, value)) = word.split_once('=') {
                self.add_field(name, value)?;
                in_list = matches!(name, "running" | "sees" | "rows");
            } else if *word == "terminated" {
                ensure!(!self.terminated, "`terminated` is given twice");
                self.terminated = true;
            } else if let Some((_, list)) = self.fields.last_mut().filter(|_| in_list) {
                list.extend([",", word]);
            } else {
                bail!(
                    "cannot read {}: expected FIELD=VALUE, `terminated`, or a name and one of: {}",
                    quote(&[&[*word], after].concat().join(" ")),
                    OUTCOMES.join(", ")
                );
            }
        }
        Ok(())
    }

    fn add_field(&mut self, name: &str, value: &str) -> Result<()> {
        let Some(name) = FIELDS.into_iter().find(|field| *field == name) else {
            bail!(
                "unknown field {}. Did you mean `{}`?",
                quote(name),
                suggest::nearest(name, FIELDS).unwrap_or_default()
            );
        };
        ensure!(!self.gives(name), "{name} is given twice");
        ensure!(
            !value.is_empty() && !value.contains('='),
            "{name} has no value"
        );
        ensure!(
            name != "failure" || FAILURE_EXITS.contains(&value),
            "failure is one of {}, not {}",
            FAILURE_EXITS.join(", "),
            quote(value)
        );
        self.fields.push((name, value.into()));
        Ok(())
    }

    fn gives(&self, name: &str) -> bool {
        self.fields.iter().any(|(given, _)| *given == name)
    }

    fn mistakes(&self, result: &StepResult) -> Vec<String> {
        let mut mistakes = Vec::new();
        let happened = BTreeSet::from_iter(result.events.iter().cloned());
        for event in self.events.difference(&happened) {
            mistakes.push(format!("`{event}` did not happen"));
        }
        for (name, predicted) in &self.fields {
            match result.fields.iter().find(|(field, _)| field == name) {
                None => mistakes.push(format!("this step has no `{name}`")),
                Some((_, value)) if sorted(value) == sorted(predicted) => {}
                Some((_, value)) => mistakes.push(format!("{name} is {value}, not {predicted}")),
            }
        }
        if self.terminated && !result.terminated {
            mistakes.push("the pool has not terminated".into());
        }
        // With every field of the pool, it looks like the result of a step in which nothing else
        // happened. Accepting it would tell someone who missed a rejection that they were right.
        if POOL_FIELDS.iter().all(|name| self.gives(name)) {
            let events = happened.difference(&self.events).map(String::as_str);
            let fields = result.shown_fields().map(|(name, _)| *name);
            let mut missing = Vec::from_iter(events.chain(fields.filter(|name| !self.gives(name))));
            missing.extend((result.terminated && !self.terminated).then_some("terminated"));
            if !missing.is_empty() {
                mistakes.push(format!(
                    "`{}` is missing, as a prediction with threads, running and queued is the whole result",
                    missing.join("; ")
                ));
            }
        }
        mistakes
    }
}

/// The names in a list may come in any order.
fn sorted(value: &str) -> Vec<&str> {
    let mut names = Vec::from_iter(value.split(','));
    names.sort_unstable();
    names
}
