//! Calls, constructions, lambdas and the scope functions.

use tree_sitter::Node;

use super::prepare::{GROUP, TEMPLATE, TYPES};
use super::{Jump, Reader, Receiver, after, unannotated};
use super::{child, children, line};
use crate::source::tree::text;
use crate::source::{Argument, Call, Expr, If, Lambda, New, Operator, Scope, TypeName, Variable};

/// The lambda after a call's parentheses.
pub fn trailing_lambda(call: Node) -> Option<Node> {
    let lambda = child(child(call, "call_suffix")?, "annotated_lambda")?;
    child(lambda, "lambda_literal")
}

pub fn lambda_of(parameters: Vec<Variable>, body: Expr) -> Expr {
    Expr::Lambda(Box::new(Lambda { parameters, body }))
}

pub fn unnamed(value: Expr) -> Argument {
    Argument { name: None, value }
}

/// The parts of `target?.name<T>(arguments) { lambda }`.
struct Site<'t> {
    target: Option<Node<'t>>,
    is_null_safe: bool,
    /// Any expression, where a function value is called.
    callee: Node<'t>,
    /// It holds the type arguments.
    types: Node<'t>,
    /// It holds the arguments.
    suffix: Node<'t>,
    lambda: Option<Node<'t>>,
}

impl<'t> Site<'t> {
    fn of(node: Node<'t>, code: &str) -> Option<Self> {
        let (callee, suffix) = (node.named_child(0)?, child(node, "call_suffix")?);
        let lambda = trailing_lambda(node);
        // The grammar may read `f(a) { … }` as a call of what `f(a)` returns.
        if callee.kind() == "call_expression"
            && suffix.named_child_count() == 1
            && lambda.is_some()
            && trailing_lambda(callee).is_none()
        {
            return Some(Self {
                lambda,
                ..Self::of(callee, code)?
            });
        }
        let index = child(callee, "indexing_suffix");
        let (callee, types) = match index.filter(|index| text(*index, code).starts_with(TYPES)) {
            Some(index) => (
                callee.named_child(0)?,
                index.named_child(0)?.named_child(1)?,
            ),
            None => (callee, suffix),
        };
        let member = child(callee, "navigation_suffix").filter(|part| child(*part, "::").is_none());
        let name = member.and_then(|member| child(member, "simple_identifier"));
        Some(Self {
            target: name.and(callee.named_child(0)),
            is_null_safe: member.is_some_and(|member| child(member, "?.").is_some()),
            callee: name.unwrap_or(callee),
            types,
            suffix,
            lambda,
        })
    }

    fn values(&self) -> impl Iterator<Item = Node<'t>> + use<'t> {
        let list = child(self.suffix, "value_arguments").into_iter();
        list.flat_map(children)
            .filter_map(|argument| children(argument).last())
    }
}

