//! Literals, names and operators.

use tree_sitter::Node;

use super::calls::{lambda_of, unnamed};
use super::prepare::{TEXT, TYPES};
use super::signatures::java_name;
use super::{Reader, Receiver};
use super::{child, children, line};
use crate::source::{Call, Expr, Operator, TypeName};

impl Reader<'_> {
    /// An expression whose value is used.
    pub(super) fn expression(&mut self, node: Node) -> Expr {
        self.evaluate(node, true)
    }

    pub(super) fn optional(&mut self, node: Option<Node>) -> Expr {
        node.map_or(Expr::Other(Vec::new()), |node| self.expression(node))
    }

    pub(super) fn evaluate(&mut self, node: Node, is_used: bool) -> Expr {
        let value = self.nested(1, node, |reader| reader.by_kind(node, is_used));
        value.unwrap_or(Expr::Other(Vec::new()))
    }

    fn by_kind(&mut self, node: Node, is_used: bool) -> Expr {
        match node.kind() {
            "simple_identifier" => self.identifier(node),
            "null_literal" => Expr::Null,
            "boolean_literal" => Expr::Bool(self.text(node) == "true"),
            "integer_literal" | "hex_literal" | "bin_literal" | "long_literal" | "real_literal"
            | "unsigned_literal" => number(self.text(node)).unwrap_or(Expr::Other(Vec::new())),
            "this_expression" => self.this(child(node, "type_identifier")),
            "super_expression" => Expr::Super,
            "call_expression" => self.call(node, is_used),
            "navigation_expression" | "directly_assignable_expression" | "indexing_expression" => {
                self.suffixes(node)
            }
            "callable_reference" => {
                let target = child(node, "type_identifier").map(|name| self.identifier(name));
                self.reference(target, node)
            }
            "lambda_literal" => self.lambda(node, ""),
            "anonymous_function" => self.anonymous_function(node),
            "object_literal" => self.object_literal(node, None),
            "collection_literal" => Expr::Array(self.operands(node)),
            "range_expression" => Expr::Other(self.operands(node)),
            "if_expression" => self.if_expression(node, is_used),
            "when_expression" => self.when_expression(node, is_used),
            "try_expression" => self.try_expression(node, is_used),
            "jump_expression" => self.jump(node),
            "parenthesized_expression"
            | "spread_expression"
            | "prefix_expression"
            | "postfix_expression" => self.unary(node, is_used),
            "as_expression" | "check_expression" => self.type_operator(node),
            kind if kind.ends_with("_expression") => self.binary(node),
            _ => self.unread(node),
        }
    }

    fn operands(&mut self, node: Node) -> Vec<Expr> {
        children(node).map(|part| self.expression(part)).collect()
    }

    fn anonymous_function(&mut self, node: Node) -> Expr {
        let function = self.function(node);
        let body = function.body.unwrap_or(Expr::Other(Vec::new()));
        lambda_of(function.parameters, body)
    }

    fn identifier(&mut self, node: Node) -> Expr {
        let word = self.text(node);
        if let Some(index) = word.strip_prefix(TEXT) {
            let index = index.trim_end_matches('`').parse::<usize>().ok();
            let text = index.and_then(|index| self.texts.get(index));
            return text.map_or_else(|| self.unread(node), |text| Expr::Text(text.clone()));
        }
        match (word, self.outer) {
            // The grammar reserves no word, so it can read a declaration as a row of names.
            ("class" | "interface" | "object" | "fun" | "val" | "var" | "else", _) => {
                self.unread(node)
            }
            ("Companion", Some(outer)) => Expr::Name(self.unit.types[outer].name.clone()),
            _ => Expr::Name(self.name(node)),
        }
    }

    /// An extension's `this` is its first parameter.
    pub(super) fn this(&self, label: Option<Node>) -> Expr {
        let label = label.map(|label| self.name(label));
        let mut receivers = self.receivers.iter().rev().enumerate();
        let found = receivers.find(|(_, receiver)| {
            let (Receiver::Type(name) | Receiver::Extension(name) | Receiver::Scope(name)) =
                receiver;
            label.as_ref().is_none_or(|label| label == name)
        });
        match found {
            Some((_, Receiver::Extension(_))) => Expr::Name("this".into()),
            Some((0, Receiver::Scope(_))) => Expr::This(None),
            _ => Expr::This(label),
        }
    }

    pub(super) fn template(&mut self, nodes: &[Node]) -> Expr {
        let limit = self.depth.chain_limit();
        let mut parts = Vec::new();
        for &node in nodes {
            let part = self.link(nodes.len(), node);
            match (parts.last_mut(), part) {
                (Some(Expr::Text(text)), Expr::Text(more)) => *text += &more,
                (Some(_), Expr::Text(more)) if more.is_empty() => {}
                (_, part) => parts.push(part),
            }
        }
        if parts.len() > limit {
            return Expr::Other(parts);
        }
        let add = |left: Expr, right: Expr| Expr::Binary(Operator::Add, left.into(), right.into());
        parts
            .into_iter()
            .reduce(add)
            .unwrap_or(Expr::Text(String::new()))
    }

    /// An operand in a chain of `length`, which puts it that much deeper.
    fn link(&mut self, length: usize, node: Node) -> Expr {
        let levels = length.min(self.depth.chain_limit()) - 1;
        let value = self.nested(levels, node, |reader| reader.expression(node));
        value.unwrap_or(Expr::Other(Vec::new()))
    }

    /// An expression, and the `.name`, `::name` or `[index]` that follow it.
    fn suffixes(&mut self, node: Node) -> Expr {
        let mut parts = children(node);
        let (levels, first) = (parts.len().saturating_sub(2), parts.next());
        let Some(mut value) = self.nested(levels, node, |reader| reader.optional(first)) else {
            return Expr::Other(Vec::new());
        };
        for suffix in parts {
            let name = child(suffix, "simple_identifier").map(|name| self.name(name));
            value = match (suffix.kind(), name) {
                ("navigation_suffix", _) if child(suffix, "::").is_some() => {
                    self.reference(Some(value), suffix)
                }
                ("navigation_suffix", Some(name)) => match (&value, &*name) {
                    (_, "Companion") | (Expr::ClassLiteral(_), "java") => value,
                    _ => Expr::Field(value.into(), name),
                },
                _ if self.text(suffix).starts_with(TYPES) => value,
                _ => Expr::Other([value].into_iter().chain(self.operands(suffix)).collect()),
            };
        }
        value
    }

    /// `target::name` or `target::class`.
    fn reference(&mut self, target: Option<Expr>, node: Node) -> Expr {
        if let Some(name) = child(node, "simple_identifier") {
            return Expr::MethodRef(Box::new(Call {
                target,
                name: self.name(name),
                type_arguments: Vec::new(),
                arguments: Vec::new(),
                line: line(name),
            }));
        }
        // `value::class` is the class that a value has when the program runs.
        let class = target.as_ref().and_then(Expr::dotted_name).filter(|name| {
            let last = name.rsplit('.').next();
            last.is_some_and(|last| last.starts_with(char::is_uppercase))
        });
        match class {
            Some(name) => Expr::ClassLiteral(TypeName::plain(java_name(name))),
            None => Expr::Other(target.into_iter().collect()),
        }
    }

    fn unary(&mut self, node: Node, is_used: bool) -> Expr {
        let Some(operand) = children(node).last() else {
            return self.unread(node);
        };
        let is_postfix = node.kind() == "postfix_expression";
        let operator = node
            .child(is_postfix.into())
            .map_or("", |token| token.kind());
        match operator {
            "!" => Expr::Not(self.expression(operand).into()),
            "-" => {
                let operand = self.expression(operand);
                Expr::Binary(Operator::Subtract, Expr::Int(0).into(), operand.into())
            }
            "++" | "--" => {
                let step = assign(self.expression(operand), &operator[..1], Expr::Int(1));
                // The value of `a++` is the old one.
                match is_postfix && is_used {
                    true => Expr::Other(vec![step]),
                    false => step,
                }
            }
            _ => self.evaluate(operand, is_used),
        }
    }

    pub(super) fn assignment(&mut self, node: Node) -> Expr {
        let Some(sign) = node.child(1).and_then(|sign| sign.kind().strip_suffix('=')) else {
            return self.unread(node);
        };
        let target = self.optional(node.named_child(0));
        assign(target, sign, self.optional(node.named_child(1)))
    }

    fn type_operator(&mut self, node: Node) -> Expr {
        let Some(class) = self.type_in(node) else {
            return Expr::Other(self.operands(node));
        };
        let value = self.optional(node.named_child(0)).into();
        match (node.kind(), child(node, "!")) {
            ("as_expression", _) => Expr::Cast(class, value),
            (_, None) => Expr::InstanceOf(value, class),
            (_, Some(_)) => Expr::Not(Expr::InstanceOf(value, class).into()),
        }
    }

    /// `a + b - c`, read in a loop, because such a chain can be far longer than the depth limit.
    fn binary(&mut self, node: Node) -> Expr {
        let (mut links, mut first) = (Vec::new(), node);
        while first.kind() == node.kind() {
            let (Some(left), Some(sign), Some(right)) =
                (first.child(0), first.child(1), first.child(2))
            else {
                return self.unread(node);
            };
            links.push((sign, right));
            first = left;
        }
        // `a < B > (c)` is a call with a type argument.
        if node.kind() == "comparison_expression" && links.len() > 1 {
            return self.unread(node);
        }
        let (length, limit) = (links.len(), self.depth.chain_limit());
        let mut pieces = Vec::new();
        let mut value = self.link(length, first);
        for (index, (sign, right)) in links.into_iter().rev().enumerate() {
            if index > 0 && index % limit == 0 {
                pieces.push(std::mem::replace(&mut value, Expr::Other(Vec::new())));
            }
            let right = self.link(length, right);
            value = self.operation(value, sign, right);
        }
        if pieces.is_empty() {
            return value;
        }
        pieces.push(value);
        Expr::Other(pieces)
    }

    /// An operator, or an infix call.
    fn operation(&mut self, left: Expr, sign: Node, right: Expr) -> Expr {
        let name = self.name(sign);
        match operator(&name) {
            Some(operator) => Expr::Binary(operator, left.into(), right.into()),
            None if !matches!(self.identifier(sign), Expr::Name(_)) => self.unread(sign),
            None => Expr::Call(Box::new(Call {
                target: Some(left),
                name,
                type_arguments: Vec::new(),
                arguments: vec![unnamed(right)],
                line: line(sign),
            })),
        }
    }
}

