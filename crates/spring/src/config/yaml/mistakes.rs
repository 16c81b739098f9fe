//! Mistakes that are easy to make in YAML and hard to see.

use std::collections::HashSet;
use std::rc::Rc;

use super::node::{Content, Node};
use crate::config::diagnostics::{Diagnostics, Problem};
use crate::config::property::Origin;
use crate::input::quote;

/// If `node` is a mapping, records its first repeated key and its first misindented one.
pub fn check_keys(node: &Node, file: &Rc<str>, diagnostics: &mut Diagnostics) {
    let Content::Mapping(entries) = &node.content else {
        return;
    };
    let keys = || {
        entries
            .iter()
            .step_by(2)
            .filter_map(|key| Some((key.text()?, key.line)))
    };
    let origin = |line| Origin::File {
        name: file.clone(),
        line,
    };

    let mut seen = HashSet::new();
    if let Some((key, line)) = keys().find(|(key, _)| *key != "<<" && !seen.insert(*key)) {
        let message = format!(
            "the key {} stands twice in one mapping, which Boot refuses: merge the two",
            quote(key)
        );
        diagnostics
            .problems
            .push(Problem::new(&origin(line), message));
    }
    if let Some((_, line)) = keys().find(|(key, _)| key.starts_with(is_unicode_space)) {
        diagnostics.misindented_keys.push(origin(line));
    }
}

/// Explains a syntax error at `line` if that line, or the one before, has white space that YAML
/// does not allow. Pasted text often does, and the parser's own message does not point to it.
pub fn white_space_hint(text: &str, line: usize) -> Option<&'static str> {
    let near = text
        .lines()
        .take(line)
        .skip(line.saturating_sub(2))
        .filter_map(|line| line.split('#').next());
    near.filter_map(|line| match line.trim_start_matches(' ') {
        rest if rest.starts_with('\t') => Some("a tab is used for indentation: use spaces"),
        rest if rest.contains(is_unicode_space) => {
            Some("there is a no-break or wide space here: retype it as a plain one")
        }
        _ => None,
    })
    .next()
}

fn is_unicode_space(c: char) -> bool {
    c.is_whitespace() && !c.is_ascii()
}
