//! Classes, objects and interfaces, and the members that they hold.

use tree_sitter::Node;

use super::signatures::has_modifier;
use super::{Jump, Reader, Receiver};
use super::{child, children, line};
use crate::source::{
    Argument, Call, Expr, Line, MethodDecl, Modifiers, New, Timing, TypeDecl, TypeKind, TypeName,
    Variable, Visibility,
};

/// The type that members are added to.
#[derive(Clone, Copy)]
pub struct Owner {
    pub index: usize,
    pub is_static: bool,
}

const CONSTANT: Modifiers = Modifiers {
    visibility: Visibility::Public,
    is_static: true,
    is_final: true,
    is_explicitly_final: false,
    is_abstract: false,
    is_suspending: false,
    timing: Timing::Construction,
    has_setter: false,
};

impl Reader<'_> {
    pub(super) fn add_type(&mut self, name: String, kind: TypeKind, line: Line) -> Owner {
        self.unit.types.push(TypeDecl {
            name,
            kind,
            line,
            outer: self.outer,
            modifiers: Modifiers {
                is_static: false,
                ..CONSTANT
            },
            annotations: Vec::new(),
            type_parameters: Vec::new(),
            supertypes: Vec::new(),
            fields: Vec::new(),
            methods: Vec::new(),
            constructors: Vec::new(),
            initializers: Vec::new(),
            static_initializers: Vec::new(),
        });
        Owner {
            index: self.unit.types.len() - 1,
            is_static: matches!(kind, TypeKind::Object | TypeKind::File),
        }
    }

    fn of(&mut self, owner: Owner) -> &mut TypeDecl {
        &mut self.unit.types[owner.index]
    }

    /// A class, an interface or a named object.
    pub(super) fn named_type(&mut self, node: Node) {
        let Some(name) = child(node, "type_identifier") else {
            return self.distrust(node);
        };
        let kind = match node.kind() {
            "object_declaration" => TypeKind::Object,
            _ if child(node, "interface").is_some() => TypeKind::Interface,
            _ if child(node, "enum").is_some() => TypeKind::Enum,
            _ if has_modifier(node, "annotation") => TypeKind::Annotation,
            _ => TypeKind::Class,
        };
        let mut modifiers = self.modifiers(node);
        // A local class sees the `this` around it, as an inner one does.
        modifiers.is_static =
            self.outer.is_some() && self.jumps.is_empty() && !has_modifier(node, "inner");
        modifiers.is_abstract |= matches!(kind, TypeKind::Interface | TypeKind::Annotation);
        modifiers.is_final &= !modifiers.is_abstract;

        let owner = self.add_type(self.name(name), kind, line(name));
        self.of(owner).modifiers = modifiers;
        self.of(owner).annotations = self.annotations(node);
        self.of(owner).type_parameters = self.type_parameters(node);
        self.inside(owner, |reader| {
            let (supertypes, call) = reader.supertypes(node, owner);
            reader.of(owner).supertypes = supertypes;
            reader.primary_constructor(node, owner, call);
            reader.type_body(node, owner);
        });
    }

    /// `object : A() { … }`. The grammar may give its members apart from it, as a trailing lambda.
    pub(super) fn object_literal(&mut self, node: Node, lambda: Option<Node>) -> Expr {
        let owner = self.add_type(String::new(), TypeKind::Anonymous, line(node));
        let (supertypes, call) = self.supertypes(node, owner);
        let first = supertypes.first().cloned();
        self.of(owner).supertypes = supertypes;
        self.inside(owner, |reader| {
            reader.type_body(node, owner);
            reader.members_in_lambda(lambda, owner);
        });
        Expr::New(Box::new(New {
            body: Some(owner.index),
            ..call.unwrap_or_else(|| New {
                class: first.unwrap_or_else(|| TypeName::plain("Object")),
                arguments: Vec::new(),
                body: None,
                line: line(node),
            })
        }))
    }

    fn inside(&mut self, owner: Owner, read: impl FnOnce(&mut Self)) {
        let outer = self.outer.replace(owner.index);
        let jumps = std::mem::take(&mut self.jumps);
        let name = self.of(owner).name.clone();
        self.with_receiver(Some(Receiver::Type(name)), read);
        (self.outer, self.jumps) = (outer, jumps);
    }

    /// The supertypes, and the call of the superclass's constructor.
    fn supertypes(&mut self, node: Node, owner: Owner) -> (Vec<TypeName>, Option<New>) {
        let (mut names, mut call) = (Vec::new(), None);
        for specifier in children(node).filter(|part| part.kind() == "delegation_specifier") {
            let Some(part) = specifier.named_child(0) else {
                continue;
            };
            let name = self
                .type_in(part)
                .filter(|_| !part.kind().ends_with("type"));
            let name = name.unwrap_or_else(|| self.type_name(part));
            if part.kind() == "constructor_invocation" {
                call = Some(New {
                    class: name.clone(),
                    arguments: self.arguments(part),
                    body: None,
                    line: line(part),
                });
            } else if let ("explicit_delegation", Some(value)) = (part.kind(), part.named_child(1))
            {
                let value = match lambda_as_body(node, value) {
                    Some(_) => self.call_without_lambda(value),
                    None => self.expression(value),
                };
                self.initializers(owner).push(Expr::Other(vec![value]));
            }
            names.push(name);
        }
        (names, call)
    }

    fn initializers(&mut self, owner: Owner) -> &mut Vec<Expr> {
        match owner.is_static {
            true => &mut self.of(owner).static_initializers,
            false => &mut self.of(owner).initializers,
        }
    }

    fn primary_constructor(&mut self, node: Node, owner: Owner, call: Option<New>) {
        let header = child(node, "primary_constructor");
        if header.is_none() && call.is_none() {
            return;
        }
        let mut constructor = self.constructor(header, owner);
        let mut statements = Vec::new();
        statements.extend(call.map(|call| constructor_call("super", call.arguments, call.line)));
        let parameters = header.into_iter().flat_map(children);
        for node in parameters.filter(|part| part.kind() == "class_parameter") {
            let mut parameter = self.variable(node, node);
            parameter.modifiers = Modifiers::default();
            parameter.value = self.initializer(node);
            constructor.is_variadic = has_modifier(node, "vararg");
            if child(node, "binding_pattern_kind").is_none() {
                constructor.parameters.push(parameter);
                continue;
            }
            let mut field = self.variable(node, node);
            if constructor.is_variadic {
                field.declared_type = Some(TypeName {
                    name: "Array".into(),
                    arguments: field.declared_type.into_iter().collect(),
                });
            }
            if self.of(owner).kind == TypeKind::Annotation {
                let mut attribute = bare_method(field.name, field.line, field.modifiers);
                attribute.annotations = field.annotations;
                attribute.returns = field.declared_type;
                attribute.body = parameter
                    .value
                    .map(|value| Expr::Return(Some(value.into())));
                self.of(owner).methods.push(attribute);
                continue;
            }
            let target = Expr::Field(Expr::This(None).into(), field.name.clone());
            let value = Expr::Name(field.name.clone());
            statements.push(Expr::Assign(target.into(), value.into()));
            self.of(owner).fields.push(field);
            constructor.parameters.push(parameter);
        }
        if self.of(owner).kind != TypeKind::Annotation {
            constructor.body = Some(Expr::Block(statements, None));
            self.of(owner).constructors.push(constructor);
        }
    }

    /// A constructor with no parameters or body yet.
    fn constructor(&mut self, node: Option<Node>, owner: Owner) -> MethodDecl {
        let modifiers = Modifiers {
            visibility: node.map_or(Visibility::Public, |node| self.modifiers(node).visibility),
            ..Modifiers::default()
        };
        let line = node.map_or(self.of(owner).line, line);
        MethodDecl {
            annotations: node.map_or_else(Vec::new, |node| self.annotations(node)),
            ..bare_method(self.of(owner).name.clone(), line, modifiers)
        }
    }

    fn secondary_constructor(&mut self, node: Node, owner: Owner) {
        let mut constructor = self.constructor(Some(node), owner);
        constructor.line = line(child(node, "constructor").unwrap_or(node));
        (constructor.parameters, constructor.is_variadic) = self.parameters(node);
        let mut statements = Vec::new();
        if let Some(call) = child(node, "constructor_delegation_call") {
            let name = child(call, "this").map_or("super", |_| "this");
            statements.push(constructor_call(name, self.arguments(call), line(call)));
        }
        let (body, _) = self.with_jump(Jump::Function, "", |reader| reader.statements(node, false));
        statements.extend(body.0);
        constructor.body = Some(Expr::Block(statements, None));
        self.of(owner).constructors.push(constructor);
    }

    fn type_body(&mut self, node: Node, owner: Owner) {
        match child(node, "class_body").or_else(|| child(node, "enum_class_body")) {
            Some(body) => self.members_of(body, owner),
            None => {
                let last = children(node).last();
                let delegate = last.and_then(|last| child(last, "explicit_delegation"));
                let value = delegate.and_then(|delegate| delegate.named_child(1));
                self.members_in_lambda(value.and_then(|value| lambda_as_body(node, value)), owner);
            }
        }
    }

    fn members_in_lambda(&mut self, lambda: Option<Node>, owner: Owner) {
        if let Some(statements) = lambda.and_then(|lambda| child(lambda, "statements")) {
            self.members_of(statements, owner);
        }
    }

    fn members_of(&mut self, list: Node, owner: Owner) {
        self.nested(2, list, |reader| reader.members(children(list), owner));
    }

    pub(super) fn members<'t>(&mut self, nodes: impl Iterator<Item = Node<'t>>, owner: Owner) {
        let mut nodes = nodes.peekable();
        while let Some(node) = nodes.next() {
            match node.kind() {
                "class_declaration" | "object_declaration" => self.named_type(node),
                "function_declaration" => {
                    let mut method = self.function(node);
                    method.modifiers.is_static = owner.is_static;
                    if self.of(owner).kind == TypeKind::Interface && !owner.is_static {
                        method.modifiers.is_final = false;
                        method.modifiers.is_abstract = method.body.is_none();
                    }
                    self.of(owner).methods.push(method);
                }
                "property_declaration" => {
                    // An accessor on a line of its own comes after the property, not inside it.
                    let is_accessor = |node: &Node| matches!(node.kind(), "getter" | "setter");
                    let mut accessors: Vec<_> = children(node).filter(is_accessor).collect();
                    accessors.extend(std::iter::from_fn(|| nodes.next_if(is_accessor)));
                    self.property(node, &accessors, owner);
                }
                "anonymous_initializer" => self.init_block(node, owner),
                "call_expression" if self.text(node).starts_with("init") => {
                    match super::calls::trailing_lambda(node) {
                        Some(lambda) => self.init_block(lambda, owner),
                        None => self.distrust(node),
                    }
                }
                "secondary_constructor" => self.secondary_constructor(node, owner),
                "companion_object" => {
                    let is_static = true;
                    let owner = Owner { is_static, ..owner };
                    let (_, call) = self.supertypes(node, owner);
                    let call = call.map(|call| Expr::New(call.into()));
                    self.initializers(owner).extend(call);
                    self.type_body(node, owner);
                }
                "enum_entry" => self.enum_entry(node, owner),
                "type_alias" | "label" => {}
                _ => self.distrust(node),
            }
        }
    }

    fn init_block(&mut self, node: Node, owner: Owner) {
        let (block, _) = self.with_jump(Jump::Function, "", |reader| reader.block(node, false));
        self.initializers(owner).push(block);
    }

    fn enum_entry(&mut self, node: Node, owner: Owner) {
        let class = TypeName::plain(self.of(owner).name.clone());
        let mut field = self.variable(node, node);
        let body = child(node, "class_body").map(|_| {
            let body = self.add_type(String::new(), TypeKind::Anonymous, field.line);
            self.of(body).supertypes.push(class.clone());
            self.inside(body, |reader| reader.type_body(node, body));
            body.index
        });
        field.modifiers = CONSTANT;
        field.declared_type = Some(class.clone());
        field.value = Some(Expr::New(Box::new(New {
            class,
            arguments: self.arguments(node),
            body,
            line: field.line,
        })));
        self.of(owner).fields.push(field);
    }

    fn property(&mut self, node: Node, accessors: &[Node], owner: Owner) {
        let Some(declaration) = child(node, "variable_declaration") else {
            return self.distrust(node);
        };
        let mut field = self.variable(declaration, node);
        field.modifiers.is_static = owner.is_static;
        if child(node, "property_delegate").is_some() && field.modifiers.is_final {
            field.modifiers.timing = Timing::FirstRead;
        }
        let receiver =
            child(node, "receiver_type").map(|_| Receiver::Extension(field.name.clone()));
        self.with_receiver(receiver, |reader| {
            field.value = reader.initializer(node);
            for &node in accessors {
                match (node.kind(), child(node, "function_body")) {
                    ("setter", Some(_)) => {
                        reader.setter(node, &field, owner);
                        field.modifiers.has_setter = true;
                    }
                    _ => reader.getter(node, &mut field),
                }
            }
        });
        self.of(owner).fields.push(field);
    }

    /// Also takes the annotations of a setter with no body, as in `@Autowired set`.
    fn getter(&mut self, node: Node, field: &mut Variable) {
        field.annotations.extend(self.annotations(node));
        let Some(body) = self.function_body(node, "") else {
            return;
        };
        field.modifiers.timing = Timing::EachRead;
        let body = match body {
            Expr::Block(mut only, None) if matches!(only[..], [Expr::Return(_)]) => only.remove(0),
            body => body,
        };
        let is_return = |expr: &Expr| matches!(expr, Expr::Return(_));
        field.value = Some(match (field.value.take(), body) {
            (None, Expr::Return(Some(value))) if !value.any(&mut |expr| is_return(expr)) => *value,
            (initial, body) => {
                let getter = super::calls::lambda_of(Vec::new(), body);
                Expr::Other(initial.into_iter().chain([getter]).collect())
            }
        });
    }

    /// A setter with a body is the method that Java sees.
    fn setter(&mut self, node: Node, field: &Variable, owner: Owner) {
        let name = format!("set{}", super::capitalized(&field.name));
        let mut method = bare_method(name, line(node), field.modifiers);
        method.annotations = self.annotations(node);
        method.returns = Some(TypeName::plain("void"));
        if let Some(parameter) = child(node, "parameter_with_optional_type") {
            let mut parameter = self.variable(parameter, parameter);
            parameter.declared_type.clone_from(&field.declared_type);
            method.parameters.push(parameter);
        }
        method.body = self.function_body(node, "");
        self.of(owner).methods.push(method);
    }
}

/// In `class A : B by c.d() { … }`, the grammar may take the members for a trailing lambda.
fn lambda_as_body<'t>(class: Node<'t>, delegate: Node<'t>) -> Option<Node<'t>> {
    super::calls::trailing_lambda(delegate).filter(|_| delegate.end_byte() == class.end_byte())
}

fn constructor_call(name: &str, arguments: Vec<Argument>, line: Line) -> Expr {
    Expr::Call(Box::new(Call {
        target: None,
        name: name.into(),
        type_arguments: Vec::new(),
        arguments,
        line,
    }))
}

/// A method with nothing but a name.
fn bare_method(name: String, line: Line, modifiers: Modifiers) -> MethodDecl {
    MethodDecl {
        name,
        line,
        modifiers,
        annotations: Vec::new(),
        type_parameters: Vec::new(),
        parameters: Vec::new(),
        is_variadic: false,
        returns: None,
        body: None,
    }
}