fn operator(sign: &str) -> Option<Operator> {
    Some(match sign {
        "+" => Operator::Add,
        "-" => Operator::Subtract,
        "*" => Operator::Multiply,
        "/" => Operator::Divide,
        "%" => Operator::Remainder,
        "shl" => Operator::ShiftLeft,
        "shr" => Operator::ShiftRight,
        "==" | "===" => Operator::Equal,
        "!=" | "!==" => Operator::NotEqual,
        "<" => Operator::Less,
        "<=" => Operator::LessOrEqual,
        ">" => Operator::Greater,
        ">=" => Operator::GreaterOrEqual,
        "&&" => Operator::And,
        "||" => Operator::Or,
        "?:" => Operator::OrIfNull,
        _ => return None,
    })
}

/// `target = value`, or with a `sign` such as `+`, `target += value`.
fn assign(target: Expr, sign: &str, value: Expr) -> Expr {
    let value = match operator(sign) {
        Some(operator) => Expr::Binary(operator, read_again(&target).into(), value.into()),
        None => value,
    };
    Expr::Assign(target.into(), value.into())
}

/// A copy of an assignment's target, without its calls, which run only once.
fn read_again(target: &Expr) -> Expr {
    match target {
        Expr::Name(name) => Expr::Name(name.clone()),
        Expr::This(label) => Expr::This(label.clone()),
        Expr::Field(inner, name) => Expr::Field(read_again(inner).into(), name.clone()),
        _ => Expr::Other(Vec::new()),
    }
}

fn number(literal: &str) -> Option<Expr> {
    let literal = literal.replace('_', "").to_lowercase();
    let digits = literal.trim_end_matches(['l', 'u']);
    let whole = match digits.split_at_checked(2) {
        Some(("0x", digits)) => i64::from_str_radix(digits, 16),
        Some(("0b", digits)) => i64::from_str_radix(digits, 2),
        _ if digits.contains(['.', 'e', 'f']) => {
            return digits.trim_end_matches('f').parse().ok().map(Expr::Float);
        }
        _ => digits.parse(),
    };
    whole.ok().map(Expr::Int)
}
