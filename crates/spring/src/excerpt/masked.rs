//! A copy of a file with the same lines, less its comments and whatever might be a secret.

use std::collections::BTreeMap;

use crate::findings::RULES;

const DIRECTIVE: &str = "chapter31-allow:";
/// How far above a declaration its annotations are looked for.
const MAX_ANNOTATION_LINES: usize = 100;

/// The copy while it is made. Each piece of the file goes to one of its methods, in order.
#[derive(Default)]
pub struct Masked {
    done: MaskedLines,
    current_line: String,
}

#[derive(Default)]
pub struct MaskedLines {
    lines: Vec<Box<str>>,
    /// The ids that comments allow, by line.
    allowed: BTreeMap<usize, Vec<&'static str>>,
}

impl Masked {
    pub fn keep(&mut self, text: &str) {
        self.add_lines(text, |line| line);
    }

    /// Puts `…` in place of each line of `text` that is not blank.
    pub fn hide(&mut self, text: &str) {
        self.add_lines(text, |line| if line.trim().is_empty() { "" } else { "…" });
    }

    /// Leaves a comment out, and notes what it allows. One of several lines counts as on its last.
    pub fn comment(&mut self, text: &str) {
        self.add_lines(text, |_| "");
        for after in text.split(DIRECTIVE).skip(1) {
            let list = after.lines().next().unwrap_or_default().split(',');
            let ids = list.map_while(|item| {
                let mut words = item
                    .trim_start()
                    .split(|it: char| !it.is_alphanumeric() && it != '-');
                words.next().map(|word| word.trim_end_matches('-'))
            });
            let known = ids.filter_map(|id| Some(RULES.iter().find(|rule| rule.id == id)?.id));
            let line = self.done.lines.len() + 1;
            self.done.allowed.entry(line).or_default().extend(known);
        }
    }

    /// What has been kept of the current line.
    pub fn current_line(&self) -> &str {
        &self.current_line
    }

    pub fn finish(mut self) -> MaskedLines {
        self.keep("\n");
        self.done
    }

    fn add_lines(&mut self, text: &str, show: impl Fn(&str) -> &str) {
        for (position, line) in text.split('\n').enumerate() {
            if position > 0 {
                self.done.lines.push(self.current_line.trim().into());
                self.current_line.clear();
            }
            self.current_line += show(line);
        }
    }
}

impl MaskedLines {
    /// Counted from 1, and trimmed. It is empty if the file has no such line.
    pub fn line(&self, number: usize) -> &str {
        let line = self.lines.get(number.wrapping_sub(1));
        line.map_or("", |line| line)
    }

    pub fn allows(&self, id: &str, line: usize) -> bool {
        let is_allowed_from = |first: usize| {
            let mut comments = self.allowed.range(first.saturating_sub(1)..=line);
            comments.any(|(_, ids)| ids.contains(&id))
        };
        // The first test is cheap, and mostly fails.
        is_allowed_from(line.saturating_sub(MAX_ANNOTATION_LINES))
            && is_allowed_from(self.first_annotation_line(line))
    }

    /// Where the annotations above `line` begin, or `line` itself if there are none.
    fn first_annotation_line(&self, line: usize) -> usize {
        let (mut first, mut depth) = (line, 0_usize);
        for number in (1..line).rev().take(MAX_ANNOTATION_LINES) {
            // Going backwards, `)` opens an annotation's arguments.
            let mut outside_arguments = String::new();
            for character in self.line(number).chars().rev() {
                match character {
                    ')' => depth += 1,
                    '(' if depth == 0 => return first,
                    '(' => depth -= 1,
                    _ if depth == 0 => outside_arguments.push(character),
                    _ => {}
                }
            }
            for reversed_word in outside_arguments.split_whitespace() {
                if !reversed_word.ends_with('@') {
                    return first;
                }
                first = number;
            }
        }
        first
    }
}

/// Whether `text` is no more than a name or a number. A placeholder is not, and its default may be
/// a secret.
pub fn is_bare(text: &str) -> bool {
    text.chars()
        .all(|it| it.is_alphanumeric() || "_-.".contains(it))
}

/// Splits `text` after the first `end` that follows its first `skipped` bytes, or else at its end.
pub fn split_after<'a>(text: &'a str, skipped: usize, end: &str) -> (&'a str, &'a str) {
    let found = text[skipped..].find(end);
    text.split_at(found.map_or(text.len(), |at| skipped + at + end.len()))
}
