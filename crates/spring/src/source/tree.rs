//! What the readers of Java and Kotlin share: running tree-sitter within limits, and reading its nodes.

use std::cell::RefCell;
use std::fmt;
use std::ops::ControlFlow;

use tree_sitter::{Language, Node, ParseOptions, ParseState, Parser, Tree};

use super::facts::{Line, Unit};

/// How deep an expression may be. Later passes recurse over expressions, and so does dropping one.
pub const MAX_DEPTH: usize = 200;

/// How much text the parser is given at a time.
const CHUNK_BYTES: usize = 1024;

/// Why a file is skipped.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ParseError {
    #[error("line {0} does not parse")]
    Syntax(Line),
    #[error("line {0} is nested deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep(Line),
    #[error("it takes far more steps to parse than code of its size does")]
    TooManySteps,
    #[error("this build cannot parse its language")]
    Unsupported,
}

/// A file's facts, and what is missing from them.
#[derive(Debug)]
pub struct Parsed {
    pub unit: Unit,
    pub unread_bodies: Vec<UnreadBody>,
}

/// A method whose body does not parse, and stands as an `Expr::Other`.
#[derive(Debug)]
pub struct UnreadBody {
    /// Empty for code outside any method, such as a Kotlin property's initializer.
    pub method: String,
    /// The line of the error.
    pub line: Line,
}

impl fmt::Display for UnreadBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { method, line } = self;
        if method.is_empty() {
            return write!(f, "line {line} does not parse, so its code is left out");
        }
        write!(
            f,
            "line {line} does not parse, so the body of {method}() is left out"
        )
    }
}

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new(Parser::new());
}

/// The syntax tree, which may hold errors.
pub fn parse(language: &Language, text: &str) -> Result<Tree, ParseError> {
    // tree-sitter reports once in 100 steps. Counting those, and not time, gives every machine the
    // same result.
    let mut reports_left = 200 + text.len() / 10;
    let mut on_progress = |_: &ParseState| {
        reports_left = reports_left.saturating_sub(1);
        match reports_left {
            0 => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        }
    };
    // One step can scan the whole rest of the file, as it does for each `/*` that is never closed.
    let mut reads_left = 1000 + 32 * text.len() / CHUNK_BYTES;
    let mut read = |offset: usize, _| {
        reads_left = reads_left.saturating_sub(1);
        let length = if reads_left > 0 { CHUNK_BYTES } else { 0 };
        let end = text.ceil_char_boundary(offset + length);
        text.as_bytes().get(offset..end).unwrap_or_default()
    };
    let tree = PARSER.with_borrow_mut(|parser| {
        // This also discards what is left of a parse that was stopped.
        parser
            .set_language(language)
            .map_err(|_| ParseError::Unsupported)?;
        let options = ParseOptions::new().progress_callback(&mut on_progress);
        Ok(parser.parse_with_options(&mut read, None, Some(options)))
    })?;
    tree.filter(|_| reads_left > 0)
        .ok_or(ParseError::TooManySteps)
}

/// The line of the first syntax error in a node.
pub fn first_error(node: Node<'_>) -> Option<Line> {
    if !node.has_error() {
        return None;
    }
    let mut cursor = node.walk();
    let mut innermost = node;
    while !innermost.is_error() {
        match innermost.children(&mut cursor).find(Node::has_error) {
            Some(child) => innermost = child,
            None => break,
        }
    }
    Some(line(innermost))
}

pub fn line(node: Node<'_>) -> Line {
    node.start_position().row as Line + 1
}

pub fn text<'a>(node: Node<'_>, source: &'a str) -> &'a str {
    source.get(node.byte_range()).unwrap_or_default()
}

/// With keywords and punctuation, and without comments.
pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    let mut cursor = node.walk();
    node.children(&mut cursor)
        .filter(|it| !it.is_extra())
        .collect()
}

/// Without keywords, punctuation and comments.
pub fn named_children(node: Node<'_>) -> Vec<Node<'_>> {
    let mut children = children(node);
    children.retain(Node::is_named);
    children
}

pub fn child_of_kind<'tree>(node: Node<'tree>, kind: &str) -> Option<Node<'tree>> {
    children(node).into_iter().find(|it| it.kind() == kind)
}

/// How deep the expression under construction is.
#[derive(Debug, Default)]
pub struct Depth {
    current: usize,
    exceeded_at: Option<Line>,
}

impl Depth {
    /// Goes down by `levels`, to be undone with [`Self::leave`]. At the limit it stays where it is
    /// and returns false, and the caller must not read the node.
    pub fn enter(&mut self, levels: usize, node: Node<'_>) -> bool {
        if self.current + levels > MAX_DEPTH {
            self.exceeded_at.get_or_insert(line(node));
            return false;
        }
        self.current += levels;
        true
    }

    pub fn leave(&mut self, levels: usize) {
        self.current -= levels;
    }

    /// How many links of a chain such as `a + b + c` may nest here. A longer chain is cut into pieces
    /// of this length, which stand side by side. The rest of the depth is left for the operands.
    pub fn chain_limit(&self) -> usize {
        ((MAX_DEPTH - self.current) / 3).max(1)
    }

    /// An error if the limit was ever reached.
    pub fn check(&self) -> Result<(), ParseError> {
        self.exceeded_at
            .map_or(Ok(()), |line| Err(ParseError::TooDeep(line)))
    }
}
