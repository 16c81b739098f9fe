//! Reduces a Kotlin file to a [`Unit`].
//!
//! [`prepare`] first rewrites what the grammar would misread. If the result has errors, each body or
//! initializer that does not parse by itself is left out and reported. An error that remains after
//! that is in a declaration, and the file is skipped.

mod calls;
mod expressions;
mod prepare;
mod signatures;
mod statements;
#[cfg(test)]
mod tests;
mod types;

use tree_sitter::{Node, Tree};

use super::tree::{self, Depth, ParseError, Parsed, UnreadBody, child_of_kind as child, line};
use super::{Expr, Import, Line, Modifiers, TypeKind, Unit, Variable};
use prepare::{Prepared, UNREAD, line_breaks};

/// The path gives the name of the class that holds the top-level members.
pub fn parse(text: &str, path: &str) -> Result<Parsed, ParseError> {
    let mut prepared = prepare::prepare(text);
    let tree = clean_tree(&prepared.code).or_else(|_| {
        prepared.code = without_broken_code(&prepared);
        clean_tree(&prepared.code)
    })?;
    let mut reader = Reader {
        code: &prepared.code,
        texts: &prepared.texts,
        ..Reader::default()
    };
    let name = path.rsplit('/').next().unwrap_or(path);
    reader.file(tree.root_node(), name.trim_end_matches(".kt"));
    reader.depth.check()?;
    match reader.misread_at {
        Some(line) => Err(ParseError::Syntax(line)),
        None => Ok(Parsed {
            unit: reader.unit,
            unread_bodies: reader.unread_bodies,
        }),
    }
}

/// A tree with no error in it.
fn clean_tree(code: &str) -> Result<Tree, ParseError> {
    let tree = tree::parse(&tree_sitter_kotlin_sg::LANGUAGE.into(), code)?;
    match tree::first_error(tree.root_node()) {
        Some(line) => Err(ParseError::Syntax(line)),
        None => Ok(tree),
    }
}

/// Replaces each body or initializer that does not parse with [`UNREAD`], on the line of its error.
fn without_broken_code(prepared: &Prepared) -> String {
    let (mut code, mut copied) = (String::new(), 0);
    for range in &prepared.bodies {
        let body = &prepared.code[range.clone()];
        let (declaration, open, close) = match body.starts_with('{') {
            true => ("val a = ", "{", "}"),
            false => ("val a ", "=", " "),
        };
        let error_line = match clean_tree(&format!("{declaration}{body}")) {
            Ok(_) => continue,
            Err(ParseError::Syntax(line)) => line as usize,
            Err(_) => 1,
        };
        let breaks = line_breaks(body);
        let (above, below) = breaks.split_at(breaks.len().min(error_line - 1));
        code += &prepared.code[copied..range.start];
        code.extend([open, above, UNREAD, below, close]);
        copied = range.end;
    }
    code + &prepared.code[copied..]
}

#[derive(Default)]
struct Reader<'a> {
    code: &'a str,
    texts: &'a [String],
    unit: Unit,
    /// The position of the type that is being read.
    outer: Option<usize>,
    /// What `this` can mean here, with the innermost last.
    receivers: Vec<Receiver>,
    /// What `return` can leave here, with the innermost last.
    jumps: Vec<JumpTarget>,
    /// A lambda in the current statement has a `return` that leaves the function around it.
    returns_from_lambda: bool,
    depth: Depth,
    unread_bodies: Vec<UnreadBody>,
    /// Where the grammar found something other than a declaration among the declarations.
    misread_at: Option<Line>,
}

