//! The part of a file's outline that comes from calls, and from the functions passed to them.

use std::mem;

use super::idioms::{self, Effect};
use super::outline::{Boundary, CallSite, Place, Term, ValueId};
use super::walk::Walker;
use crate::source::{Call, Expr};

impl<'a> Walker<'a> {
    pub fn call(&mut self, call: &'a Call) -> ValueId {
        let receiver = call.target.as_ref().map(|target| self.value(target));
        let receiver = receiver.or_else(|| self.local_function(&call.name));
        let mut arguments = Vec::new();
        let mut mapped = Vec::new();
        for argument in &call.arguments {
            arguments.push(match &argument.value {
                function @ (Expr::Lambda(_) | Expr::MethodRef(_)) => {
                    mapped.extend(self.passed_function(function, call, receiver));
                    self.add(Term::Unknown)
                }
                Expr::New(new) if new.body.is_some() => {
                    self.construction(new, self.place_inside(call))
                }
                other => self.value(other),
            });
        }
        let result = self.record(call, false, receiver, arguments);
        for value in mapped {
            self.flow.connect(value, result);
        }
        self.place.boundary = match (call.name.as_str(), receiver, call.arguments.len()) {
            ("getTransaction", Some(manager), 1) => Boundary::OpenedBy(manager),
            (
                "commit" | "rollback" | "isActualTransactionActive" | "isSynchronizationActive",
                ..,
            ) => Boundary::Unknown,
            _ => self.place.boundary,
        };
        result
    }

    /// A lambda or a method reference that is no argument of a call.
    pub fn stored_function(&mut self, function: &'a Expr) -> ValueId {
        for value in self.function(function, self.later(), None) {
            self.flow.read(value);
        }
        self.add(Term::Unknown)
    }

    /// Returns the values that the function gives to the call's result.
    fn passed_function(
        &mut self,
        function: &'a Expr,
        call: &'a Call,
        receiver: Option<ValueId>,
    ) -> Vec<ValueId> {
        let items = receiver.filter(|_| idioms::visits_items(&call.name));
        let item = items.map(|items| self.holding(Term::Element(items), &[items]));
        let place = self.place_inside(call);
        let results = self.function(function, place, item);
        let is_mapped = idioms::effect(&call.name, call.arguments.len()) == Effect::Maps;
        // An `execute` returns its function's value, or has no use for it.
        let is_followed = is_mapped && place.is_inline || call.name == "execute";
        if !is_followed && !idioms::drops_result(&call.name) {
            results.iter().for_each(|&value| self.flow.read(value));
        }
        let is_passed_on = is_mapped || matches!(call.name.as_str(), "thenCompose" | "execute");
        if is_passed_on { results } else { Vec::new() }
    }

    /// Walks a lambda or a method reference, and returns what it may return.
    pub fn function(
        &mut self,
        function: &'a Expr,
        place: Place<'a>,
        item: Option<ValueId>,
    ) -> Vec<ValueId> {
        match function {
            Expr::Lambda(lambda) => self.at(place, |walker| {
                for (position, parameter) in lambda.parameters.iter().enumerate() {
                    let item = item.filter(|_| position + 1 == lambda.parameters.len());
                    let argument = item.unwrap_or_else(|| walker.add(Term::Unknown));
                    walker.declare(parameter, Some(argument));
                }
                let outer = mem::take(&mut walker.returned);
                let value = walker.value(&lambda.body);
                walker.returned.push(value);
                mem::replace(&mut walker.returned, outer)
            }),
            Expr::MethodRef(call) => {
                let receiver = call.target.as_ref().map(|target| self.value(target));
                let target = call.target.as_ref().and_then(Expr::dotted_name);
                let last = target.as_deref().and_then(|it| it.rsplit('.').next());
                let is_type = matches!(
                    last,
                    Some("Future" | "CompletableFuture" | "ListenableFuture")
                );
                self.at(place, |walker| match item {
                    // As in `CompletableFuture::join`, where the item is the receiver.
                    Some(_) if is_type => vec![walker.record(call, true, item, Vec::new())],
                    _ => vec![walker.record(call, true, receiver, Vec::from_iter(item))],
                })
            }
            _ => Vec::new(),
        }
    }

