//! The calls in one file, and the values that they are made on and with.
//!
//! An outline comes from that file alone. Local variables are resolved, and other names are not,
//! since that would parse every file that a method mentions.

use std::cell::RefCell;
use std::ops::{Deref, Range};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::futures::Fate;
use super::overloads::Callee;
use super::types::StaticType;
use crate::program::{Class, Field, Method};
use crate::source::{Call, New, TypeName, Variable};

/// A position in [`Outline::values`].
pub type ValueId = usize;

#[derive(Default)]
pub struct Outline<'a> {
    pub values: Vec<Value<'a>>,
    pub scopes: Vec<Scope<'a>>,
    pub calls: Vec<CallSite<'a>>,
    /// The positions in `calls` of those with each name.
    pub calls_named: FxHashMap<&'a str, Vec<usize>>,
    /// The position in `calls` of each, by its address.
    pub positions: FxHashMap<*const Call, usize>,
    /// Each `new`, by the simple name of its class.
    pub constructions: FxHashMap<&'a str, Vec<ValueId>>,
    pub bodies: FxHashMap<Method<'a>, Body>,
    pub initial_values: FxHashMap<Field<'a>, ValueId>,
    /// The target and the value of each assignment to a field, by the field's name.
    pub assigned: FxHashMap<&'a str, Vec<(ValueId, ValueId)>>,
    /// What becomes of each of `values`, if it holds a future.
    pub fates: Vec<Fate<'a>>,
    /// The answers so far, for each value and for each call.
    pub types: RefCell<FxHashMap<ValueId, Option<StaticType<'a>>>>,
    pub callees: RefCell<FxHashMap<usize, Option<Callee<'a>>>>,
}

pub struct Body {
    /// Positions in [`Outline::calls`], with those in its lambdas and anonymous classes.
    pub calls: Range<usize>,
    pub returned: Vec<ValueId>,
}

/// What gives names their meaning.
#[derive(Clone)]
pub struct Scope<'a> {
    pub class: Class<'a>,
    pub method: Option<Method<'a>>,
    /// Kotlin's implicit receivers, with the innermost last.
    pub subjects: Vec<ValueId>,
}

pub struct Value<'a> {
    pub term: Term<'a>,
    /// A position in [`Outline::scopes`].
    pub scope: usize,
}

/// Where a value comes from.
pub enum Term<'a> {
    Unknown,
    Null,
    /// A value of the JDK's type of this name.
    Literal(&'static str),
    ClassLiteral(&'a TypeName),
    This(Class<'a>),
    Super,
    /// A field or a type.
    Name(&'a str),
    Field(ValueId, &'a str),
    /// A position in [`Outline::calls`].
    Result(usize),
    /// With its arguments.
    New(&'a New, Vec<ValueId>),
    /// What the callers of a method or a constructor pass at this position.
    Argument(Method<'a>, usize),
    Cast(&'a TypeName, ValueId),
    /// A parameter or a local variable, with each value that it is given.
    Variable(&'a Variable, Vec<ValueId>),
    /// One of these, as with `a ? b : c`.
    Either(Vec<ValueId>),
    /// An item of a collection, an array, a stream or an `Optional`.
    Element(ValueId),
}

/// A call, or a method reference.
pub struct CallSite<'a> {
    pub call: &'a Call,
    pub is_reference: bool,
    pub receiver: Option<ValueId>,
    /// For a method reference, those that it is known to be called with.
    pub arguments: Vec<ValueId>,
    pub result: ValueId,
    pub place: Place<'a>,
    /// The method may end without making the call.
    pub is_conditional: bool,
}

/// When and where a piece of code runs.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    /// The method of a named class that holds it. `None` in an initializer.
    pub method: Option<Method<'a>>,
    /// It runs on that method's thread, before the method ends.
    pub is_inline: bool,
    pub boundary: Boundary,
}

/// The nearest thing in a method that decides which transaction its code is in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Boundary {
    Method,
    /// An earlier `getTransaction` on this value, which may be a transaction manager.
    OpenedBy(ValueId),
    /// The code is in a function that is passed to the call with this address.
    PassedTo(*const Call),
    /// The code may run after the transaction, or has checked for one itself.
    Unknown,
}

/// A call, with the outline that it is in.
#[derive(Clone)]
pub struct Site<'a> {
    pub outline: Rc<Outline<'a>>,
    pub index: usize,
}

impl<'a> Outline<'a> {
    pub fn scope_of(&self, value: ValueId) -> &Scope<'a> {
        &self.scopes[self.values[value].scope]
    }

    pub fn site(self: &Rc<Self>, index: usize) -> Site<'a> {
        let outline = self.clone();
        Site { outline, index }
    }

    pub fn sites_named(self: &Rc<Self>, name: &str) -> Vec<Site<'a>> {
        let positions = self.calls_named.get(name).into_iter().flatten();
        positions.map(|&index| self.site(index)).collect()
    }
}

impl<'a> Site<'a> {
    pub fn name(&self) -> &'a str {
        &self.call.name
    }

    /// The innermost class around it, which may be anonymous.
    pub fn class(&self) -> Class<'a> {
        self.outline.scope_of(self.result).class
    }

    pub fn fate(&self) -> Fate<'a> {
        self.outline.fates[self.result]
    }
}

impl<'a> Deref for Site<'a> {
    type Target = CallSite<'a>;

    fn deref(&self) -> &CallSite<'a> {
        &self.outline.calls[self.index]
    }
}