/// Each has the label that `this@` calls it by.
enum Receiver {
    Type(String),
    Extension(String),
    Scope(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Jump {
    Function,
    Lambda,
    /// A lambda that is read as a plain block, such as that of `apply`.
    Inline,
}

struct JumpTarget {
    jump: Jump,
    label: String,
    is_taken: bool,
}

impl<'a> Reader<'a> {
    fn file(&mut self, root: Node, stem: &str) {
        let mut members = Vec::new();
        for node in children(root) {
            match node.kind() {
                "package_header" => self.unit.package = self.path(node),
                "import_list" => children(node).for_each(|import| self.import(import)),
                "class_declaration" | "object_declaration" => self.named_type(node),
                "shebang_line" | "file_annotation" | "type_alias" => {}
                _ => members.push(node),
            }
        }
        if !members.is_empty() {
            let owner = self.add_type(format!("{}Kt", capitalized(stem)), TypeKind::File, 1);
            self.outer = Some(owner.index);
            self.members(members.into_iter(), owner);
        }
    }

    fn import(&mut self, node: Node) {
        let path = self.path(node);
        let alias = child(node, "import_alias").and_then(|alias| alias.named_child(0));
        let name = match alias {
            Some(alias) => Some(self.name(alias)),
            None if child(node, "wildcard_import").is_some() => None,
            None => path.rsplit('.').next().map(str::to_owned),
        };
        self.unit.imports.push(Import { path, name });
    }

    fn path(&self, header: Node) -> String {
        self.dotted(child(header, "identifier").into_iter().flat_map(children))
    }

    fn dotted<'t>(&self, parts: impl Iterator<Item = Node<'t>>) -> String {
        let mut names: Vec<_> = parts.map(|part| self.name(part)).collect();
        names.retain(|name| name != "Companion");
        names.join(".")
    }

    fn text(&self, node: Node) -> &'a str {
        tree::text(node, self.code)
    }

    fn name(&self, node: Node) -> String {
        self.text(node).trim_matches('`').to_owned()
    }

    /// Reports code that is left out, and gives what stands for it.
    fn unread(&mut self, node: Node) -> Expr {
        let function = self.jumps.first().filter(|it| it.jump == Jump::Function);
        let method = function.map_or_else(String::new, |function| function.label.clone());
        let line = line(node);
        if (self.unread_bodies.last()).is_none_or(|last| last.line != line) {
            self.unread_bodies.push(UnreadBody { method, line });
        }
        Expr::Other(Vec::new())
    }

    /// Has the file skipped, because a declaration or its annotations may have been lost here.
    fn distrust(&mut self, node: Node) {
        self.misread_at.get_or_insert(line(node));
    }

    /// Runs `read` some levels further down. `None` if the file will be skipped, as it is past the limit.
    fn nested<T>(
        &mut self,
        levels: usize,
        node: Node,
        read: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        let may_enter = self.misread_at.is_none() && self.depth.enter(levels, node);
        let value = may_enter.then(|| read(self))?;
        self.depth.leave(levels);
        Some(value)
    }

    fn with_receiver<T>(
        &mut self,
        receiver: Option<Receiver>,
        read: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let count = self.receivers.len();
        self.receivers.extend(receiver);
        let value = read(self);
        self.receivers.truncate(count);
        value
    }

    /// Also says whether a `return` left the code that `read` read.
    fn with_jump<T>(
        &mut self,
        jump: Jump,
        label: &str,
        read: impl FnOnce(&mut Self) -> T,
    ) -> (T, bool) {
        self.jumps.push(JumpTarget {
            jump,
            label: label.to_owned(),
            is_taken: false,
        });
        let value = read(self);
        let is_taken = self.jumps.pop().is_some_and(|target| target.is_taken);
        (value, is_taken)
    }
}

/// Without keywords and punctuation.
fn children(node: Node) -> std::vec::IntoIter<Node> {
    tree::named_children(node).into_iter()
}

/// The child that follows a token such as `=`.
fn after<'t>(node: Node<'t>, token: &str) -> Option<Node<'t>> {
    let parts = tree::children(node).into_iter();
    parts.skip_while(|part| part.kind() != token).nth(1)
}

fn unannotated(name: &str, line: Line, value: Option<Expr>) -> Variable {
    Variable {
        name: name.to_owned(),
        line,
        modifiers: Modifiers::default(),
        annotations: Vec::new(),
        declared_type: None,
        value,
    }
}

fn capitalized(name: &str) -> String {
    let mut letters = name.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters).collect()
}
