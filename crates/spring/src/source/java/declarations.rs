//! Types and their members.

use tree_sitter::Node;

use super::signatures::{array_of, is_annotation};
use super::{Reader, field, unknown};
use crate::source::tree::{child_of_kind, line, named_children};
use crate::source::{
    Expr, Line, MethodDecl, Modifiers, New, TypeDecl, TypeKind, TypeName, Variable, Visibility,
};

impl Reader<'_> {
    /// Adds the type to the unit, or returns false if the node is none.
    pub(super) fn type_declaration(&mut self, node: Node<'_>) -> bool {
        let kind = match node.kind() {
            "class_declaration" => TypeKind::Class,
            "interface_declaration" => TypeKind::Interface,
            "annotation_type_declaration" => TypeKind::Annotation,
            "enum_declaration" => TypeKind::Enum,
            "record_declaration" => TypeKind::Record,
            _ => return false,
        };
        self.nested(2, node, |reader| {
            let header = reader.header(node, kind);
            let members = named_children(field(node, "body"));
            let components = node.child_by_field_name("parameters");
            reader.add_type(header, components, &members);
        });
        true
    }

    /// Adds `new Base() { … }` to the unit, and returns its position.
    pub(super) fn anonymous_class(
        &mut self,
        base: &TypeName,
        line: Line,
        body: Node<'_>,
    ) -> Option<usize> {
        let mut header = self.empty_type("", TypeKind::Anonymous, line);
        header.supertypes.push(base.clone());
        self.nested(2, body, |reader| {
            reader.add_type(header, None, &named_children(body))
        })
    }

    /// Since Java 25, a program's fields and methods need no class around them.
    pub(super) fn compact_source_file(&mut self, members: &[Node<'_>]) {
        if let Some(&first) = members.first() {
            let header = self.empty_type("", TypeKind::File, line(first));
            self.add_type(header, None, members);
        }
    }

    fn empty_type(&self, name: &str, kind: TypeKind, line: Line) -> TypeDecl {
        TypeDecl {
            name: name.into(),
            kind,
            line,
            outer: self.owner,
            modifiers: Modifiers::default(),
            annotations: Vec::new(),
            type_parameters: Vec::new(),
            supertypes: Vec::new(),
            fields: Vec::new(),
            methods: Vec::new(),
            constructors: Vec::new(),
            initializers: Vec::new(),
            static_initializers: Vec::new(),
        }
    }

    fn header(&mut self, node: Node<'_>, kind: TypeKind) -> TypeDecl {
        let (mut modifiers, annotations) = self.modifiers(node);
        modifiers.is_abstract |= matches!(kind, TypeKind::Interface | TypeKind::Annotation);
        modifiers.is_final |= matches!(kind, TypeKind::Enum | TypeKind::Record);
        modifiers.is_static |= self.owner.is_some() && kind != TypeKind::Class;
        let mut supertypes = self.types_in(node.child_by_field_name("superclass"));
        for clause in named_children(node) {
            if matches!(clause.kind(), "super_interfaces" | "extends_interfaces") {
                supertypes.extend(self.types_in(child_of_kind(clause, "type_list")));
            }
        }
        let name = field(node, "name");
        TypeDecl {
            modifiers,
            annotations,
            type_parameters: self.type_parameters(node),
            supertypes,
            ..self.empty_type(self.text(name), kind, line(name))
        }
    }

    fn add_type(
        &mut self,
        mut decl: TypeDecl,
        components: Option<Node<'_>>,
        members: &[Node<'_>],
    ) -> usize {
        // Its place is taken first, so that the types inside it can refer to it.
        let position = self.unit.types.len();
        self.unit
            .types
            .push(self.empty_type("", decl.kind, decl.line));
        let outer = self.owner.replace(position);
        for &member in members {
            self.member(member, &mut decl, components);
        }
        if let Some(components) = components {
            self.record_components(components, &mut decl);
        }
        self.owner = outer;
        self.unit.types[position] = decl;
        position
    }

    fn member(&mut self, node: Node<'_>, decl: &mut TypeDecl, components: Option<Node<'_>>) {
        let in_interface = matches!(decl.kind, TypeKind::Interface | TypeKind::Annotation);
        match node.kind() {
            "field_declaration" | "constant_declaration" | "local_variable_declaration" => {
                for mut variable in self.variables(node) {
                    if in_interface {
                        make_constant(&mut variable);
                    }
                    decl.fields.push(variable);
                }
            }
            "method_declaration" | "annotation_type_element_declaration" => {
                let mut method = self.method(node, node.child_by_field_name("parameters"));
                if in_interface && method.modifiers.visibility != Visibility::Private {
                    method.modifiers.visibility = Visibility::Public;
                    method.modifiers.is_abstract = node.child_by_field_name("body").is_none();
                }
                decl.methods.push(method);
            }
            "constructor_declaration" => {
                let mut constructor = self.method(node, node.child_by_field_name("parameters"));
                if decl.kind == TypeKind::Enum {
                    constructor.modifiers.visibility = Visibility::Private;
                }
                decl.constructors.push(constructor);
            }
            "compact_constructor_declaration" => {
                self.reread_bytes += components.map_or(0, |it| it.byte_range().len());
                let components = components.filter(|_| !self.has_reread_too_much());
                let mut constructor = self.method(node, components);
                if let Some(Expr::Block(statements, _)) = &mut constructor.body {
                    statements.extend(constructor.parameters.iter().map(assign_field));
                }
                decl.constructors.push(constructor);
            }
            "block" => decl.initializers.push(self.block(node)),
            "static_initializer" => {
                let block = child_of_kind(node, "block");
                decl.static_initializers
                    .extend(block.map(|it| self.block(it)));
            }
            "enum_constant" => {
                let constant = self.enum_constant(node, &decl.name);
                decl.modifiers.is_final &= node.child_by_field_name("body").is_none();
                decl.fields.push(constant);
            }
            "enum_body_declarations" => {
                for member in named_children(node) {
                    self.member(member, decl, None);
                }
            }
            _ => {
                let position = self.unit.types.len();
                self.type_declaration(node);
                if in_interface && let Some(nested) = self.unit.types.get_mut(position) {
                    nested.modifiers.visibility = Visibility::Public;
                    nested.modifiers.is_static = true;
                }
            }
        }
    }

    fn method(&mut self, node: Node<'_>, parameters: Option<Node<'_>>) -> MethodDecl {
        let (modifiers, mut annotations) = self.modifiers(node);
        let type_parameters = self.type_parameters(node);
        if !type_parameters.is_empty() {
            // As in `public <T> @Async void send(T message)`.
            let later = named_children(node)
                .into_iter()
                .filter(|it| is_annotation(*it));
            annotations.extend(later.map(|it| self.annotation(it)));
        }
        let returns = node.child_by_field_name("type").map(|returns| {
            let element = self.type_name(returns);
            self.with_dimensions(element, node)
        });
        let body = match node.child_by_field_name("body") {
            Some(body) if body.has_error() => Some(unknown()),
            Some(body) => Some(self.block(body)),
            None => node.child_by_field_name("value").map(|default| {
                let value = Box::new(self.expression(default));
                Expr::Block(vec![Expr::Return(Some(value))], None)
            }),
        };
        let name = field(node, "name");
        MethodDecl {
            name: self.text(name).into(),
            line: line(name),
            modifiers,
            annotations,
            type_parameters,
            parameters: parameters.map(|it| self.parameters(it)).unwrap_or_default(),
            is_variadic: parameters.is_some_and(is_variadic),
            returns,
            body,
        }
    }

    fn enum_constant(&mut self, node: Node<'_>, enum_name: &str) -> Variable {
        self.reread_bytes += enum_name.len();
        let class = TypeName::plain(if self.has_reread_too_much() {
            ""
        } else {
            enum_name
        });
        let mut constant = self.named_variable(field(node, "name"));
        make_constant(&mut constant);
        constant.annotations = self.modifiers(node).1;
        constant.declared_type = Some(class.clone());
        let body = node.child_by_field_name("body");
        constant.value = Some(Expr::New(Box::new(New {
            arguments: self.arguments(node),
            body: body.and_then(|body| self.anonymous_class(&class, constant.line, body)),
            class,
            line: constant.line,
        })));
        constant
    }

    /// Adds a record's fields, and its canonical constructor if that is not written.
    fn record_components(&mut self, components: Node<'_>, record: &mut TypeDecl) {
        self.reread_bytes += components.byte_range().len();
        let mut fields = self.parameters(components);
        let is_canonical = |constructor: &MethodDecl| {
            let names = constructor
                .parameters
                .iter()
                .map(|it| (&it.name, simple_type(it)));
            names.eq(fields.iter().map(|it| (&it.name, simple_type(it))))
        };
        if !record.constructors.iter().any(is_canonical) {
            let constructor = MethodDecl {
                name: record.name.clone(),
                line: record.line,
                modifiers: Modifiers {
                    visibility: record.modifiers.visibility,
                    ..Modifiers::default()
                },
                annotations: Vec::new(),
                type_parameters: Vec::new(),
                parameters: self.parameters(components),
                is_variadic: is_variadic(components),
                returns: None,
                body: Some(Expr::Block(fields.iter().map(assign_field).collect(), None)),
            };
            record.constructors.insert(0, constructor);
        }
        for field in &mut fields {
            field.modifiers.visibility = Visibility::Private;
            field.modifiers.is_final = true;
        }
        if is_variadic(components)
            && let Some(last) = fields.last_mut()
        {
            last.declared_type = last.declared_type.take().map(array_of);
        }
        record.fields.splice(0..0, fields);
    }
}

fn simple_type(variable: &Variable) -> Option<&str> {
    variable.declared_type.as_ref()?.name.rsplit('.').next()
}

fn is_variadic(parameters: Node<'_>) -> bool {
    child_of_kind(parameters, "spread_parameter").is_some()
}

fn make_constant(variable: &mut Variable) {
    variable.modifiers.visibility = Visibility::Public;
    variable.modifiers.is_static = true;
    variable.modifiers.is_final = true;
}

/// `this.name = name`.
fn assign_field(component: &Variable) -> Expr {
    let target = Expr::Field(Box::new(Expr::This(None)), component.name.clone());
    Expr::Assign(
        Box::new(target),
        Box::new(Expr::Name(component.name.clone())),
    )
}
