//! Expressions, apart from the chains among them.

use std::mem;

use tree_sitter::Node;

use super::statements::{has_effect, local};
use super::{Reader, field, literals, unknown};
use crate::source::tree::{child_of_kind, children, line, named_children};
use crate::source::{Argument, Call, Expr, Lambda, New, Operator};

impl Reader<'_> {
    pub(super) fn expression(&mut self, node: Node<'_>) -> Expr {
        let node = without_parentheses(node);
        match node.kind() {
            "identifier" => Expr::Name(self.text(node).into()),
            "this" => Expr::This(None),
            "super" => Expr::Super,
            "method_invocation" | "field_access" | "binary_expression" => self.chain(node),
            "ternary_expression" => self.conditional(node),
            kind => literals::value(kind, self.text(node))
                // The most that any of these puts around its parts is two levels.
                .or_else(|| self.nested(2, node, |reader| reader.compound(node)))
                .unwrap_or_else(unknown),
        }
    }

    pub(super) fn boxed(&mut self, node: Node<'_>) -> Box<Expr> {
        Box::new(self.expression(node))
    }

    pub(super) fn expressions_in(&mut self, node: Node<'_>) -> Vec<Expr> {
        let nodes = named_children(node).into_iter();
        nodes.map(|it| self.expression(it)).collect()
    }

    /// An expression that keeps the variables of its patterns to itself, such as a field's value.
    pub(super) fn self_contained(&mut self, node: Node<'_>) -> Expr {
        let outer_variables = mem::take(&mut self.pattern_variables);
        let value = self.nested(1, node, |reader| reader.expression(node));
        let value = value.unwrap_or_else(unknown);
        match mem::replace(&mut self.pattern_variables, outer_variables) {
            variables if variables.is_empty() => value,
            variables => Expr::Block(variables, Some(Box::new(value))),
        }
    }

    /// The arguments of a call, a `new` or an enum's constant.
    pub(super) fn arguments(&mut self, node: Node<'_>) -> Vec<Argument> {
        let list = node.child_by_field_name("arguments");
        let values = list.map(|it| self.expressions_in(it)).unwrap_or_default();
        let argument = |value| Argument { name: None, value };
        values.into_iter().map(argument).collect()
    }

    fn compound(&mut self, node: Node<'_>) -> Expr {
        let first = || named_children(node).first().copied().unwrap_or(node);
        match node.kind() {
            "object_creation_expression" => self.creation(node),
            "lambda_expression" => self.lambda(node),
            "method_reference" => self.method_reference(node, first()),
            "assignment_expression" => self.assignment(node),
            "update_expression" => {
                let is_increment = child_of_kind(node, "++").is_some();
                let operator = if is_increment { "+" } else { "-" };
                update(self.expression(first()), operator, Expr::Int(1))
            }
            "unary_expression" => self.unary(node),
            "cast_expression" => self.cast(node),
            "instanceof_expression" => self.instance_of(node),
            "class_literal" => Expr::ClassLiteral(self.type_name(first())),
            "array_initializer" | "element_value_array_initializer" => {
                Expr::Array(self.expressions_in(node))
            }
            "array_creation_expression" => self.array_creation(node),
            "annotation" | "marker_annotation" => Expr::Annotation(Box::new(self.annotation(node))),
            "switch_expression" => Expr::Other(self.switch(node, true)),
            "array_access" | "template_expression" => Expr::Other(self.expressions_in(node)),
            _ => unknown(),
        }
    }

    fn creation(&mut self, node: Node<'_>) -> Expr {
        // As in `outer().new Inner()`.
        let outer = node.child(0).filter(|it| it.kind() != "new");
        let outer = outer.map(|it| self.expression(it));
        let line = line(child_of_kind(node, "new").unwrap_or(node));
        let class = self.type_name(field(node, "type"));
        let arguments = self.arguments(node);
        let body = child_of_kind(node, "class_body");
        let new = Expr::New(Box::new(New {
            body: body.and_then(|body| self.anonymous_class(&class, line, body)),
            class,
            arguments,
            line,
        }));
        match outer.filter(has_effect) {
            Some(outer) => Expr::Block(vec![Expr::Other(vec![outer])], Some(Box::new(new))),
            None => new,
        }
    }

    fn lambda(&mut self, node: Node<'_>) -> Expr {
        let parameters = match field(node, "parameters") {
            only if only.kind() == "identifier" => vec![self.named_variable(only)],
            list => self.parameters(list),
        };
        let body = match field(node, "body") {
            block if block.kind() == "block" => self.block(block),
            value => self.self_contained(value),
        };
        Expr::Lambda(Box::new(Lambda { parameters, body }))
    }

    fn method_reference(&mut self, node: Node<'_>, target: Node<'_>) -> Expr {
        let is_type = target.kind().ends_with("type") || target.kind().ends_with("type_identifier");
        let target = if is_type {
            // The grammar cannot tell `a.b::run` from `a.B::run`, and may take either for a type.
            let path = self.type_name(target).name;
            let mut parts = path.split('.').map(String::from);
            let first = Expr::Name(parts.next().unwrap_or_default());
            let select = |target, name| Expr::Field(Box::new(target), name);
            self.nested(path.matches('.').count(), node, |_| {
                parts.fold(first, select)
            })
        } else {
            Some(self.expression(target))
        };
        let name = children(node).pop().unwrap_or(node);
        Expr::MethodRef(Box::new(Call {
            target,
            name: self.text(name).into(),
            type_arguments: self.types_in(child_of_kind(node, "type_arguments")),
            arguments: Vec::new(),
            line: line(name),
        }))
    }

    fn assignment(&mut self, node: Node<'_>) -> Expr {
        let target = self.expression(field(node, "left"));
        let value = self.expression(field(node, "right"));
        match field(node, "operator").kind().trim_end_matches('=') {
            "" => Expr::Assign(Box::new(target), Box::new(value)),
            operator => update(target, operator, value),
        }
    }

    fn unary(&mut self, node: Node<'_>) -> Expr {
        let operand = self.expression(field(node, "operand"));
        match field(node, "operator").kind() {
            "+" => operand,
            "-" => binary("-", Expr::Int(0), operand),
            "!" => Expr::Not(Box::new(operand)),
            _ => Expr::Other(vec![operand]),
        }
    }

    fn cast(&mut self, node: Node<'_>) -> Expr {
        let (class, value) = (field(node, "type"), field(node, "value"));
        // Java allows a sign only after a cast to a primitive type.
        if class.kind().ends_with("type_identifier") && self.text(value).starts_with(['+', '-']) {
            let parentheses = children(node).into_iter().filter(|it| !it.is_named());
            self.false_casts
                .extend(parentheses.map(|it| it.byte_range()));
            return Expr::Other(vec![self.expression(value)]);
        }
        Expr::Cast(self.type_name(class), self.boxed(value))
    }

    fn array_creation(&mut self, node: Node<'_>) -> Expr {
        if let Some(items) = node.child_by_field_name("value") {
            return Expr::Array(self.expressions_in(items));
        }
        let mut dimensions = named_children(node);
        dimensions.retain(|it| it.kind() == "dimensions_expr");
        let lengths = dimensions
            .into_iter()
            .flat_map(|it| self.expressions_in(it));
        Expr::Other(lengths.collect())
    }

    fn instance_of(&mut self, node: Node<'_>) -> Expr {
        let value = self.expression(field(node, "left"));
        let class = if let Some(pattern) = node.child_by_field_name("pattern") {
            self.declare_pattern(pattern, unknown());
            pattern.named_child(0).unwrap_or(pattern)
        } else {
            let class = field(node, "right");
            if let Some(name) = node.child_by_field_name("name") {
                self.declare_pattern_variable(class, name, copy_of(&value));
            }
            class
        };
        Expr::InstanceOf(Box::new(value), self.type_name(class))
    }

    /// Declares the variables of a pattern that `value` is matched against.
    pub(super) fn declare_pattern(&mut self, pattern: Node<'_>, value: Expr) {
        self.nested(1, pattern, |reader| {
            match (pattern.kind(), &named_children(pattern)[..]) {
                ("type_pattern" | "record_pattern_component", &[class, name]) => {
                    reader.declare_pattern_variable(class, name, value);
                }
                ("pattern", &[only]) => reader.declare_pattern(only, value),
                (_, parts) => {
                    for &part in parts
                        .iter()
                        .filter(|it| it.kind().starts_with("record_pattern"))
                    {
                        reader.declare_pattern(part, unknown());
                    }
                }
            }
        });
    }

    fn declare_pattern_variable(&mut self, class: Node<'_>, name: Node<'_>, value: Expr) {
        let mut variable = self.named_variable(name);
        variable.declared_type = (self.text(class) != "var").then(|| self.type_name(class));
        variable.value = Some(match variable.declared_type.clone() {
            Some(class) => Expr::Cast(class, Box::new(value)),
            None => value,
        });
        self.pattern_variables.push(local(variable));
    }
}

