//! Mistakes that are easy to make in YAML and hard to see.

use std::collections::HashSet;
use std::rc::Rc;

use saphyr_parser::Tag;

use super::node::{Content, Node};
use crate::config::diagnostics::{Diagnostics, Problem};
use crate::config::placeholders::maven_token;
use crate::config::property::Origin;
use crate::input::quote;

pub const TEMPLATE: &str = "this is a Helm or Jinja template";
pub const RENDER: &str = ": render it, as with `helm template`, and inspect the result";

/// YAML reads `{{ name }}` as a mapping whose only key is a mapping.
pub fn is_template(node: &Node) -> bool {
    matches!(&node.content, Content::Mapping(entries)
        if entries.len() == 2 && matches!(entries[0].content, Content::Mapping(_)))
}

/// Explains a syntax error at `line` if a template's `{{` comes before the end of that line.
pub fn template_hint(text: &str, line: usize) -> Option<String> {
    let is_template = |line: &str| {
        let before = line.split_once("{{").map(|(before, _)| before);
        before.is_some_and(|before| !before.contains(['#', '"', '\'']))
            || line.trim_start().starts_with("{%")
    };
    let mut lines = text.lines().take(line);
    lines
        .any(is_template)
        .then(|| format!("{TEMPLATE}{RENDER}"))
}

/// Why Boot, which accepts any YAML, finds none of its keys in the document with this root.
pub fn why_not_settings(root: &Node) -> Option<String> {
    let Content::Mapping(entries) = &root.content else {
        let is_empty = root
            .text()
            .is_some_and(|text| ["", "~", "null"].contains(&text));
        let message = "expected `key: value` lines; `key=value` belongs in a .properties file";
        return (!is_empty).then(|| message.into());
    };
    let value_of = |key| {
        let mut entries = entries.chunks_exact(2);
        entries.find(|entry| entry[0].text() == Some(key))?[1].text()
    };
    let mut keys = entries.iter().step_by(2).filter_map(Node::text);
    if keys.any(|key| key.starts_with("spring")) {
        return None;
    }
    let kind = match value_of("apiVersion").and(value_of("kind"))? {
        "ConfigMap" => "ConfigMap",
        _ => "manifest",
    };
    Some(format!(
        "this is a Kubernetes {kind}, and Boot takes no settings from the text inside it: save that as a file of its own, and inspect it"
    ))
}

/// Why Boot's parser refuses a scalar that ours accepts. It is not quoted, as it may be a password.
pub fn why_refused(text: &str, is_plain: bool, tag: Option<&Tag>) -> Option<&'static str> {
    if tag.is_some_and(|tag| tag.handle == "!" && !tag.suffix.is_empty()) {
        Some("YAML reads a value that starts with ! as a tag, which Boot refuses: put it in quotes")
    } else if is_plain && text.starts_with('@') && maven_token(text).is_none() {
        Some("Boot refuses a YAML value that starts with @: put it in quotes")
    } else {
        None
    }
}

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
