//! `a + b + c`, `a.b().c()` and `else if`, which the grammar nests and real code makes very long.
//!
//! They are read in a loop. A chain that is too long to nest is cut into pieces, which stand side by
//! side in an [`Expr::Other`].

use std::mem;

use tree_sitter::Node;

use super::expressions::{binary, without_parentheses};
use super::{Reader, field, unknown};
use crate::source::tree::{child_of_kind, line};
use crate::source::{Call, Expr, If};

impl Reader<'_> {
    /// A call, a field access or a binary operation, with all those to its left.
    pub(super) fn chain(&mut self, node: Node<'_>) -> Expr {
        let mut links = Vec::new();
        let mut start = Some(node);
        while let Some(link) = start.map(without_parentheses) {
            start = match link.kind() {
                "binary_expression" => link.child_by_field_name("left"),
                "method_invocation" | "field_access" => link.child_by_field_name("object"),
                _ => break,
            };
            links.push(link);
        }
        let limit = self.depth.chain_limit();
        let levels = links.len().min(limit);
        let mut left = start.and_then(|it| self.nested(levels, it, |reader| reader.expression(it)));
        let mut pieces = Vec::new();
        for (position, &link) in links.iter().enumerate().rev() {
            let levels = position % limit;
            left = self.nested(levels + 1, link, |reader| reader.link(link, left));
            if levels == 0 {
                pieces.extend(left.replace(unknown()));
            }
        }
        joined(pieces)
    }

    fn link(&mut self, node: Node<'_>, left: Option<Expr>) -> Expr {
        if let Some(right) = node.child_by_field_name("right") {
            let left = left.unwrap_or_else(unknown);
            return binary(field(node, "operator").kind(), left, self.expression(right));
        }
        // As in `Outer.super.name`.
        let is_super = matches!(left, Some(Expr::Name(_) | Expr::Field(..)))
            && child_of_kind(node, "super").is_some();
        let target = if is_super { Some(Expr::Super) } else { left };
        if let Some(name) = node.child_by_field_name("name") {
            return Expr::Call(Box::new(Call {
                target,
                name: self.text(name).into(),
                type_arguments: self.types_in(node.child_by_field_name("type_arguments")),
                arguments: self.arguments(node),
                line: line(name),
            }));
        }
        match (
            target.unwrap_or_else(unknown),
            self.text(field(node, "field")),
        ) {
            (Expr::Name(outer) | Expr::Field(_, outer), "this") => Expr::This(Some(outer)),
            (target, name) => Expr::Field(Box::new(target), name.into()),
        }
    }

    /// An `if` or a `?:`, with all those that follow as its alternative.
    pub(super) fn conditional(&mut self, node: Node<'_>) -> Expr {
        let is_statement = node.kind() == "if_statement";
        let mut links = Vec::new();
        let mut last = Some(node);
        while let Some(link) = last.filter(|it| it.kind() == node.kind()) {
            last = link.child_by_field_name("alternative");
            links.push(link);
        }
        let branch = |reader: &mut Self, node| match is_statement {
            true => reader.block(node),
            false => reader.expression(node),
        };
        let limit = self.depth.chain_limit().div_ceil(2);
        // A link takes two levels if its condition declares variables.
        let levels = |position: usize| 2 * (position % limit + 1);
        let mut branches = Vec::new();
        for (position, &link) in links.iter().enumerate() {
            branches.extend(self.nested(levels(position) + 1, link, |reader| {
                let earlier = mem::take(&mut reader.pattern_variables);
                let condition = reader.expression(field(link, "condition"));
                // Those of the first condition go before the statement, and may be used after it.
                let mut variables = mem::replace(&mut reader.pattern_variables, earlier);
                if position == 0 {
                    reader.pattern_variables.append(&mut variables);
                }
                (
                    variables,
                    condition,
                    branch(reader, field(link, "consequence")),
                )
            }));
        }
        let levels = levels(links.len() - 1) + 1;
        let mut otherwise =
            last.and_then(|it| self.nested(levels, it, |reader| branch(reader, it)));
        let mut pieces = Vec::new();
        for (position, (mut before, condition, then)) in branches.into_iter().enumerate().rev() {
            let choice = Expr::If(Box::new(If {
                condition,
                then,
                otherwise: otherwise.take(),
            }));
            let choice = if before.is_empty() {
                choice
            } else if is_statement {
                before.push(choice);
                Expr::Block(before, None)
            } else {
                Expr::Block(before, Some(Box::new(choice)))
            };
            match position % limit {
                0 if position > 0 => pieces.push(Expr::Maybe(vec![choice])),
                0 => pieces.push(choice),
                _ => otherwise = Some(choice),
            }
        }
        pieces.reverse();
        joined(pieces)
    }
}

fn joined(pieces: Vec<Expr>) -> Expr {
    <[Expr; 1]>::try_from(pieces).map_or_else(Expr::Other, |[only]| only)
}
