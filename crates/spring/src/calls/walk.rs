//! Makes a file's outline: its declarations, statements and variables.

use std::mem;

use rustc_hash::FxHashMap;

use super::futures::Flow;
use super::idioms;
use super::outline::{Body, Boundary, Outline, Place, Scope, Term, Value, ValueId};
use super::overloads::INTEGER_LITERAL;
use crate::program::{Class, Method};
use crate::source::{self, Expr, New, Operator, SourceFile, TypeKind, Variable};

pub struct Walker<'a> {
    pub outline: Outline<'a>,
    pub flow: Flow<'a>,
    pub place: Place<'a>,
    pub is_conditional: bool,
    /// The file uses reactive streams, whose `map` and `filter` run later.
    pub is_reactive: bool,
    /// What the innermost method or lambda has returned so far.
    pub returned: Vec<ValueId>,
    scope: usize,
    /// The variables of each name, with the innermost last.
    locals: FxHashMap<&'a str, Vec<ValueId>>,
    /// Their names, in the order that they were declared.
    declared: Vec<&'a str>,
}

pub fn outline_of(file: &SourceFile) -> Outline<'_> {
    let start = Place {
        method: None,
        is_inline: true,
        boundary: Boundary::Method,
    };
    let mut imports = file.unit().into_iter().flat_map(|unit| &unit.imports);
    let reactive = ["reactor.", "io.reactivex", "kotlinx.coroutines.flow"];
    let mut walker = Walker {
        outline: Outline::default(),
        flow: Flow::default(),
        place: start,
        is_conditional: false,
        is_reactive: imports.any(|import| reactive.iter().any(|it| import.path.starts_with(it))),
        returned: Vec::new(),
        scope: 0,
        locals: FxHashMap::default(),
        declared: Vec::new(),
    };
    // An anonymous class is walked where it is made, since it can use the variables there.
    for class in Class::all_in(file).filter(|class| class.kind != TypeKind::Anonymous) {
        walker.place = start;
        walker.class(class, start);
    }
    Outline {
        fates: walker.flow.finish(),
        ..walker.outline
    }
}

impl<'a> Walker<'a> {
    /// `made_at` is the place of the code that makes an anonymous class.
    fn class(&mut self, class: Class<'a>, made_at: Place<'a>) {
        self.enter(Scope {
            class,
            method: None,
            subjects: Vec::new(),
        });
        for field in class.fields() {
            if let Some(value) = &field.decl.value {
                let value = self.read(value);
                self.outline.initial_values.insert(field, value);
            }
        }
        for code in class
            .decl
            .initializers
            .iter()
            .chain(&class.decl.static_initializers)
        {
            self.block(|walker| walker.value(code));
        }
        let outside = self.place;
        for method in class.constructors().chain(class.methods()) {
            self.place = outside;
            if method.name == "beforeCommit" {
                self.place.boundary = made_at.boundary;
            }
            if class.kind != TypeKind::Anonymous {
                self.place.method = Some(method);
                self.is_conditional = false;
            }
            self.block(|walker| walker.method(method));
        }
    }

    fn method(&mut self, method: Method<'a>) {
        let Some(body) = &method.decl.body else {
            return;
        };
        self.enter(Scope {
            class: method.class,
            method: Some(method),
            subjects: Vec::new(),
        });
        for (position, parameter) in method.decl.parameters.iter().enumerate() {
            let argument = self.add(Term::Argument(method, position));
            let variable = self.declare(parameter, Some(argument));
            // That of a Kotlin extension function.
            if parameter.name == "this" {
                self.enter_subject(variable);
            }
        }
        let first = self.outline.calls.len();
        let outer = mem::take(&mut self.returned);
        self.value(body);
        let returned = mem::replace(&mut self.returned, outer);
        for &value in &returned {
            match method.class.kind {
                TypeKind::Anonymous => self.flow.read(value),
                _ => self.flow.give_back(value),
            }
        }
        let calls = first..self.outline.calls.len();
        self.outline.bodies.insert(method, Body { calls, returned });
    }

    /// Walks an expression whose value is used in some way that is not followed.
    pub fn read(&mut self, expr: &'a Expr) -> ValueId {
        let value = self.value(expr);
        self.flow.read(value);
        value
    }

