//! Functions and variables, with their modifiers, annotations and types.

use tree_sitter::Node;

use super::{Jump, Reader, Receiver, after};
use super::{child, children, line};
use crate::source::{
    Annotation, Argument, Expr, Line, MethodDecl, Modifiers, TypeName, Variable, Visibility,
};

fn modifier_nodes(node: Node) -> impl Iterator<Item = Node> {
    let list = match node.kind() {
        "modifiers" | "parameter_modifiers" => Some(node),
        _ => child(node, "modifiers"),
    };
    list.into_iter().flat_map(children)
}

pub fn has_modifier(node: Node, word: &str) -> bool {
    modifier_nodes(node).any(|modifier| child(modifier, word).is_some())
}

impl Reader<'_> {
    /// A variable's are final for `val`, and anything else's unless it can be overridden.
    pub(super) fn modifiers(&self, node: Node) -> Modifiers {
        let mut modifiers = Modifiers {
            visibility: Visibility::Public,
            ..Modifiers::default()
        };
        let mut is_open = false;
        for modifier in modifier_nodes(node) {
            match self.text(modifier) {
                "private" => modifiers.visibility = Visibility::Private,
                "protected" => modifiers.visibility = Visibility::Protected,
                "abstract" | "sealed" => modifiers.is_abstract = true,
                "open" | "override" => is_open = true,
                "final" => modifiers.is_explicitly_final = true,
                "suspend" => modifiers.is_suspending = true,
                _ => {}
            }
        }
        modifiers.is_final = match child(node, "binding_pattern_kind") {
            Some(keyword) => self.text(keyword) == "val",
            None => modifiers.is_explicitly_final || !(is_open || modifiers.is_abstract),
        };
        modifiers
    }

    pub(super) fn annotations(&mut self, node: Node) -> Vec<Annotation> {
        let types = self.unit.types.len();
        // `@[A B]` holds several.
        let annotations = modifier_nodes(node)
            .filter(|modifier| modifier.kind() == "annotation")
            .flat_map(children)
            .filter_map(|part| {
                let class = match part.kind() {
                    "user_type" => self.type_name(part),
                    _ => self.type_in(part)?,
                };
                Some(annotation_of(class.name, line(part), self.arguments(part)))
            })
            .collect();
        // No annotation can declare a type. Some are read twice, so nesting them would double the work.
        if self.unit.types.len() > types {
            self.distrust(node);
        }
        annotations
    }

    /// The variable that `node` names, with no value. `modified` has its modifiers and annotations.
    pub(super) fn variable(&mut self, node: Node, modified: Node) -> Variable {
        let name = child(node, "simple_identifier").unwrap_or(node);
        Variable {
            name: self.name(name),
            line: line(name),
            modifiers: self.modifiers(modified),
            annotations: self.annotations(modified),
            declared_type: self.type_in(node),
            value: None,
        }
    }

    /// What follows a variable's `=` or `by`.
    pub(super) fn initializer(&mut self, node: Node) -> Option<Expr> {
        if let Some(delegate) = child(node, "property_delegate") {
            return Some(self.delegate(delegate));
        }
        after(node, "=").map(|value| self.expression(value))
    }

    /// A function's parameters, and whether the last is a `vararg`.
    pub(super) fn parameters(&mut self, function: Node) -> (Vec<Variable>, bool) {
        let (mut parameters, mut is_variadic) = (Vec::<Variable>::new(), false);
        let mut modifiers = None;
        let list = child(function, "function_value_parameters");
        for node in list.into_iter().flat_map(children) {
            match (node.kind(), parameters.last_mut()) {
                ("parameter_modifiers", _) => modifiers = Some(node),
                ("parameter", _) => {
                    let modified = modifiers.take().unwrap_or(node);
                    is_variadic = has_modifier(modified, "vararg");
                    parameters.push(Variable {
                        modifiers: Modifiers::default(),
                        ..self.variable(node, modified)
                    });
                }
                (_, Some(last)) => last.value = Some(self.expression(node)),
                (_, None) => {}
            }
        }
        (parameters, is_variadic)
    }

    /// A named or an anonymous function.
    pub(super) fn function(&mut self, node: Node) -> MethodDecl {
        let at = child(node, "simple_identifier");
        let name = at.map_or_else(String::new, |at| self.name(at));
        let line = line(at.unwrap_or(node));
        let extended = child(node, "receiver_type");
        let receiver = extended.map(|_| Receiver::Extension(name.clone()));
        let ((mut parameters, is_variadic), body) = self.with_receiver(receiver, |reader| {
            (reader.parameters(node), reader.function_body(node, &name))
        });
        if let Some(extended) = extended {
            let mut this = super::unannotated("this", line, None);
            this.declared_type = self.type_in(extended);
            parameters.insert(0, this);
        }
        let is_inferred = matches!(body, Some(Expr::Return(_)));
        let unit = || (!is_inferred).then(|| TypeName::plain("void"));
        MethodDecl {
            name,
            line,
            modifiers: self.modifiers(node),
            annotations: self.annotations(node),
            type_parameters: self.type_parameters(node),
            parameters,
            is_variadic,
            returns: self.type_in(node).or_else(unit),
            body,
        }
    }

    pub(super) fn function_body(&mut self, function: Node, label: &str) -> Option<Expr> {
        let body = child(function, "function_body")?;
        let read = |reader: &mut Self| match after(body, "=") {
            Some(value) => Expr::Return(Some(reader.expression(value).into())),
            None => reader.block(body, false),
        };
        Some(self.with_jump(Jump::Function, label, read).0)
    }

    pub(super) fn type_parameters(&self, node: Node) -> Vec<String> {
        let list = child(node, "type_parameters").into_iter();
        list.flat_map(children)
            .filter_map(|parameter| child(parameter, "type_identifier"))
            .map(|name| self.name(name))
            .collect()
    }

    /// The first type among the children of `node`.
    pub(super) fn type_in(&mut self, node: Node) -> Option<TypeName> {
        let is_type =
            |part: &Node| part.kind().ends_with("_type") && part.kind() != "receiver_type";
        children(node)
            .find(is_type)
            .map(|part| self.type_name(part))
    }

    pub(super) fn type_arguments(&mut self, node: Node) -> Vec<TypeName> {
        let list = children(node).rfind(|part| part.kind() == "type_arguments");
        let bound = |argument| self.type_in(argument).unwrap_or_else(object);
        list.into_iter().flat_map(children).map(bound).collect()
    }

    pub(super) fn type_name(&mut self, node: Node) -> TypeName {
        let name = self.nested(1, node, |reader| match node.kind() {
            "user_type" => {
                let parts = children(node).filter(|part| part.kind() == "type_identifier");
                Some(TypeName {
                    name: java_name(reader.dotted(parts)),
                    arguments: reader.type_arguments(node),
                })
            }
            "function_type" => Some(TypeName::plain("kotlin.Function")),
            _ => reader.type_in(node),
        });
        name.flatten().unwrap_or_else(object)
    }
}

