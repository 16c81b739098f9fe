//! Decides whether a file with a syntax error can still be used.
//!
//! The grammar lags behind Java, mostly in patterns, and those stand in method bodies. So a body that
//! does not parse is left out, while any other error makes the declarations themselves doubtful.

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
    let mut cursor = body.walk();
    let mut open = 0;
    loop {
        while cursor.goto_first_child() {}
        let token = cursor.node();
        match token.kind() {
            _ if token.is_missing() => {}
            "{" => open += 1,
            "}" => open -= 1,
            _ => {}
        }
        if open <= 0 {
            return token.end_byte() == body.end_byte();
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return false;
            }
        }
    }
}