    /// Walks an expression. Its value is dropped unless the caller says otherwise.
    pub fn value(&mut self, expr: &'a Expr) -> ValueId {
        let term = match expr {
            Expr::Int(number) if i32::try_from(*number).is_err() => Term::Literal("long"),
            Expr::Int(_) => Term::Literal(INTEGER_LITERAL),
            Expr::Text(_) => Term::Literal("String"),
            Expr::Bool(_) => Term::Literal("boolean"),
            Expr::Null => Term::Null,
            Expr::ClassLiteral(ty) => Term::ClassLiteral(ty),
            Expr::Super => Term::Super,
            Expr::This(label) => return self.this(label.as_deref()),
            Expr::Name(name) => match self.local(name) {
                Some(variable) => return variable,
                None => Term::Name(name),
            },
            Expr::Field(target, name) => Term::Field(self.read(target), name),
            Expr::Call(call) => return self.call(call),
            Expr::Lambda(_) | Expr::MethodRef(_) => return self.stored_function(expr),
            Expr::New(new) => return self.construction(new, self.later()),
            Expr::Cast(ty, inner) => {
                let inner = self.value(inner);
                return self.holding(Term::Cast(ty, inner), &[inner]);
            }
            Expr::Assign(target, value) => return self.assignment(target, value),
            Expr::Local(variable) => return self.local_variable(variable),
            Expr::If(branch) => return self.branch(branch),
            Expr::Block(statements, value) => {
                return self.block(|walker| walker.statements(statements, value.as_deref()));
            }
            Expr::Maybe(statements) => {
                return self.maybe(|walker| walker.statements(statements, None));
            }
            Expr::Return(value) => {
                let value = value.as_ref().map(|value| self.value(value));
                self.returned.extend(value);
                self.is_conditional = true;
                Term::Unknown
            }
            Expr::Scope(scope) => return self.block(|walker| walker.scope_function(scope)),
            _ => return self.operation(expr),
        };
        self.add(term)
    }

    fn local_variable(&mut self, variable: &'a Variable) -> ValueId {
        let returns_nothing = variable
            .declared_type
            .as_ref()
            .is_some_and(|it| matches!(&*it.name, "Runnable" | "Consumer"));
        let value = variable.value.as_ref().map(|value| match value {
            Expr::Lambda(_) | Expr::MethodRef(_) if returns_nothing => {
                self.function(value, self.later(), None);
                self.add(Term::Unknown)
            }
            _ => self.value(value),
        });
        self.declare(variable, value)
    }

    fn statements(&mut self, statements: &'a [Expr], value: Option<&'a Expr>) -> ValueId {
        let mut previous = None;
        for statement in statements {
            previous = Some(match (kotlin_loop(statement), previous) {
                (Some((variable, body)), Some(item)) => self.maybe(|walker| {
                    walker.declare(variable, Some(item));
                    walker.statements(std::slice::from_ref(body), None)
                }),
                _ => self.value(statement),
            });
        }
        match value {
            Some(value) => self.value(value),
            None => self.add(Term::Unknown),
        }
    }

    fn operation(&mut self, expr: &'a Expr) -> ValueId {
        let parts = Vec::from_iter(expr.children().into_iter().map(|part| self.read(part)));
        let is_text =
            |&part: &ValueId| matches!(self.outline.values[part].term, Term::Literal("String"));
        let term = match (expr, &parts[..]) {
            (Expr::Binary(Operator::Add, ..), _) if parts.iter().any(is_text) => {
                Term::Literal("String")
            }
            (Expr::Binary(Operator::OrIfNull, ..), _) => Term::Either(parts.clone()),
            (Expr::Not(_) | Expr::InstanceOf(..), _) => Term::Literal("boolean"),
            (Expr::Array(_), _) => Term::Literal("Array"),
            // A loop's variable, or an indexed item.
            (Expr::Other(_), [items] | [items, _]) => Term::Element(*items),
            _ => Term::Unknown,
        };
        self.holding(term, &parts)
    }

    fn branch(&mut self, branch: &'a source::If) -> ValueId {
        self.read(&branch.condition);
        let arms = [&branch.then].into_iter().chain(&branch.otherwise);
        let values = Vec::from_iter(arms.map(|arm| self.maybe(|walker| walker.value(arm))));
        self.holding(Term::Either(values.clone()), &values)
    }

    fn assignment(&mut self, target: &'a Expr, value: &'a Expr) -> ValueId {
        let (target, value) = (self.value(target), self.value(value));
        match &mut self.outline.values[target].term {
            Term::Variable(_, values) => values.push(value),
            Term::Name(name) | Term::Field(_, name) => {
                self.outline
                    .assigned
                    .entry(name)
                    .or_default()
                    .push((target, value));
                self.flow.read(value);
            }
            &mut Term::Element(items) => self.flow.connect(value, items),
            _ => self.flow.read(value),
        }
        self.flow.connect(value, target);
        value
    }

    fn this(&mut self, label: Option<&str>) -> ValueId {
        let Scope {
            class, subjects, ..
        } = &self.outline.scopes[self.scope];
        let term = match (label, subjects.last()) {
            (None, Some(&subject)) => return subject,
            (None, None) => Term::This(*class),
            (Some(label), _) => class
                .and_outer()
                .find(|it| it.name == label)
                .map_or(Term::Unknown, Term::This),
        };
        self.add(term)
    }

    fn scope_function(&mut self, scope: &'a source::Scope) -> ValueId {
        let subject = self.read(&scope.subject);
        match &scope.name {
            Some(name) => self.bind(name, subject),
            None => self.enter_subject(subject),
        }
        let value = self.value(&scope.body);
        if scope.yields_subject { subject } else { value }
    }

