//! The parts that declarations share: names, types, modifiers, annotations and variables.

use tree_sitter::Node;

use super::{Reader, field};
use crate::source::tree::{child_of_kind, children, line, named_children};
use crate::source::{Annotation, Modifiers, TypeName, Variable, Visibility};

impl Reader<'_> {
    /// `a.b.C`, without the spaces, comments, annotations and type arguments that may stand in it.
    pub(super) fn dotted_name(&self, mut node: Node<'_>) -> String {
        let mut parts = Vec::new();
        while node.child_count() > 1 {
            let children = named_children(node);
            let (Some(&first), Some(&last)) = (children.first(), children.last()) else {
                break;
            };
            if node.kind() != "generic_type" {
                parts.push(self.text(last));
            }
            node = first;
        }
        parts.push(self.text(node));
        parts.reverse();
        parts.join(".")
    }

    pub(super) fn type_name(&mut self, node: Node<'_>) -> TypeName {
        let name = self.nested(1, node, |reader| match node.kind() {
            "array_type" => {
                let element = reader.type_name(field(node, "element"));
                Some(reader.with_dimensions(element, node))
            }
            "annotated_type" | "wildcard" => {
                let bound = named_children(node).pop().filter(|it| !is_annotation(*it));
                bound.map(|bound| reader.type_name(bound))
            }
            "generic_type" => Some(TypeName {
                name: reader.dotted_name(node),
                arguments: reader.types_in(child_of_kind(node, "type_arguments")),
            }),
            _ => Some(TypeName::plain(reader.dotted_name(node))),
        });
        name.flatten().unwrap_or_else(|| TypeName::plain("Object"))
    }

    pub(super) fn types_in(&mut self, list: Option<Node<'_>>) -> Vec<TypeName> {
        let types = list.into_iter().flat_map(named_children);
        types.map(|it| self.type_name(it)).collect()
    }

    /// Adds the `[]` that `node` has, which Java also allows after a variable's name.
    pub(super) fn with_dimensions(&mut self, element: TypeName, node: Node<'_>) -> TypeName {
        let brackets = node.child_by_field_name("dimensions").into_iter();
        let count = brackets
            .flat_map(children)
            .filter(|it| it.kind() == "[")
            .count();
        self.nested(count, node, |_| {
            (0..count).fold(element, |inner, _| array_of(inner))
        })
        .unwrap_or_else(|| TypeName::plain("Array"))
    }

    pub(super) fn type_parameters(&self, declaration: Node<'_>) -> Vec<String> {
        let list = declaration.child_by_field_name("type_parameters");
        let parameters = list.into_iter().flat_map(named_children);
        let names = parameters.filter_map(|it| child_of_kind(it, "type_identifier"));
        names.map(|name| self.text(name).into()).collect()
    }

    /// What is written before a declaration. The caller adds what its place implies.
    pub(super) fn modifiers(&mut self, declaration: Node<'_>) -> (Modifiers, Vec<Annotation>) {
        let mut modifiers = Modifiers::default();
        let mut annotations = Vec::new();
        let list = declaration.child(0).filter(|it| it.kind() == "modifiers");
        for node in list.into_iter().flat_map(children) {
            match node.kind() {
                "public" => modifiers.visibility = Visibility::Public,
                "protected" => modifiers.visibility = Visibility::Protected,
                "private" => modifiers.visibility = Visibility::Private,
                "static" => modifiers.is_static = true,
                "abstract" => modifiers.is_abstract = true,
                "final" => (modifiers.is_final, modifiers.is_explicitly_final) = (true, true),
                _ if is_annotation(node) => annotations.push(self.annotation(node)),
                _ => {}
            }
        }
        (modifiers, annotations)
    }

    pub(super) fn annotation(&mut self, node: Node<'_>) -> Annotation {
        let list = node.child_by_field_name("arguments");
        let arguments = list.into_iter().flat_map(named_children).map(|argument| {
            let (key, value) = match argument.kind() {
                "element_value_pair" => {
                    (self.text(field(argument, "key")), field(argument, "value"))
                }
                _ => ("value", argument),
            };
            (key.into(), self.expression(value))
        });
        Annotation {
            arguments: arguments.collect(),
            name: self.dotted_name(field(node, "name")),
            line: line(node),
        }
    }

    /// A variable with no more than its name.
    pub(super) fn named_variable(&self, name: Node<'_>) -> Variable {
        Variable {
            name: self.text(name).into(),
            line: line(name),
            modifiers: Modifiers::default(),
            annotations: Vec::new(),
            declared_type: None,
            value: None,
        }
    }

    /// A variable without its value. `declarator` has its name, and `declaration` its modifiers.
    pub(super) fn variable(
        &mut self,
        declaration: Node<'_>,
        type_node: Node<'_>,
        declarator: Node<'_>,
    ) -> Variable {
        let (modifiers, annotations) = self.modifiers(declaration);
        let declared_type = (self.text(type_node) != "var").then(|| {
            let element = self.type_name(type_node);
            self.with_dimensions(element, declarator)
        });
        Variable {
            modifiers,
            annotations,
            declared_type,
            ..self.named_variable(field(declarator, "name"))
        }
    }

    /// The variables of `int a = 1, b;`.
    pub(super) fn variables(&mut self, declaration: Node<'_>) -> Vec<Variable> {
        let type_node = field(declaration, "type");
        let mut variables = Vec::new();
        for declarator in named_children(declaration) {
            if declarator.kind() == "variable_declarator" && !self.has_reread_too_much() {
                self.reread_bytes += type_node.end_byte() - declaration.start_byte();
                let mut variable = self.variable(declaration, type_node, declarator);
                let value = declarator.child_by_field_name("value");
                variable.value = value.map(|value| self.self_contained(value));
                variables.push(variable);
            }
        }
        variables
    }

    pub(super) fn parameters(&mut self, list: Node<'_>) -> Vec<Variable> {
        let parameters = named_children(list).into_iter();
        parameters.filter_map(|it| self.parameter(it)).collect()
    }

    fn parameter(&mut self, node: Node<'_>) -> Option<Variable> {
        match node.kind() {
            "identifier" => Some(self.named_variable(node)),
            "formal_parameter" => Some(self.variable(node, field(node, "type"), node)),
            "spread_parameter" => {
                let parts = named_children(node);
                let element = parts.iter().find(|it| it.kind() != "modifiers")?;
                Some(self.variable(node, *element, *parts.last()?))
            }
            _ => None,
        }
    }
}

pub fn is_annotation(node: Node<'_>) -> bool {
    matches!(node.kind(), "annotation" | "marker_annotation")
}

pub fn array_of(element: TypeName) -> TypeName {
    TypeName {
        name: "Array".into(),
        arguments: vec![element],
    }
}
