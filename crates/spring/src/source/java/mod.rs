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

use tree_sitter::Node;

use super::expr::Expr;
use super::facts::{Import, Unit};
use super::tree::{self, Depth, ParseError, Parsed, child_of_kind, line, named_children};

pub fn parse(text: &str) -> Result<Parsed, ParseError> {
    let language = tree_sitter_java::LANGUAGE.into();
    let mut tree = tree::parse(&language, text)?;
    if tree.root_node().has_error()
        && let Some(simpler) = errors::without_unsupported_syntax(tree.root_node(), text)
    {
        // Every other token keeps its place, so this tree fits the original text too.
        tree = tree::parse(&language, &simpler)?;
    }
    let root = tree.root_node();
    let unread_bodies = errors::unread_bodies(root, text)?;
    let mut reader = Reader {
        source: text,
        unit: Unit::default(),
        depth: Depth::default(),
        owner: None,
        pattern_variables: Vec::new(),
        reread_bytes: 0,
    };
    reader.program(root)?;
    reader.depth.check()?;
    if reader.has_reread_too_much() {
        return Err(ParseError::TooManySteps);
    }
    Ok(Parsed {
        unit: reader.unit,
        unread_bodies,
    })
}

struct Reader<'a> {
    source: &'a str,
    unit: Unit,
    depth: Depth,
    /// The position in the unit of the type whose members are being read.
    owner: Option<usize>,
    /// The variables that `instanceof` has declared in the current statement.
    pattern_variables: Vec<Expr>,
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