    /// The methods of an anonymous class run at `inside`.
    pub fn construction(&mut self, new: &'a New, inside: Place<'a>) -> ValueId {
        let arguments = Vec::from_iter(
            new.arguments
                .iter()
                .map(|argument| self.read(&argument.value)),
        );
        if let Some(body) = new.body {
            let class = self.outline.scopes[self.scope].class.sibling(body);
            let made_at = self.place;
            self.at(inside, |walker| {
                // Its fields hide the variables around it.
                walker.enter(Scope {
                    class,
                    method: None,
                    subjects: Vec::new(),
                });
                for field in &class.decl.fields {
                    let value = walker.add(Term::Name(&field.name));
                    walker.bind(&field.name, value);
                }
                walker.class(class, made_at);
            });
        }
        let name = new.class.name.rsplit('.').next().unwrap_or_default();
        let held = if idioms::is_container(name) {
            arguments.clone()
        } else {
            Vec::new()
        };
        let made = self.holding(Term::New(new, arguments), &held);
        self.outline
            .constructions
            .entry(name)
            .or_default()
            .push(made);
        made
    }

    /// The place of code that is handed to something that may run it later, or on another thread.
    pub fn later(&self) -> Place<'a> {
        Place {
            is_inline: false,
            boundary: Boundary::Unknown,
            ..self.place
        }
    }

    /// Walks a function's code, whose `return` does not leave the method around it.
    pub fn at<T>(&mut self, place: Place<'a>, walk: impl FnOnce(&mut Self) -> T) -> T {
        let outside = (
            mem::replace(&mut self.place, place),
            mem::replace(&mut self.is_conditional, true),
        );
        let result = self.block(walk);
        (self.place, self.is_conditional) = outside;
        result
    }

    fn maybe(&mut self, walk: impl FnOnce(&mut Self) -> ValueId) -> ValueId {
        let (was_conditional, returns) = (
            mem::replace(&mut self.is_conditional, true),
            self.returned.len(),
        );
        let value = self.block(walk);
        self.is_conditional = was_conditional || self.returned.len() > returns;
        value
    }

    fn block<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let (scope, declared) = (self.scope, self.declared.len());
        let result = walk(self);
        for name in self.declared.drain(declared..) {
            self.locals.get_mut(name).and_then(Vec::pop);
        }
        self.scope = scope;
        result
    }

    fn enter(&mut self, scope: Scope<'a>) {
        self.scope = self.outline.scopes.len();
        self.outline.scopes.push(scope);
    }

    fn enter_subject(&mut self, subject: ValueId) {
        let mut scope = self.outline.scopes[self.scope].clone();
        scope.subjects.push(subject);
        self.enter(scope);
    }

    /// What a call with no target may be made on in Kotlin, instead of `this`.
    pub fn subject(&self) -> Option<ValueId> {
        self.outline.scopes[self.scope].subjects.last().copied()
    }

    fn local(&self, name: &str) -> Option<ValueId> {
        self.locals.get(name)?.last().copied()
    }

    /// A Kotlin parameter or local that is a function, and so hides a method of its name.
    pub fn local_function(&self, name: &str) -> Option<ValueId> {
        let local = self.local(name)?;
        let Term::Variable(variable, _) = &self.outline.values[local].term else {
            return None;
        };
        let is_function = match &variable.declared_type {
            Some(declared) => declared.name == "kotlin.Function",
            None => matches!(variable.value, Some(Expr::Lambda(_) | Expr::MethodRef(_))),
        };
        let language = self.outline.scopes[self.scope].class.file.language;
        (is_function && language == source::Language::Kotlin).then_some(local)
    }

    pub fn declare(&mut self, variable: &'a Variable, value: Option<ValueId>) -> ValueId {
        let declared = self.holding(
            Term::Variable(variable, Vec::from_iter(value)),
            value.as_slice(),
        );
        self.bind(&variable.name, declared);
        declared
    }

    fn bind(&mut self, name: &'a str, value: ValueId) {
        self.locals.entry(name).or_default().push(value);
        self.declared.push(name);
    }

    pub fn add(&mut self, term: Term<'a>) -> ValueId {
        self.outline.values.push(Value {
            term,
            scope: self.scope,
        });
        self.flow.add_value();
        self.outline.values.len() - 1
    }

    /// Adds a value that holds the futures of `sources`.
    pub fn holding(&mut self, term: Term<'a>, sources: &[ValueId]) -> ValueId {
        let value = self.add(term);
        for &source in sources {
            self.flow.connect(source, value);
        }
        value
    }
}

/// The variable and the body of a Kotlin `for`. The statement before it gives the items.
fn kotlin_loop(statement: &Expr) -> Option<(&Variable, &Expr)> {
    let Expr::Maybe(pass) = statement else {
        return None;
    };
    let [Expr::Local(variable), body] = &pass[..] else {
        return None;
    };
    let has_no_value = matches!(&variable.value, Some(Expr::Other(parts)) if parts.is_empty());
    has_no_value.then_some((variable, body))
}
