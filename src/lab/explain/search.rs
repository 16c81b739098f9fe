//! Ranks the topics for a query.
//!
//! A topic scores in two ways. The query may hold one of its keywords, its name or a label whole,
//! which counts most. And each word of the query, or pair of words, may occur in its texts. That
//! counts more in a prominent text, and more if few topics have it.

use std::collections::HashSet;

use super::index::{Field, Place, fields};
use super::words::{Phrase, is_identifier, is_stop_word, tokens};
use super::{Topic, sections};

/// The score for each word of a keyword, name or label that the query holds whole.
const WHOLE_PHRASE: f64 = 30.0;
/// A finding's words count for less, so that the experiment which shows it comes first.
const FINDING: f64 = 0.6;
/// A topic with this share of the best score is its equal.
const EQUAL: f64 = 0.85;
/// A topic with this share of the best score is worth naming.
const NEAR: f64 = 0.25;
const MAX_NEAR: usize = 4;

pub struct Match {
    pub topic: Topic,
    /// What matched, to follow "for".
    pub reason: String,
    score: f64,
}

pub enum Answer {
    One { best: Match, near: Vec<Match> },
    Several(Vec<Match>),
}

pub fn search(query: &str) -> Option<Answer> {
    let mut matches = by_section(query);
    if matches.is_empty() {
        matches = by_words(query);
    }
    matches.sort_by(|one, other| other.score.total_cmp(&one.score));
    let mut names = HashSet::new();
    matches.retain(|it| names.insert(it.topic.name()));
    let best = matches.first()?.score;
    let within = |share| matches.partition_point(|it| it.score >= best * share);
    let (equal, near) = (within(EQUAL), within(NEAR));
    if equal > 1 {
        matches.truncate(equal);
        return Some(Answer::Several(matches));
    }
    matches.truncate(near.min(1 + MAX_NEAR));
    Some(Answer::One {
        best: matches.remove(0),
        near: matches,
    })
}

fn by_section(query: &str) -> Vec<Match> {
    let Some(section) = sections::requested(query) else {
        return Vec::new();
    };
    let number = Vec::from_iter(section.iter().map(u32::to_string)).join(".");
    let matches = Topic::all().map(|topic| Match {
        topic,
        reason: format!("section {number}"),
        score: sections::closeness(topic.name(), &section).into(),
    });
    Vec::from_iter(matches.filter(|it| it.score > 0.0))
}

/// A word of the query, or two neighbouring words.
struct Term {
    text: String,
    phrase: Phrase,
    is_pair: bool,
    /// Higher if few topics have it.
    rarity: f64,
}

fn by_words(query: &str) -> Vec<Match> {
    let topics = Vec::from_iter(Topic::all().map(|topic| (topic, fields(topic))));
    let tokens = tokens(query);
    let whole = Phrase::new(&tokens.join(" "));
    let words = Vec::from_iter(tokens.into_iter().filter(|token| !is_stop_word(token)));
    let mut seen = HashSet::new();
    let terms = words.chunks(1).chain(words.windows(2)).filter_map(|words| {
        let text = words.join(" ");
        let phrase = Phrase::new(&text);
        seen.insert(phrase.clone()).then(|| {
            let having =
                (topics.iter()).filter(|(_, fields)| best_place(fields, &phrase).is_some());
            let rarity = (1.0 + topics.len() as f64 / having.count().max(1) as f64).ln();
            Term {
                text,
                phrase,
                is_pair: words.len() > 1,
                rarity,
            }
        })
    });
    let terms = Vec::from_iter(terms);
    let matches =
        (topics.iter()).filter_map(|(topic, fields)| score(*topic, fields, &whole, &terms));
    Vec::from_iter(matches)
}

fn best_place(fields: &[Field], phrase: &Phrase) -> Option<Place> {
    let having = fields.iter().filter(|field| field.phrase.contains(phrase));
    (having.map(|field| field.place)).max_by(|one, other| one.weight().total_cmp(&other.weight()))
}

fn score(topic: Topic, fields: &[Field], query: &Phrase, terms: &[Term]) -> Option<Match> {
    let held = fields.iter().filter(|field| match field.place {
        Place::Alias => *query == field.phrase,
        // A name such as `context` is also a part of many class names.
        Place::Name if field.phrase.word_count() == 1 => *query == field.phrase,
        Place::Keyword | Place::Name | Place::Label => query.contains(&field.phrase),
        _ => false,
    });
    let held = held.max_by_key(|field| field.phrase.word_count());
    let found = Vec::from_iter(
        (terms.iter()).filter_map(|term| Some((term, best_place(fields, &term.phrase)?))),
    );
    if held.is_none() && !is_enough(&found, terms) {
        return None;
    }
    let worth = |(term, place): &(&Term, Place)| term.rarity * place.weight();
    let mut score: f64 = found.iter().map(worth).sum();
    if matches!(topic, Topic::Finding(_)) {
        score *= FINDING;
    }
    let reason = if let Some(field) = held {
        // To be the whole query is better than to be a part of it.
        let factor = if field.phrase == *query { 2.0 } else { 1.0 };
        score += WHOLE_PHRASE * factor * field.phrase.word_count() as f64;
        format!("“{}” in its {}", field.text, field.place.noun())
    } else {
        let (term, place) =
            (found.iter()).max_by(|one, other| worth(one).total_cmp(&worth(other)))?;
        format!("“{}” in its {}", term.text, place.noun())
    };
    Some(Match {
        topic,
        reason,
        score,
    })
}

/// A stray word in common is no match. A topic needs over two thirds of the query's words, or a Java name from
/// it, since the rest of a pasted line is the application's own.
fn is_enough(found: &[(&Term, Place)], terms: &[Term]) -> bool {
    let words = terms.iter().filter(|term| !term.is_pair).count();
    let found = Vec::from_iter(found.iter().filter(|(term, _)| !term.is_pair));
    let has_name =
        (found.iter()).any(|(term, place)| is_identifier(&term.text) && *place != Place::Code);
    has_name || 3 * found.len() > 2 * words
}
