//! The texts that each topic is found by, and how much each one counts.

use spring_reader::Code;

use super::words::Phrase;
use super::{Topic, sections};
use crate::lab::spring;

const KEYWORDS: &str = include_str!("keywords.txt");

/// Where a topic has a text.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Keyword,
    /// A keyword that is too common to count inside a longer query.
    Alias,
    Name,
    Label,
    Claim,
    Result,
    Prose,
    Code,
}

impl Place {
    /// What a word of the query is worth if it is found here.
    pub fn weight(self) -> f64 {
        match self {
            Self::Name => 6.0,
            Self::Claim => 4.0,
            Self::Keyword | Self::Label => 3.0,
            Self::Result | Self::Prose => 2.0,
            Self::Alias | Self::Code => 1.0,
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Keyword | Self::Alias => "keywords",
            Self::Name => "name",
            Self::Label => "checks",
            Self::Claim => "claim",
            Self::Result => "results on Spring",
            Self::Prose => "explanation",
            Self::Code => "code",
        }
    }
}

pub struct Field {
    pub place: Place,
    pub text: String,
    pub phrase: Phrase,
}

pub fn fields(topic: Topic) -> Vec<Field> {
    let mut fields = Vec::new();
    let mut add = |place, text: &str| {
        let (phrase, text) = (Phrase::new(text), text.into());
        fields.push(Field {
            place,
            text,
            phrase,
        });
    };
    let name = topic.name();
    add(Place::Name, name);
    for keyword in keywords(name) {
        match keyword.strip_prefix('=') {
            Some(alias) => add(Place::Alias, alias),
            None => add(Place::Keyword, keyword),
        }
    }
    match topic {
        Topic::Experiment(experiment) => {
            add(Place::Claim, experiment.claim);
            // "Try next" is left out, since it is about other experiments.
            for text in [experiment.why, experiment.spring, experiment.difference] {
                add(Place::Prose, text);
            }
        }
        Topic::SpringOnly(class) => {
            add(Place::Claim, &class.claim());
            add(Place::Prose, &class.why());
        }
        Topic::Finding(rule) => {
            add(Place::Claim, rule.summary);
            add(Place::Prose, rule.why);
            add(Place::Prose, rule.advice);
            for Code::Java(text) | Code::Properties(text) in [rule.example, rule.fixed] {
                add(Place::Code, text);
            }
            return fields;
        }
    }
    for entry in spring::results(name) {
        add(Place::Label, entry.label);
        add(Place::Result, entry.observed);
    }
    for row in sections::rows(name) {
        // The last cell names other experiments too.
        let cells = row.trim_end_matches('|').rsplit_once('|');
        add(Place::Prose, cells.map_or(row, |(text, _)| text));
    }
    if let Some(class) = spring::class(name) {
        add(Place::Prose, &class.fix());
        add(Place::Code, class.code());
    }
    fields
}

fn keywords(name: &str) -> impl Iterator<Item = &'static str> {
    let lines = KEYWORDS.lines().filter_map(|line| line.split_once(": "));
    let lines = lines.filter(move |(topic, _)| *topic == name);
    lines.flat_map(|(_, keywords)| keywords.split(", "))
}
