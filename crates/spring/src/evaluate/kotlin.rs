//! The calls that only Kotlin has: of extension functions, local functions and function values.

use super::calls::{Invocation, call_not_followed};
use super::value::{Closure, Frame};
use super::{Evaluator, Value};
use crate::program::Method;
use crate::source::{Expr, Lambda, Language};

pub fn is_extension(method: Method<'_>) -> bool {
    method
        .parameters
        .first()
        .is_some_and(|first| first.name == "this")
}

impl<'a> Evaluator<'a, '_> {
    /// `None` if the call is of none of these.
    pub(super) fn call_as_kotlin(
        &mut self,
        frame: &mut Frame<'a>,
        target: Option<&Value<'a>>,
        call: &Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        let target = target.map(|target| self.force(target.clone()));
        // A member wins over an extension.
        if let Some(target) = &target
            && (!matches!(target, Value::Object(_)) || self.has_member(target, call))
        {
            return None;
        }
        self.call_function_value(frame, target.as_ref(), call)
            .or_else(|| self.call_extension(frame, target, call))
    }

    fn has_member(&self, target: &Value<'a>, call: &Invocation<'a, '_>) -> bool {
        let takes_it =
            |method: Method<'a>| !is_extension(method) && method.takes(call.arguments.len());
        self.methods_of(target, call.name).into_iter().any(takes_it)
            || self.is_pool_method(target, call)
    }

    fn call_function_value(
        &mut self,
        frame: &mut Frame<'a>,
        target: Option<&Value<'a>>,
        call: &Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        let (class, name) = (frame.class?, call.name);
        let is_local = frame.locals.iter().any(|local| local.name == name);
        let is_property = || {
            self.program.field(class, name).is_some()
                && self.program.methods_named(class, name).is_empty()
        };
        if !is_local && !is_property() {
            return None;
        }
        let Value::Closure(closure) = self.read_name(frame, name) else {
            return None;
        };
        let mut call = call.clone();
        let Closure::Lambda(lambda, captured) = &*closure else {
            call.arguments
                .splice(..0, target.map(|target| (None, target.clone())));
            return Some(self.apply(&closure, call));
        };
        // It shares the variables around it, which may have changed since it was made.
        self.forget_assigned_locals(frame, &lambda.body);
        let mut inside = captured.clone();
        for (seen, now) in inside.locals.iter_mut().zip(&frame.locals) {
            if seen.born == now.born {
                seen.value = now.value.clone();
            }
        }
        let extends = lambda
            .parameters
            .first()
            .is_some_and(|first| first.name == "this");
        match (target, extends) {
            (Some(target), true) => call.arguments.insert(0, (None, target.clone())),
            (Some(target), false) => {
                inside.receivers.push(target.clone());
                self.declare_name(&mut inside, "this", target.clone());
            }
            (None, true) => call
                .arguments
                .insert(0, (None, frame.receivers.last()?.clone())),
            // The facts do not say whether its type has a receiver, and so whether it gets one of these.
            (None, false) => {
                for receiver in frame.receivers.iter().chain([&frame.this]) {
                    let mut own = captured.receivers.iter().chain([&captured.this]);
                    if !own.any(|own| own.equals(receiver) == Some(true)) {
                        self.may_change_pool(receiver, call_not_followed(name));
                    }
                }
            }
        }
        Some(self.apply(&Closure::Lambda(lambda, inside), call))
    }

    fn call_extension(
        &mut self,
        frame: &Frame<'a>,
        target: Option<Value<'a>>,
        call: &Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        let (owner, extensions) = self
            .implicit_owners(frame, call.name)
            .into_iter()
            .find_map(|owner| {
                let mut methods = self.methods_of(&owner, call.name);
                methods.retain(|method| is_extension(*method));
                (!methods.is_empty()).then_some((owner, methods))
            })?;
        let receivers = match target {
            Some(target) => vec![target],
            None => frame
                .receivers
                .iter()
                .rev()
                .chain([&frame.this])
                .cloned()
                .collect(),
        };
        for receiver in receivers {
            if self.has_member(&receiver, call) {
                return None;
            }
            let mut fitting = extensions.clone();
            fitting.retain(|method| {
                let extended = method.parameters[0].declared_type.as_ref();
                let extended = extended.map(|ty| self.program.resolve(method.class, &ty.name));
                extended.is_some_and(|ty| self.is_instance(&receiver, &ty) == Ok(true))
            });
            let mut arguments = call.arguments.clone();
            arguments.insert(0, (None, receiver));
            if let Some(method) = self.overload(fitting, &arguments) {
                return Some(self.invoke(method, owner, arguments));
            }
        }
        None
    }

    /// In `block(pool)`, a lambda with no name for the pool may have it as its receiver.
    pub(super) fn check_for_receiver(
        &mut self,
        lambda: &Lambda,
        captured: &Frame<'a>,
        call: &Invocation<'a, '_>,
    ) {
        if captured
            .class
            .is_none_or(|class| class.file.language != Language::Kotlin)
        {
            return;
        }
        let named = match &lambda.parameters[..] {
            [only] if only.name == "it" => usize::from(
                lambda
                    .body
                    .any(&mut |expr| matches!(expr, Expr::Name(name) if name == "it")),
            ),
            parameters => parameters.len(),
        };
        if call.arguments.len() > named {
            self.may_change_pool(&call.argument(0), call_not_followed(call.name));
        }
    }

    /// The property whose custom setter this is.
    pub(super) fn property_set_by(&self, method: Method<'a>) -> Option<&'a str> {
        let property = Invocation::by_spring(&method.name, []).property("set")?;
        let field = self.program.field(method.class, &property)?;
        field.modifiers.has_setter.then_some(&field.decl.name)
    }
}
