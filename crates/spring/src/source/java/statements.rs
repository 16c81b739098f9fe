//! Statements.
//!
//! A value that a statement uses, such as a loop's condition, is wrapped in an [`Expr::Other`], so that
//! it does not look like a statement whose value is dropped.

use std::mem;

use tree_sitter::Node;

use super::expressions::copy_of;
use super::{Reader, field, unknown};
use crate::source::tree::{child_of_kind, line, named_children};
use crate::source::{Call, Expr, Variable};

impl Reader<'_> {
    /// A block, or the one statement that stands where a block may.
    pub(super) fn block(&mut self, node: Node<'_>) -> Expr {
        let nodes = match node.kind() {
            "block" | "constructor_body" => named_children(node),
            _ => vec![node],
        };
        let statements = self.nested(1, node, |reader| reader.statements(&nodes));
        Expr::Block(statements.unwrap_or_default(), None)
    }

    fn statements(&mut self, nodes: &[Node<'_>]) -> Vec<Expr> {
        let outer_variables = mem::take(&mut self.pattern_variables);
        let mut statements = Vec::with_capacity(nodes.len());
        for &node in nodes {
            let node = without_labels(node);
            if node.kind() == "local_variable_declaration" {
                let variables = self.nested(1, node, |reader| reader.variables(node));
                statements.extend(variables.into_iter().flatten().map(local));
            } else if !self.type_declaration(node) {
                let statement = self.statement(node);
                statements.append(&mut self.pattern_variables);
                statements.extend(statement);
            }
        }
        self.pattern_variables = outer_variables;
        statements
    }

    fn statement(&mut self, node: Node<'_>) -> Option<Expr> {
        let operand = || named_children(node).first().copied();
        match node.kind() {
            ";" => None,
            "block" => Some(self.block(node)),
            "expression_statement" => match operand()? {
                switch if switch.kind() == "switch_expression" => self.statement(switch),
                expression => Some(self.expression(expression)),
            },
            "if_statement" => Some(self.conditional(node)),
            // The most that any of these puts around its parts is two levels.
            kind => self.nested(2, node, |reader| match kind {
                "return_statement" => Expr::Return(operand().map(|it| reader.boxed(it))),
                "throw_statement" => Expr::Throw(reader.boxed(operand().unwrap_or(node))),
                "while_statement" | "do_statement" | "for_statement" => reader.repetition(node),
                "enhanced_for_statement" => reader.for_each(node),
                "try_statement" | "try_with_resources_statement" => reader.attempt(node),
                "switch_expression" => Expr::Block(reader.switch(node, false), None),
                "synchronized_statement" => reader.synchronized(node),
                "explicit_constructor_invocation" => reader.constructor_call(node),
                "yield_statement" | "assert_statement" => Expr::Other(reader.expressions_in(node)),
                _ => unknown(),
            }),
        }
    }

    fn used(&mut self, node: Node<'_>) -> Expr {
        Expr::Other(vec![self.expression(node)])
    }

    fn repetition(&mut self, node: Node<'_>) -> Expr {
        let mut parts = self.loop_clause(node, "init");
        let condition = node.child_by_field_name("condition");
        let mut condition = condition.map(|it| self.used(it));
        if node.kind() != "do_statement" {
            parts.extend(condition.take());
        }
        parts.push(self.block(field(node, "body")));
        parts.extend(condition);
        parts.extend(self.loop_clause(node, "update"));
        Expr::Maybe(parts)
    }

    fn loop_clause(&mut self, node: Node<'_>, name: &str) -> Vec<Expr> {
        let mut parts = Vec::new();
        for part in node.children_by_field_name(name, &mut node.walk()) {
            match part.kind() {
                "local_variable_declaration" => parts.extend(self.statements(&[part])),
                _ => parts.push(self.expression(part)),
            }
        }
        parts
    }

    /// The variable's value is an [`Expr::Other`] of what it ranges over.
    fn for_each(&mut self, node: Node<'_>) -> Expr {
        let mut variable = self.variable(node, field(node, "type"), node);
        variable.value = self.nested(1, node, |reader| reader.used(field(node, "value")));
        Expr::Maybe(vec![local(variable), self.block(field(node, "body"))])
    }

    fn attempt(&mut self, node: Node<'_>) -> Expr {
        let resources = node.child_by_field_name("resources");
        let resources = resources.into_iter().flat_map(named_children);
        let mut parts: Vec<_> = resources.map(|it| self.resource(it)).collect();
        parts.push(self.block(field(node, "body")));
        let mut clauses = named_children(node);
        clauses.retain(|it| it.kind() == "catch_clause");
        if !clauses.is_empty() {
            let catches = clauses.into_iter().filter_map(|it| self.catch(it));
            parts.push(Expr::Maybe(catches.collect()));
        }
        let finally =
            child_of_kind(node, "finally_clause").and_then(|it| child_of_kind(it, "block"));
        parts.extend(finally.map(|it| self.block(it)));
        Expr::Block(parts, None)
    }

    fn resource(&mut self, node: Node<'_>) -> Expr {
        let Some(value) = node.child_by_field_name("value") else {
            return Expr::Other(self.expressions_in(node));
        };
        let mut variable = self.variable(node, field(node, "type"), node);
        variable.value = Some(self.expression(value));
        local(variable)
    }

    fn catch(&mut self, clause: Node<'_>) -> Option<Expr> {
        let parameter = child_of_kind(clause, "catch_formal_parameter")?;
        let variable = match named_children(child_of_kind(parameter, "catch_type")?)[..] {
            [only] => self.variable(parameter, only, parameter),
            _ => self.named_variable(field(parameter, "name")),
        };
        let body = self.nested(1, clause, |reader| reader.block(field(clause, "body")))?;
        Some(Expr::Block(vec![local(variable), body], None))
    }

    /// The selector, and then an [`Expr::Maybe`] with a block for each case.
    pub(super) fn switch(&mut self, node: Node<'_>, is_value: bool) -> Vec<Expr> {
        let condition = field(node, "condition");
        let selector = self.expression(condition);
        let is_copied = matches!(selector, Expr::Name(_) | Expr::Field(..) | Expr::This(_));
        let copied_bytes = if is_copied {
            condition.byte_range().len()
        } else {
            0
        };
        let cases = named_children(field(node, "body"))
            .into_iter()
            .filter_map(|case| {
                self.reread_bytes += copied_bytes;
                self.nested(2, case, |reader| reader.case(case, &selector, is_value))
            });
        let cases = Expr::Maybe(cases.collect());
        vec![Expr::Other(vec![selector]), cases]
    }

    fn case(&mut self, node: Node<'_>, selector: &Expr, is_value: bool) -> Expr {
        let outer_variables = mem::take(&mut self.pattern_variables);
        let is_label = |it: &Node<'_>| it.kind() == "switch_label";
        let (labels, body): (Vec<_>, Vec<_>) = named_children(node).into_iter().partition(is_label);
        let mut guards = Vec::new();
        for part in labels.into_iter().flat_map(named_children) {
            match part.kind() {
                "pattern" => self.declare_pattern(part, copy_of(selector)),
                "guard" => guards.push(Expr::Other(self.expressions_in(part))),
                _ => {}
            }
        }
        let rest = match body[..] {
            [only]
                if is_value
                    && node.kind() == "switch_rule"
                    && only.kind() == "expression_statement" =>
            {
                vec![Expr::Other(self.expressions_in(only))]
            }
            _ => self.statements(&body),
        };
        let mut statements = mem::replace(&mut self.pattern_variables, outer_variables);
        statements.extend(guards.into_iter().chain(rest));
        Expr::Block(statements, None)
    }

    fn synchronized(&mut self, node: Node<'_>) -> Expr {
        let lock = child_of_kind(node, "parenthesized_expression").map(|it| self.used(it));
        let body = self.block(field(node, "body"));
        match lock.filter(has_effect) {
            Some(lock) => Expr::Block(vec![lock, body], None),
            None => body,
        }
    }

    fn constructor_call(&mut self, node: Node<'_>) -> Expr {
        let outer = node.child_by_field_name("object").map(|it| self.used(it));
        let name = field(node, "constructor");
        let call = Expr::Call(Box::new(Call {
            target: None,
            name: self.text(name).into(),
            type_arguments: self.types_in(node.child_by_field_name("type_arguments")),
            arguments: self.arguments(node),
            line: line(name),
        }));
        match outer.filter(has_effect) {
            Some(outer) => Expr::Block(vec![outer, call], None),
            None => call,
        }
    }
}

fn without_labels(mut node: Node<'_>) -> Node<'_> {
    while node.kind() == "labeled_statement"
        && let Some(statement) = node.child(node.child_count().saturating_sub(1))
    {
        node = statement;
    }
    node
}

pub fn local(variable: Variable) -> Expr {
    Expr::Local(Box::new(variable))
}

/// Whether anything would be lost with the expression.
pub fn has_effect(expression: &Expr) -> bool {
    expression.any(&mut |it| {
        matches!(
            it,
            Expr::Call(_) | Expr::New(_) | Expr::Lambda(_) | Expr::Assign(..)
        )
    })
}