impl Reader<'_> {
    pub(super) fn call(&mut self, node: Node, is_used: bool) -> Expr {
        match Site::of(node, self.code) {
            Some(site) => self.call_at(&site, is_used),
            None => self.unread(node),
        }
    }

    pub(super) fn call_without_lambda(&mut self, node: Node) -> Expr {
        match Site::of(node, self.code) {
            Some(site) if child(site.suffix, "value_arguments").is_some() => {
                let lambda = None;
                self.call_at(&Site { lambda, ..site }, true)
            }
            _ => self.optional(node.named_child(0)),
        }
    }

    fn call_at(&mut self, site: &Site, is_used: bool) -> Expr {
        if site.callee.kind() == "object_literal" && child(site.callee, "class_body").is_none() {
            return self.object_literal(site.callee, site.lambda);
        }
        if self.text(site.callee) == TEMPLATE {
            return self.template(&site.values().collect::<Vec<_>>());
        }
        if let (GROUP, Some(value)) = (self.text(site.callee), site.values().next()) {
            return match site.lambda {
                Some(lambda) => self.unread(lambda),
                None => self.evaluate(value, is_used),
            };
        }
        // The grammar has applied the arguments to a whole operation, and not to its last operand.
        let kind = site.callee.kind().trim_end_matches("_expression");
        let is_operand = matches!(
            kind,
            "parenthesized" | "call" | "indexing" | "navigation" | "postfix" | "this"
        );
        if site.callee.kind().ends_with("_expression") && !is_operand {
            return self.unread(site.suffix);
        }
        let is_named = site.callee.kind() == "simple_identifier";
        let name = match is_named {
            true => self.name(site.callee),
            false => "invoke".into(),
        };
        if let Some(scope) = self.scope(site, &name, is_used) {
            return scope;
        }
        let target = if is_named {
            site.target
        } else {
            Some(site.callee)
        };
        let target = target.map(|target| self.expression(target));
        let type_arguments = self.type_arguments(site.types);
        let mut arguments = self.labelled_arguments(site.suffix, &name);
        arguments.extend(
            site.lambda
                .map(|lambda| unnamed(self.lambda(lambda, &name))),
        );
        let line = line(if is_named { site.callee } else { site.suffix });

        let is_array = matches!(
            &*name,
            "arrayOf" | "intArrayOf" | "longArrayOf" | "emptyArray"
        );
        if is_array && target.is_none() {
            return Expr::Array(arguments.into_iter().map(|item| item.value).collect());
        }
        if !name.starts_with(char::is_uppercase) {
            return Expr::Call(Box::new(Call {
                target,
                name,
                type_arguments,
                arguments,
                line,
            }));
        }
        let prefix = target.as_ref().and_then(Expr::dotted_name);
        let new = Expr::New(Box::new(New {
            class: TypeName {
                name: match &prefix {
                    Some(prefix) => format!("{prefix}.{name}"),
                    None => name,
                },
                arguments: type_arguments,
            },
            arguments,
            body: None,
            line,
        }));
        match (target, prefix) {
            (Some(outer), None) => Expr::Other(vec![outer, new]),
            _ => new,
        }
    }

    /// The arguments in parentheses among the children of `node`.
    pub(super) fn arguments(&mut self, node: Node) -> Vec<Argument> {
        self.labelled_arguments(node, "")
    }

    fn labelled_arguments(&mut self, node: Node, callee: &str) -> Vec<Argument> {
        let list = child(node, "value_arguments").into_iter();
        let arguments = list.flat_map(children).map(|argument| {
            let name = after(argument, "=").and(child(argument, "simple_identifier"));
            Argument {
                name: name.map(|name| self.name(name)),
                value: match children(argument).last() {
                    Some(value) if value.kind() == "lambda_literal" => self.lambda(value, callee),
                    value => self.optional(value),
                },
            }
        });
        arguments.collect()
    }

    pub(super) fn lambda(&mut self, node: Node, callee: &str) -> Expr {
        let (parameters, mut statements) = self.lambda_parameters(node);
        let label = self.label_of(node, callee);
        let read = |reader: &mut Self| reader.statements(node, true);
        let ((rest, value), _) = self.with_jump(Jump::Lambda, &label, read);
        statements.extend(rest);
        lambda_of(parameters, Expr::Block(statements, value))
    }

    /// The parameters, and the locals that they are destructured into.
    fn lambda_parameters(&mut self, lambda: Node) -> (Vec<Variable>, Vec<Expr>) {
        let (mut parameters, mut locals) = (Vec::new(), Vec::new());
        let list = child(lambda, "lambda_parameters").into_iter();
        for node in list.flat_map(children) {
            if node.kind() == "variable_declaration" {
                parameters.push(self.variable(node, node));
            } else if node.kind() == "multi_variable_declaration" {
                parameters.push(unannotated("_", line(node), None));
                self.destructure(node, &mut locals);
            }
        }
        if child(lambda, "->").is_none() {
            parameters.push(unannotated("it", line(lambda), None));
        }
        (parameters, locals)
    }

    /// `None` if the call is not one of a scope function or of `synchronized`.
    fn scope(&mut self, site: &Site, function: &str, is_used: bool) -> Option<Expr> {
        let lambda = site.lambda?;
        let mut values = site.values();
        let subject = match (function, site.target, values.next(), values.next()) {
            ("run", None, None, None) => return Some(self.inline_block(lambda, function, is_used)),
            ("synchronized", None, Some(lock), None) => {
                let mut statements = vec![Expr::Other(vec![self.expression(lock)])];
                let mut body = Some(self.inline_block(lambda, function, is_used));
                statements.extend(body.take_if(|_| !is_used));
                return Some(Expr::Block(statements, body.map(Box::new)));
            }
            ("apply" | "also" | "let", None, None, None) => self.this(None),
            ("apply" | "also" | "let" | "run", Some(subject), None, None)
            | ("with", None, Some(subject), None) => self.expression(subject),
            _ => return None,
        };
        let yields_subject = matches!(function, "apply" | "also");
        let (parameters, locals) = self.lambda_parameters(lambda);
        let name = parameters.into_iter().next().map(|first| first.name);
        let name = name.filter(|_| matches!(function, "also" | "let"));
        let receiver = name
            .is_none()
            .then(|| Receiver::Scope(self.label_of(lambda, function)));
        let is_used = is_used && !yields_subject;
        let mut body = self.with_receiver(receiver, |reader| {
            reader.inline_block(lambda, function, is_used)
        });
        if !locals.is_empty() {
            body = Expr::Block(locals, Some(body.into()));
        }
        // After `?.` the body does not run on a null.
        if site.is_null_safe {
            let subject = name.clone().map_or(Expr::This(None), Expr::Name);
            body = Expr::If(Box::new(If {
                condition: Expr::Binary(Operator::NotEqual, subject.into(), Expr::Null.into()),
                then: body,
                otherwise: is_used.then_some(Expr::Null),
            }));
        }
        Some(Expr::Scope(Box::new(Scope {
            subject,
            name,
            body,
            yields_subject,
        })))
    }

    /// The value of a property after `by`. Only that of `lazy` is known.
    pub(super) fn delegate(&mut self, node: Node) -> Expr {
        let value = node.named_child(0);
        let site = value.and_then(|value| Site::of(value, self.code));
        let lazy = site.filter(|site| site.target.is_none() && self.text(site.callee) == "lazy");
        let Some((lambda, site)) = lazy.and_then(|site| Some((site.lambda?, site))) else {
            return Expr::Other(vec![self.optional(value)]);
        };
        let options: Vec<_> = site.values().map(|value| self.expression(value)).collect();
        match self.inline_block(lambda, "lazy", true) {
            value if !options.is_empty() => {
                Expr::Block(vec![Expr::Other(options)], Some(value.into()))
            }
            Expr::Block(statements, Some(value)) if statements.is_empty() => *value,
            value => value,
        }
    }
}