pub fn without_parentheses(mut node: Node<'_>) -> Node<'_> {
    while node.kind() == "parenthesized_expression"
        && let Some(inner) = named_children(node).pop()
    {
        node = inner;
    }
    node
}

/// A second mention of a variable or a field. Anything else is unknown, so that no call stands twice.
pub fn copy_of(expression: &Expr) -> Expr {
    match expression {
        Expr::Name(name) => Expr::Name(name.clone()),
        Expr::This(outer) => Expr::This(outer.clone()),
        Expr::Field(target, name) => Expr::Field(Box::new(copy_of(target)), name.clone()),
        _ => unknown(),
    }
}

/// `target += value`, and the like.
fn update(target: Expr, operator: &str, value: Expr) -> Expr {
    let value = binary(operator, copy_of(&target), value);
    Expr::Assign(Box::new(target), Box::new(value))
}

pub fn binary(operator: &str, left: Expr, right: Expr) -> Expr {
    let operator = match operator {
        "+" => Operator::Add,
        "-" => Operator::Subtract,
        "*" => Operator::Multiply,
        "/" => Operator::Divide,
        "%" => Operator::Remainder,
        "<<" => Operator::ShiftLeft,
        ">>" => Operator::ShiftRight,
        "==" => Operator::Equal,
        "!=" => Operator::NotEqual,
        "<" => Operator::Less,
        "<=" => Operator::LessOrEqual,
        ">" => Operator::Greater,
        ">=" => Operator::GreaterOrEqual,
        "&&" => Operator::And,
        "||" => Operator::Or,
        _ => return Expr::Other(vec![left, right]),
    };
    Expr::Binary(operator, Box::new(left), Box::new(right))
}
