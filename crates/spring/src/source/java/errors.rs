//! Decides whether a file with a syntax error can still be used.
//!
//! The grammar lags behind Java, mostly in patterns, and those stand in method bodies. So a body that
//! does not parse is left out, while any other error makes the declarations themselves doubtful.

use std::iter;
use std::ops::Range;

use tree_sitter::Node;

use super::field;
use crate::source::tree::{self, ParseError, UnreadBody, first_error};

pub fn unread_bodies(root: Node<'_>, source: &str) -> Result<Vec<UnreadBody>, ParseError> {
    let mut bodies = Vec::new();
    let mut pending = Vec::from_iter(root.has_error().then_some(root));
    while let Some(node) = pending.pop() {
        let mut cursor = node.walk();
        let mut faulty: Vec<_> = node.children(&mut cursor).filter(Node::has_error).collect();
        let error = || first_error(node).unwrap_or(1);
        if node.is_error() || faulty.is_empty() {
            return Err(ParseError::Syntax(error()));
        }
        let is_method = matches!(
            node.kind(),
            "method_declaration" | "constructor_declaration" | "compact_constructor_declaration"
        );
        if !is_method {
            faulty.reverse();
            pending.append(&mut faulty);
        } else if faulty == [field(node, "body")] && is_one_block(faulty[0]) {
            bodies.push(UnreadBody {
                method: tree::text(field(node, "name"), source).into(),
                line: error(),
            });
        } else {
            return Err(ParseError::Syntax(error()));
        }
    }
    Ok(bodies)
}

/// Whether the first brace is closed by the last. Otherwise the parser, in recovering from the error,
/// may have taken the next methods for part of this one.
fn is_one_block(body: Node<'_>) -> bool {
    let mut open = 0;
    let closing = tokens(body).find(|token| {
        open += i32::from(token.kind() == "{") - i32::from(token.kind() == "}");
        open <= 0
    });
    closing.is_some_and(|it| it.end_byte() == body.end_byte())
}

/// Where there is valid Java that the grammar rejects and that says nothing of interest: the
/// annotations in `String @Nullable ... names`, and `import module java.base;`.
pub fn unsupported_syntax(root: Node<'_>, source: &str) -> Vec<Range<usize>> {
    let mut blanks = Vec::new();
    let mut annotations_start = None;
    let mut import_start = None;
    let mut previous = root;
    for token in tokens(root).filter(|it| !it.kind().ends_with("comment")) {
        let before = tree::text(previous, source);
        match tree::text(token, source) {
            "@" => annotations_start = annotations_start.or(Some(token.start_byte())),
            // Where the parser does not expect `...`, it sees single dots.
            "." | "..." if source[token.start_byte()..].starts_with("...") => {
                blanks.extend(annotations_start.take().map(|it| it..token.start_byte()));
            }
            "module" if before == "import" => import_start = Some(previous.start_byte()),
            // This is a package named `module`.
            "." if before == "module" => import_start = None,
            "." => {}
            text => {
                if !matches!(before, "@" | ".") {
                    annotations_start = None;
                }
                if text == ";" {
                    blanks.extend(import_start.take().map(|it| it..token.end_byte()));
                }
            }
        }
        previous = token;
    }
    blanks
}

/// The text with spaces in these ranges, so that every other token keeps its offset and its line.
pub fn blank(source: &str, ranges: Vec<Range<usize>>) -> String {
    let mut bytes = source.as_bytes().to_vec();
    for at in ranges.into_iter().flatten() {
        if bytes[at] != b'\n' {
            bytes[at] = b' ';
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The leaves under a node, without those that the parser made up.
fn tokens(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = node.walk();
    let mut is_done = false;
    let leaves = iter::from_fn(move || {
        if is_done {
            return None;
        }
        while cursor.goto_first_child() {}
        let leaf = cursor.node();
        while !is_done && !cursor.goto_next_sibling() {
            is_done = !cursor.goto_parent();
        }
        Some(leaf)
    });
    leaves.filter(|it| !it.is_missing())
}