fn object() -> TypeName {
    TypeName::plain("Object")
}

pub fn java_name(name: String) -> String {
    match name.strip_prefix("kotlin.").unwrap_or(&name) {
        "Unit" => "void".into(),
        "Any" => "Object".into(),
        primitive @ ("Int" | "Long" | "Double" | "Boolean") => primitive.to_lowercase(),
        _ => name,
    }
}

fn annotation_of(name: String, line: Line, given: Vec<Argument>) -> Annotation {
    let (mut unnamed, mut arguments) = (Vec::new(), Vec::new());
    for argument in given {
        let value = annotation_value(argument.value);
        match argument.name {
            Some(name) => arguments.push((name, value)),
            None => unnamed.push(value),
        }
    }
    let value = match unnamed.len() {
        0 | 1 => unnamed.pop(),
        _ => Some(Expr::Array(unnamed)),
    };
    arguments.splice(..0, value.map(|value| ("value".into(), value)));
    Annotation {
        name,
        line,
        arguments,
    }
}

/// An annotation inside another is written as a constructor's call.
fn annotation_value(value: Expr) -> Expr {
    match value {
        Expr::New(new) => {
            Expr::Annotation(annotation_of(new.class.name, new.line, new.arguments).into())
        }
        Expr::Array(items) => Expr::Array(items.into_iter().map(annotation_value).collect()),
        value => value,
    }
}
