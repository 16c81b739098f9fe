//! Calls: which method is meant, and running it.

use super::value::{Closure, Frame};
use super::variables::type_of;
use super::{Evaluator, Value};
use crate::bean::decapitalize;
use crate::config::Origin;
use crate::program::{Class, Method, Type};
use crate::settled::Unknown;
use crate::source::{Argument, Call, Expr, Language, Variable};

/// Each with its name, if Kotlin or XML gives one.
pub type Arguments<'a> = Vec<(Option<&'a str>, Value<'a>)>;

/// A call whose arguments have been evaluated.
#[derive(Clone)]
pub struct Invocation<'a, 'n> {
    pub name: &'n str,
    pub arguments: Arguments<'a>,
    pub origin: Origin,
    /// The class whose code makes the call.
    pub caller: Option<Class<'a>>,
}

impl<'a, 'n> Invocation<'a, 'n> {
    /// One that Spring makes.
    pub fn by_spring(name: &'n str, arguments: impl IntoIterator<Item = Value<'a>>) -> Self {
        Self {
            name,
            arguments: arguments.into_iter().map(|value| (None, value)).collect(),
            origin: Origin::Default,
            caller: None,
        }
    }

    pub fn is_from_kotlin(&self) -> bool {
        self.caller
            .is_some_and(|class| class.file.language == Language::Kotlin)
    }

