//! Brings a query and the texts that it is compared with into one form.

use heck::ToSnakeCase;
use rust_stemmers::{Algorithm, Stemmer};

/// Words that say nothing of the topic.
const STOP_WORDS: &str = "a after an and are as async at be but by can could did do does doesn don for from \
    get has have how i if in is isn it its java me my no not of on or s should so spring t that the \
    then there this to use using was what when where which why will with won work working";

/// The first segments of the package names in a Java program's log.
const PACKAGE_ROOTS: &[&str] = &[
    "com", "io", "jakarta", "java", "javax", "jdk", "net", "o", "org", "sun",
];

/// A run of stemmed words in lower case. `queueCapacity`, `queue-capacity` and "queue capacities"
/// are the same phrase. Chinese has no spaces, so each of its characters counts as a word.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Phrase(String);

impl Phrase {
    pub fn new(text: &str) -> Self {
        let mut spaced = String::new();
        for character in text.chars() {
            if character.is_ascii() {
                spaced.push(character);
            } else {
                spaced.extend([' ', character, ' ']);
            }
        }
        let stemmer = Stemmer::create(Algorithm::English);
        // A space on each side of each word lets a substring search match whole words only.
        let mut phrase = String::from(" ");
        for word in spaced.to_snake_case().split_terminator('_') {
            // The method `exceptionally` must not match the name of every exception.
            let stem = if word.ends_with("ly") {
                word.into()
            } else {
                stemmer.stem(word)
            };
            phrase.extend([&stem, " "]);
        }
        Self(phrase)
    }

    pub fn word_count(&self) -> usize {
        self.0.split_whitespace().count()
    }

    pub fn contains(&self, other: &Self) -> bool {
        self.0.contains(&other.0)
    }
}

/// The words of a query as they were typed, without punctuation and package names.
pub fn tokens(query: &str) -> Vec<&str> {
    let is_in_name = |it: char| it.is_ascii_alphanumeric() || matches!(it, '.' | '-' | '_');
    let mut tokens = Vec::new();
    for name in query.split(|it| !is_in_name(it)) {
        let is_qualified =
            (name.split_once('.')).is_some_and(|(root, _)| PACKAGE_ROOTS.contains(&root));
        let has_class = name.contains(char::is_uppercase);
        let is_package =
            |it: &&str| is_qualified && has_class && !it.starts_with(char::is_uppercase);
        tokens.extend(name.split('.').skip_while(is_package));
    }
    tokens.extend(query.split(|it: char| it.is_ascii() || !it.is_alphabetic()));
    tokens.retain(|token| token.contains(char::is_alphabetic));
    tokens
}

pub fn is_stop_word(token: &str) -> bool {
    (STOP_WORDS.split_whitespace()).any(|word| word.eq_ignore_ascii_case(token))
}

/// Whether this is written as a name in Java is, such as `TaskDecorator` or `afterCommit`.
pub fn is_identifier(token: &str) -> bool {
    let mut pairs = token.chars().zip(token.chars().skip(1));
    pairs.any(|(one, next)| one.is_lowercase() && next.is_uppercase())
}
