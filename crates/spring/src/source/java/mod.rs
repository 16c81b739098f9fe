//! Reduces a Java file to facts.

mod chains;
mod declarations;
mod errors;
mod expressions;
mod literals;
mod signatures;
mod statements;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;

use tree_sitter::Node;

use super::expr::Expr;
use super::facts::{Import, Unit};
use super::tree::{self, Depth, ParseError, Parsed, child_of_kind, line, named_children};

/// Where the grammar is at fault, the text is parsed again without what it stumbled on.
pub fn parse(text: &str) -> Result<Parsed, ParseError> {
    let syntax_of = |text: &str| tree::parse(&tree_sitter_java::LANGUAGE.into(), text);
    let mut text = Cow::Borrowed(text);
    let mut tree = syntax_of(&text)?;
    if tree.root_node().has_error() {
        let unsupported = errors::unsupported_syntax(tree.root_node(), &text);
        if !unsupported.is_empty() {
            text = errors::blank(&text, unsupported).into();
            tree = syntax_of(&text)?;
        }
    }
    let (parsed, false_casts) = read(tree.root_node(), &text)?;
    if false_casts.is_empty() {
        return Ok(parsed);
    }
    let text = errors::blank(&text, false_casts);
    Ok(read(syntax_of(&text)?.root_node(), &text)?.0)
}

/// The facts, and [`Reader::false_casts`].
fn read(root: Node<'_>, source: &str) -> Result<(Parsed, Vec<Range<usize>>), ParseError> {
    let unread_bodies = errors::unread_bodies(root, source)?;
    let mut reader = Reader {
        source,
        unit: Unit::default(),
        depth: Depth::default(),
        owner: None,
        pattern_variables: Vec::new(),
        false_casts: Vec::new(),
        reread_bytes: 0,
    };
    reader.program(root)?;
    reader.depth.check()?;
    if reader.has_reread_too_much() {
        return Err(ParseError::TooManySteps);
    }
    let parsed = Parsed {
        unit: reader.unit,
        unread_bodies,
    };
    Ok((parsed, reader.false_casts))
}

struct Reader<'a> {
    source: &'a str,
    unit: Unit,
    depth: Depth,
    /// The position in the unit of the type whose members are being read.
    owner: Option<usize>,
    /// The variables that `instanceof` has declared in the current statement.
    pattern_variables: Vec<Expr>,
    /// The parentheses of each `(a.b) - 1` that the grammar took for a cast of `-1`.
    false_casts: Vec<Range<usize>>,
    reread_bytes: usize,
}

impl<'a> Reader<'a> {
    fn program(&mut self, root: Node<'_>) -> Result<(), ParseError> {
        let mut loose_members = Vec::new();
        for node in named_children(root) {
            match node.kind() {
                "package_declaration" => self.unit.package = self.declared_path(node),
                "import_declaration" => {
                    let path = self.declared_path(node);
                    let is_wildcard = child_of_kind(node, "asterisk").is_some();
                    let name = path.rsplit('.').next().filter(|_| !is_wildcard);
                    let name = name.map(String::from);
                    self.unit.imports.push(Import { path, name });
                }
                "module_declaration" => {}
                "method_declaration" | "local_variable_declaration" => loose_members.push(node),
                // The grammar allows statements here, which Java does not.
                _ if !self.type_declaration(node) => return Err(ParseError::Syntax(line(node))),
                _ => {}
            }
        }
        self.compact_source_file(&loose_members);
        Ok(())
    }

    /// The dotted name in a `package` or `import` line.
    fn declared_path(&self, node: Node<'_>) -> String {
        let is_name = |it: &Node<'_>| matches!(it.kind(), "identifier" | "scoped_identifier");
        let name = named_children(node).into_iter().find(is_name);
        name.map(|name| self.dotted_name(name)).unwrap_or_default()
    }

    fn text(&self, node: Node<'_>) -> &'a str {
        tree::text(node, self.source)
    }

    /// Reads `node` this many levels further down. Past the limit, the whole file is refused.
    fn nested<T>(
        &mut self,
        levels: usize,
        node: Node<'_>,
        read: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        if self.has_reread_too_much() || !self.depth.enter(levels, node) {
            return None;
        }
        let value = read(self);
        self.depth.leave(levels);
        Some(value)
    }

    /// Some text is read more than once, such as the annotations of `@A int a, b;`. This keeps the
    /// total in proportion to the file.
    fn has_reread_too_much(&self) -> bool {
        self.reread_bytes > 64 * self.source.len()
    }
}

/// A child that the grammar guarantees. Were it absent, the node itself stands in, which the limit on
/// depth turns into a skipped file and not a panic.
fn field<'tree>(node: Node<'tree>, name: &str) -> Node<'tree> {
    node.child_by_field_name(name).unwrap_or(node)
}

fn unknown() -> Expr {
    Expr::Other(Vec::new())
}