    pub fn argument(&self, position: usize) -> Value<'a> {
        self.arguments
            .get(position)
            .map_or(Value::Null, |(_, value)| value.clone())
    }

    /// The JavaBean property that a method named `prefix…` is for.
    pub fn property(&self, prefix: &str) -> Option<String> {
        let rest = self.name.strip_prefix(prefix)?;
        rest.starts_with(char::is_uppercase)
            .then(|| decapitalize(rest))
    }
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn eval_arguments(
        &mut self,
        frame: &mut Frame<'a>,
        arguments: &'a [Argument],
    ) -> Arguments<'a> {
        let evaluated = arguments
            .iter()
            .map(|argument| (argument.name.as_deref(), self.eval(frame, &argument.value)));
        evaluated.collect()
    }

    pub(super) fn call(&mut self, frame: &mut Frame<'a>, call: &'a Call) -> Value<'a> {
        let target = call.target.as_ref().map(|target| self.eval(frame, target));
        let invocation = Invocation {
            name: &call.name,
            arguments: self.eval_arguments(frame, &call.arguments),
            origin: frame.origin(call.line),
            caller: frame.class,
        };
        if invocation.is_from_kotlin()
            && !matches!(call.target, Some(Expr::Super))
            && let Some(value) = self.call_as_kotlin(frame, target.as_ref(), &invocation)
        {
            return value;
        }
        match (target, frame.class) {
            (Some(this), Some(class)) if matches!(call.target, Some(Expr::Super)) => {
                let mut parents = self
                    .program
                    .supertypes(class)
                    .filter_map(|parent| parent.class());
                match parents.find_map(|parent| self.method_for(parent, &invocation)) {
                    Some(method) => self.invoke(method, this, invocation.arguments),
                    None => self.call_library(this, invocation),
                }
            }
            (Some(target), _) => self.call_on(target, invocation),
            (None, _) => self.call_unqualified(frame, invocation),
        }
    }

    fn call_unqualified(&mut self, frame: &Frame<'a>, invocation: Invocation<'a, '_>) -> Value<'a> {
        let name = invocation.name;
        if let (Value::Object(id), Some(class), "this" | "super") = (&frame.this, frame.class, name)
        {
            if name == "this" {
                self.construct(*id, Some(class), invocation.arguments);
            } else {
                self.construct_super(*id, class, invocation.arguments);
                self.initialize_fields(*id, class);
            }
            return Value::Null;
        }
        let owners = self.implicit_owners(frame, name);
        let declares = |this: &Self, owner: &Value<'a>| {
            let methods = this.methods_of(owner, name);
            methods
                .into_iter()
                .any(|method| !super::kotlin::is_extension(method))
        };
        if let Some(owner) = owners.iter().find(|owner| declares(self, owner)) {
            return self.call_on(owner.clone(), invocation);
        }
        // What is left is a library's: imported, Kotlin's own, or inherited. Or Lombok writes it.
        let imported = owners.iter().filter_map(|owner| match owner {
            Value::Type(ty) => ty.known_name(),
            _ => None,
        });
        for owner in imported.chain(["Math"]) {
            if let Some(value) = self.call_static(owner, &invocation) {
                return value;
            }
        }
        let inheritor = owners.iter().find(|owner| {
            matches!(owner, Value::Injected(_) | Value::Unknown(_))
                || self
                    .object(owner)
                    .is_some_and(|object| !object.library.is_empty())
        });
        self.call_on(inheritor.unwrap_or(&frame.this).clone(), invocation)
    }

    /// What a call with no target may be made on, from the nearest.
    pub(super) fn implicit_owners(&self, frame: &Frame<'a>, name: &str) -> Vec<Value<'a>> {
        let mut owners = Vec::from_iter(frame.receivers.iter().rev().cloned());
        let mut around = Some(frame.clone());
        while let Some(Frame { this, .. }) = around {
            around = self
                .object(&this)
                .and_then(|object| object.captured.clone());
            owners.push(this);
        }
        if let Some(class) = frame.class {
            owners.extend(class.and_outer().map(Type::Project).map(Value::Type));
            owners.extend(
                self.program
                    .static_owners(class, name)
                    .into_iter()
                    .map(Value::Type),
            );
        }
        owners
    }

    /// The project's methods of this name that an object or a type has.
    pub(super) fn methods_of(&self, owner: &Value<'a>, name: &str) -> Vec<Method<'a>> {
        let class = match owner {
            Value::Type(ty) => ty.class(),
            _ => self.object(owner).and_then(|object| object.class),
        };
        class.map_or_else(Vec::new, |class| self.program.methods_named(class, name))
    }

    pub(super) fn call_on(
        &mut self,
        target: Value<'a>,
        invocation: Invocation<'a, '_>,
    ) -> Value<'a> {
        let target = self.force(target);
        let class = match &target {
            Value::Closure(closure) => return self.apply(closure, invocation),
            Value::Type(ty) => ty.class(),
            _ => self.object(&target).and_then(|object| object.class),
        };
        let Some(class) = class else {
            return self.call_library(target, invocation);
        };
        if let Some(method) = self.method_for(class, &invocation) {
            let is_proxied = !method.modifiers.is_static
                && self
                    .object(&target)
                    .is_some_and(|object| object.has_bean_proxy);
            return match is_proxied.then(|| self.bean_made_by(method)).flatten() {
                Some(bean) => self.bean(bean),
                None => self.invoke(method, target, invocation.arguments),
            };
        }
        // Lombok, a record and Kotlin all have accessors that the source does not show.
        let is_field = |name: &String| self.program.field(class, name).is_some();
        let accessed = |prefixes: &[&str]| {
            let names = prefixes
                .iter()
                .filter_map(|prefix| invocation.property(prefix));
            names.chain([invocation.name.to_owned()]).find(is_field)
        };
        match (
            invocation.arguments.len(),
            accessed(&["get", "is"]),
            accessed(&["set"]),
        ) {
            (0, Some(name), _) => self.read_field(target, &name),
            (1, _, Some(name)) => {
                self.write_field(
                    target.clone(),
                    &name,
                    invocation.argument(0),
                    invocation.origin,
                );
                target
            }
            _ => self.call_library(target, invocation),
        }
    }

    fn method_for(&self, class: Class<'a>, invocation: &Invocation<'a, '_>) -> Option<Method<'a>> {
        self.overload(
            self.program.methods_named(class, invocation.name),
            &invocation.arguments,
        )
    }

    /// The one candidate that can take the arguments.
    pub(super) fn overload(
        &self,
        mut candidates: Vec<Method<'a>>,
        arguments: &Arguments<'a>,
    ) -> Option<Method<'a>> {
        candidates.retain(|method| method.takes(arguments.len()));
        if candidates.len() > 1 {
            let fits = |(parameter, (_, value)): (&Variable, &(_, Value<'a>))| {
                let declared = type_of(parameter);
                match value {
                    Value::Int(..) => matches!(declared, "int" | "Integer" | "long" | "Long"),
                    Value::Text(..) => declared == "String",
                    Value::Bool(_) => declared.eq_ignore_ascii_case("boolean"),
                    Value::Object(id) if self.objects[*id].library.ends_with("Policy") => {
                        declared != "ThreadFactory"
                    }
                    Value::Object(_) | Value::Closure(_) => {
                        declared.starts_with(char::is_uppercase) && declared != "String"
                    }
                    _ => true,
                }
            };
            candidates.retain(|method| {
                !method.is_variadic && method.parameters.iter().zip(arguments).all(fits)
            });
        }
        candidates.pop().filter(|_| candidates.is_empty())
    }

    pub(super) fn invoke(
        &mut self,
        method: Method<'a>,
        this: Value<'a>,
        arguments: Arguments<'a>,
    ) -> Value<'a> {
        let Some(body) = &method.decl.body else {
            return self.not_followed(Invocation {
                arguments,
                ..Invocation::by_spring(&method.name, [])
            });
        };
        let this = if method.modifiers.is_static {
            Value::Null
        } else {
            this
        };
        let mut frame = Frame::new(Some(method.class), this);
        frame.backing_field = self.property_set_by(method);
        for (position, parameter) in method.decl.parameters.iter().enumerate() {
            let value = match (
                given(&arguments, &method.decl.parameters, position),
                &parameter.value,
            ) {
                _ if method.is_variadic && position + 1 == method.parameters.len() => {
                    Value::unknown("it is passed in an array")
                }
                (Some(value), _) => value.clone(),
                (None, Some(default)) => self.eval(&mut frame, default),
                (None, None) => Value::Null,
            };
            self.hold(&value, method.class);
            if parameter.name == "this" {
                frame.receivers.push(value.clone());
            }
            self.declare(&mut frame, parameter, value);
        }
        let value = self.run_body(frame, body);
        let returns = method.returns.as_ref().map_or("", |ty| &ty.name);
        self.typed(returns, value)
    }

    fn run_body(&mut self, mut frame: Frame<'a>, body: &'a Expr) -> Value<'a> {
        let doubt = self.doubt.clone();
        let last = self.eval(&mut frame, body);
        let value = match (frame.returned, &self.doubt) {
            (Some(returned), Some(doubt)) if !frame.has_ended && !matches!(last, Value::Null) => {
                returned.or_else(&last, &doubt.why)
            }
            (Some(returned), _) => returned,
            (None, _) if frame.has_ended => Value::unknown("the code that makes it throws"),
            (None, _) => last,
        };
        self.doubt = doubt;
        value
    }

    pub(super) fn apply(
        &mut self,
        closure: &Closure<'a>,
        mut invocation: Invocation<'a, '_>,
    ) -> Value<'a> {
        match closure {
            Closure::Lambda(lambda, captured) => {
                let mut frame = Frame {
                    returned: None,
                    has_ended: false,
                    ..captured.clone()
                };
                self.check_for_receiver(lambda, captured, &invocation);
                for (position, parameter) in lambda.parameters.iter().enumerate() {
                    let value = match (
                        given(&invocation.arguments, &lambda.parameters, position),
                        &parameter.value,
                    ) {
                        (Some(value), _) => value.clone(),
                        (None, Some(default)) => self.eval(&mut frame, default),
                        (None, None) => Value::Null,
                    };
                    if parameter.name == "this" {
                        frame.receivers.push(value.clone());
                    }
                    self.declare(&mut frame, parameter, value);
                }
                self.run_body(frame, &lambda.body)
            }
            Closure::MethodRef(call, target, frame) => self.deeper(|this| {
                // In `Runnable::run`, the first argument is the target.
                let is_unbound = matches!(target, Some(Value::Type(ty)) if ty.class().is_none())
                    && !invocation.arguments.is_empty();
                let target = if is_unbound {
                    Some(invocation.arguments.remove(0).1)
                } else {
                    target.clone()
                };
                let invocation = Invocation {
                    name: &call.name,
                    origin: frame.origin(call.line),
                    ..invocation
                };
                match target {
                    Some(target) => this.call_on(target, invocation),
                    None => this.call_unqualified(frame, invocation),
                }
            }),
        }
    }

    /// A call of code with no source and no model. It may run the lambdas that it is given, and
    /// change the executors.
    pub(super) fn not_followed(&mut self, invocation: Invocation<'a, '_>) -> Value<'a> {
        let name = invocation.name;
        let why = call_not_followed(name);
        for (_, argument) in &invocation.arguments {
            match argument {
                Value::Closure(closure) => {
                    let unknowns = std::iter::repeat_n(Value::Unknown(why.clone()), 4);
                    let mut frame = Frame::new(None, Value::Null);
                    let given = Invocation::by_spring("", unknowns.take(arity(closure)));
                    self.maybe(&mut frame, &why, |this, _| this.apply(closure, given));
                }
                Value::Object(id) if !only_reads(name) => {
                    self.objects[*id].escaped = Some(why.clone())
                }
                _ => {}
            }
        }
        Value::Unknown(why)
    }
}

