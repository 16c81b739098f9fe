//! Blocks, locals and control flow. Throughout, `is_used` says that the value is not dropped.

use tree_sitter::Node;

use super::calls::lambda_of;
use super::{Jump, Reader, after, unannotated};
use super::{child, children};
use crate::source::{Expr, If, Variable};

impl Reader<'_> {
    /// The block whose braces are children of `node`.
    pub(super) fn block(&mut self, node: Node, is_used: bool) -> Expr {
        let (statements, value) = self.statements(node, is_used);
        Expr::Block(statements, value)
    }

    pub(super) fn statements(
        &mut self,
        node: Node,
        is_used: bool,
    ) -> (Vec<Expr>, Option<Box<Expr>>) {
        let list = child(node, "statements");
        let read = |list| self.nested(2, list, |reader| reader.sequence(list, is_used));
        list.and_then(read).unwrap_or_default()
    }

    fn sequence(&mut self, list: Node, is_used: bool) -> (Vec<Expr>, Option<Box<Expr>>) {
        let (mut statements, mut value) = (Vec::new(), None);
        let mut nodes = children(list)
            .filter(|node| !matches!(node.kind(), "label" | "annotation"))
            .peekable();
        let pending = std::mem::take(&mut self.returns_from_lambda);
        while let Some(node) = nodes.next() {
            let start = statements.len();
            if !self.statement(node, &mut statements) {
                match is_used && nodes.peek().is_none() {
                    true => value = Some(self.expression(node).into()),
                    false => statements.push(self.evaluate(node, false)),
                }
            }
            // A `Return` inside a lambda leaves only the lambda, so say here that the function may end.
            let jumps = self.jumps.iter().rev();
            let mut inside = jumps.take_while(|target| target.jump != Jump::Function);
            if !inside.any(|target| target.jump == Jump::Lambda)
                && std::mem::take(&mut self.returns_from_lambda)
            {
                let unknown = Expr::Other(Vec::new());
                statements.insert(start, Expr::Maybe(vec![Expr::Return(Some(unknown.into()))]));
            }
        }
        self.returns_from_lambda |= pending;
        (statements, value)
    }

    /// Adds `node` if it is a statement that has no value, and says whether it was.
    fn statement(&mut self, node: Node, out: &mut Vec<Expr>) -> bool {
        match node.kind() {
            "property_declaration" | "destructuring_declaration" => {
                let value = self.initializer(node);
                self.locals(node, value, out);
            }
            "function_declaration" => {
                let function = self.function(node);
                let body = function.body.unwrap_or(Expr::Other(Vec::new()));
                let value = lambda_of(function.parameters, body);
                out.push(local(Variable {
                    annotations: function.annotations,
                    ..unannotated(&function.name, function.line, Some(value))
                }));
            }
            "class_declaration" | "object_declaration" => self.named_type(node),
            "type_alias" => {}
            "assignment" => out.push(self.assignment(node)),
            "for_statement" => {
                let items = self.optional(after(node, "in"));
                out.push(Expr::Other(vec![items]));
                let mut pass = Vec::new();
                self.locals(node, Some(Expr::Other(Vec::new())), &mut pass);
                pass.push(self.branch(child(node, "control_structure_body"), false));
                out.push(Expr::Maybe(pass));
            }
            "while_statement" | "do_while_statement" => {
                let pass = children(node).map(|part| match part.kind() {
                    "control_structure_body" => self.branch(Some(part), false),
                    _ => Expr::Other(vec![self.expression(part)]),
                });
                out.push(Expr::Maybe(pass.collect()));
            }
            _ => return false,
        }
        true
    }

    /// Declares the variable among the children of `node`, or those that it destructures into.
    fn locals(&mut self, node: Node, value: Option<Expr>, out: &mut Vec<Expr>) {
        if let Some(declaration) = child(node, "variable_declaration") {
            let variable = self.variable(declaration, node);
            return out.push(local(Variable { value, ..variable }));
        }
        out.extend(value.map(|value| Expr::Other(vec![value])));
        if let Some(list) = child(node, "multi_variable_declaration") {
            self.destructure(list, out);
        }
    }

    pub(super) fn destructure(&mut self, list: Node, out: &mut Vec<Expr>) {
        out.extend(children(list).map(|part| {
            local(Variable {
                value: Some(Expr::Other(Vec::new())),
                ..self.variable(part, part)
            })
        }));
    }

    /// The body of an `if`, a `when` entry or a loop, with or without braces.
    fn branch(&mut self, body: Option<Node>, is_used: bool) -> Expr {
        let Some(body) = body else {
            return Expr::Block(Vec::new(), None);
        };
        // Braces here are a block, even where the grammar sees a lambda.
        let braces = child(body, "lambda_literal").filter(|lambda| child(*lambda, "->").is_none());
        let braces = braces.unwrap_or(body);
        if child(braces, "{").is_some() {
            return self.block(braces, is_used);
        }
        let parts = self.nested(1, body, |reader| reader.sequence(body, is_used));
        match parts.unwrap_or_default() {
            (statements, Some(value)) if statements.is_empty() => *value,
            (statements, value) => Expr::Block(statements, value),
        }
    }

    pub(super) fn if_expression(&mut self, node: Node, is_used: bool) -> Expr {
        let part = |name| node.child_by_field_name(name);
        Expr::If(Box::new(If {
            condition: self.optional(part("condition")),
            then: self.branch(part("consequence"), is_used),
            otherwise: part("alternative").map(|body| self.branch(Some(body), is_used)),
        }))
    }

    pub(super) fn when_expression(&mut self, node: Node, is_used: bool) -> Expr {
        let mut statements = Vec::new();
        if let Some(subject) = child(node, "when_subject") {
            let value = self.optional(children(subject).last());
            self.locals(subject, Some(value), &mut statements);
        }
        let mut cases = Vec::new();
        for entry in children(node).filter(|part| part.kind() == "when_entry") {
            let tests = children(entry).filter(|part| part.kind().ends_with("condition"));
            let tests = tests
                .flat_map(children)
                .filter_map(|test| match test.kind() {
                    "type_test" => None,
                    "range_test" => Some(self.optional(test.named_child(0))),
                    _ => Some(self.expression(test)),
                });
            cases.push(Expr::Other(tests.collect()));
            let body = self.branch(child(entry, "control_structure_body"), is_used);
            cases.push(kept_if(is_used, body));
        }
        statements.push(Expr::Maybe(cases));
        Expr::Block(statements, is_used.then(|| Expr::Other(Vec::new()).into()))
    }

    pub(super) fn try_expression(&mut self, node: Node, is_used: bool) -> Expr {
        let mut parts = vec![self.block(node, is_used)];
        for part in children(node) {
            match part.kind() {
                "catch_block" => {
                    let mut caught = self.variable(part, part);
                    caught.value = Some(Expr::Other(Vec::new()));
                    let body = kept_if(is_used, self.block(part, is_used));
                    parts.push(Expr::Maybe(vec![local(caught), body]));
                }
                "finally_block" => parts.push(self.block(part, false)),
                _ => {}
            }
        }
        match is_used {
            true => Expr::Other(parts),
            false => Expr::Block(parts, None),
        }
    }

    pub(super) fn jump(&mut self, node: Node) -> Expr {
        let label = child(node, "label").map(|label| self.name(label));
        let value = children(node).find(|part| part.kind() != "label");
        let value = value.map(|value| self.expression(value));
        match node.child(0).map_or("", |keyword| keyword.kind()) {
            "throw" => Expr::Throw(value.unwrap_or(Expr::Other(Vec::new())).into()),
            "return" | "return@" => {
                let mut crosses_lambda = false;
                for target in self.jumps.iter_mut().rev() {
                    if target.jump != Jump::Function && label.as_ref() != Some(&target.label) {
                        crosses_lambda |= target.jump == Jump::Lambda;
                        continue;
                    }
                    target.is_taken = true;
                    match target.jump {
                        Jump::Inline => return Expr::Other(value.into_iter().collect()),
                        Jump::Function => self.returns_from_lambda |= crosses_lambda,
                        Jump::Lambda => {}
                    }
                    break;
                }
                Expr::Return(value.map(Box::new))
            }
            _ => Expr::Other(Vec::new()),
        }
    }

    /// The statements of a lambda that is read as a plain block. `Return` cannot say that only
    /// this block is left, so one with a `return@label` is code that may not run to its end.
    pub(super) fn inline_block(&mut self, lambda: Node, callee: &str, is_used: bool) -> Expr {
        let label = self.label_of(lambda, callee);
        match self.with_jump(Jump::Inline, &label, |reader| reader.block(lambda, is_used)) {
            (block, false) => block,
            (block, true) => kept_if(is_used, Expr::Maybe(vec![kept_if(is_used, block)])),
        }
    }

    /// What `return@` calls a lambda: its own label, or the function that it is given to.
    pub(super) fn label_of(&self, lambda: Node, callee: &str) -> String {
        let before = self.code[..lambda.start_byte()]
            .trim_end()
            .strip_suffix('@');
        let mut words = before.into_iter().flat_map(|before| {
            before.rsplit(|letter: char| !letter.is_alphanumeric() && letter != '_')
        });
        words.next().unwrap_or(callee).to_owned()
    }
}

/// Keeps a value that is used from looking like a statement's, which is dropped.
fn kept_if(is_used: bool, value: Expr) -> Expr {
    match is_used {
        true => Expr::Other(vec![value]),
        false => value,
    }
}

fn local(variable: Variable) -> Expr {
    Expr::Local(variable.into())
}