    /// Where a function runs that is passed to this call.
    fn place_inside(&self, call: &Call) -> Place<'a> {
        let name = call.name.as_str();
        let is_lazy = self.is_reactive && !idioms::drops_result(name);
        let visits_now = idioms::visits_items(name) && !is_lazy && !is_parallel(call);
        if visits_now || idioms::calls_at_once(name) {
            self.place
        } else {
            Place {
                boundary: Boundary::PassedTo(call),
                ..self.later()
            }
        }
    }

    fn record(
        &mut self,
        call: &'a Call,
        is_reference: bool,
        receiver: Option<ValueId>,
        arguments: Vec<ValueId>,
    ) -> ValueId {
        let index = self.outline.calls.len();
        let result = self.add(Term::Result(index));
        self.outline.positions.insert(call, index);
        self.follow_futures(call, receiver.or(self.subject()), &arguments, result);
        self.outline
            .calls_named
            .entry(&call.name)
            .or_default()
            .push(index);
        let Self {
            place,
            is_conditional,
            ..
        } = *self;
        self.outline.calls.push(CallSite {
            call,
            is_reference,
            receiver,
            arguments,
            result,
            place,
            is_conditional,
        });
        result
    }

    fn follow_futures(
        &mut self,
        call: &Call,
        receiver: Option<ValueId>,
        arguments: &[ValueId],
        result: ValueId,
    ) {
        let effect = idioms::effect(&call.name, arguments.len());
        for &argument in arguments {
            match (effect, receiver) {
                (Effect::Combines, _) => self.flow.connect(argument, result),
                (Effect::Stores, Some(collection)) => self.flow.connect(argument, collection),
                _ => {}
            }
            if !(effect == Effect::Stores && receiver.is_some_and(|it| self.is_own_collection(it)))
            {
                self.flow.read(argument);
            }
        }
        let Some(receiver) = receiver else { return };
        match effect {
            // This `get` is that of an `Optional`, and gives the future.
            Effect::Waits if self.is_mapped(receiver) => self.flow.connect(receiver, result),
            Effect::Waits => self.flow.wait(receiver, self.place),
            Effect::Repackages => self.flow.connect(receiver, result),
            Effect::Derives | Effect::Combines => {
                self.flow.connect(receiver, result);
                self.flow.read(receiver);
            }
            Effect::Stores if self.is_own_collection(receiver) => {}
            Effect::Stores | Effect::Maps | Effect::Other => self.flow.read(receiver),
        }
    }

    /// Whether it is a variable that holds a new list, which no other code can read.
    fn is_own_collection(&self, value: ValueId) -> bool {
        let term = |value: ValueId| &self.outline.values[value].term;
        let Term::Variable(_, values) = term(value) else {
            return false;
        };
        match values[..] {
            [only] => match term(only) {
                Term::New(new, _) => new.class.name.ends_with("List") && new.body.is_none(),
                Term::Result(index) => self.outline.calls[*index].call.name == "mutableListOf",
                _ => false,
            },
            _ => false,
        }
    }

    fn is_mapped(&self, value: ValueId) -> bool {
        match self.outline.values[value].term {
            Term::Result(index) => self.outline.calls[index].call.name == "map",
            _ => false,
        }
    }
}

/// Whether the call is on a parallel stream, whose functions run on other threads.
fn is_parallel(mut call: &Call) -> bool {
    while let Some(Expr::Call(earlier)) = &call.target {
        if earlier.name.starts_with("parallel") {
            return true;
        }
        call = earlier;
    }
    false
}