pub fn call_not_followed(name: &str) -> Unknown {
    Unknown::because(format!(
        "it depends on a call of {name}(), which is not followed"
    ))
}

/// The argument for the parameter at `position`.
fn given<'a, 'v>(
    arguments: &'v Arguments<'a>,
    parameters: &[Variable],
    position: usize,
) -> Option<&'v Value<'a>> {
    let parameter = &parameters[position];
    if let Some((_, value)) = arguments
        .iter()
        .find(|(name, _)| *name == Some(&parameter.name))
    {
        return Some(value);
    }
    // Kotlin's trailing lambda is for the last parameter, whatever defaults come before it.
    let takes_function = parameters
        .last()
        .and_then(|last| last.declared_type.as_ref())
        .is_some_and(|ty| ty.name == "kotlin.Function");
    let positional = match arguments.split_last() {
        Some(((None, lambda @ Value::Closure(_)), before))
            if takes_function && parameters.last().is_some_and(|last| last.value.is_none()) =>
        {
            if position + 1 == parameters.len() {
                return Some(lambda);
            }
            before
        }
        _ => arguments,
    };
    positional
        .get(position)
        .filter(|(name, _)| name.is_none())
        .map(|(_, value)| value)
}

/// How many parameters it has. A method reference is taken to have one, as a setter does.
fn arity(closure: &Closure<'_>) -> usize {
    match closure {
        Closure::Lambda(lambda, _) => lambda.parameters.len(),
        Closure::MethodRef(..) => 1,
    }
}

/// Whether a library method of this name logs, measures, checks or stores what it is given.
fn only_reads(name: &str) -> bool {
    let is_logging = matches!(
        name,
        "trace" | "debug" | "info" | "warn" | "error" | "println" | "format"
    );
    let is_storing = ["set", "add", "register"]
        .iter()
        .any(|verb| name.starts_with(verb))
        && ["Executor", "ExecutorService", "Scheduler", "Singleton"]
            .iter()
            .any(|noun| name.ends_with(noun));
    is_logging
        || is_storing
        || matches!(
            name,
            "add" | "put" | "putIfAbsent" | "monitor" | "gauge" | "builder" | "notNull"
        )
}
