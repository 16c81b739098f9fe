//! `.properties` files, with Boot's `#---` between documents.

use std::rc::Rc;

use java_properties::{LineContent, PropertiesIter};

use super::diagnostics::{Diagnostics, Problem};
use super::document::Document;
use super::property::{Origin, Property, Syntax, relaxed_name};
use crate::input::Input;

const COMMENT_MARKS: [char; 2] = ['#', '!'];

pub fn parse(input: &Input, diagnostics: &mut Diagnostics) -> Vec<Document> {
    let (name, lines): (Rc<str>, Vec<&str>) =
        (input.name.as_str().into(), input.text.lines().collect());
    let line = |number: usize| {
        number
            .checked_sub(1)
            .and_then(|index| lines.get(index))
            .copied()
            .unwrap_or_default()
    };
    let (mut documents, mut document) = (Vec::new(), Document::default());
    // Without a final newline, the parser drops a last line that ends in a backslash.
    let text = format!("{}\n", input.text);
    for entry in PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8) {
        let (number, content) = match entry {
            Ok(entry) => (entry.line_number(), Some(entry.consume_content())),
            Err(error) => (error.line_number().unwrap_or_default(), None),
        };
        let origin = Origin::File {
            name: name.clone(),
            line: number,
        };
        if let Some(LineContent::KVPair(key, value)) = content {
            if !line(number).is_ascii() && relaxed_name(&key).starts_with("spring.task.execution") {
                diagnostics.notes.push(format!(
                    "{origin}: Boot reads .properties as ISO-8859-1; write any other character as \\uXXXX"
                ));
            }
            for (key, value) in expand_list(key, &value) {
                document.insert(Property {
                    key,
                    value: value.into(),
                    syntax: Syntax::Text,
                    may_hold_another_value: line(number).ends_with('\\'),
                    origin: origin.clone(),
                });
            }
        } else if !line(number).trim_start().starts_with(COMMENT_MARKS) {
            let message =
                "Boot refuses this \\u, which is no \\uXXXX escape: write a backslash as \\\\";
            diagnostics.problems.push(Problem::new(&origin, message));
        } else if is_separator(line(number), line(number - 1)) {
            if !document.is_empty() {
                documents.push(std::mem::take(&mut document));
            }
        } else if document.is_empty() {
            // A comment between a separator and the next key cancels the separator.
            document = documents.pop().unwrap_or_default();
        }
    }
    documents.push(document);
    documents
}

/// `#---` starts a document, unless it follows a `#` comment. The same holds for `!---` and `!`.
fn is_separator(line: &str, previous: &str) -> bool {
    let is_marker = |line: &str| ["#---", "!---"].contains(&line.trim_end());
    is_marker(line) && (is_marker(previous) || !previous.trim_start().starts_with(&line[..1]))
}

/// `a[]=x,y` is short for `a[0]=x` and `a[1]=y`.
fn expand_list(key: String, value: &str) -> Vec<(String, &str)> {
    /// Each item repeats the key, so a huge key would multiply the file's size.
    const MAX_KEY_BYTES: usize = 256;
    match key
        .strip_suffix("[]")
        .filter(|list| list.len() <= MAX_KEY_BYTES)
    {
        Some(list) => (value.split(',').enumerate())
            .map(|(index, item)| (format!("{list}[{index}]"), item.trim_start()))
            .collect(),
        None => vec![(key, value)],
    }
}
