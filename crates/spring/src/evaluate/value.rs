//! The interpreter's values, objects and frames.

use std::collections::HashMap;
use std::rc::Rc;

use crate::config::Origin;
use crate::program::{Class, Type};
use crate::settled::Unknown;
use crate::source::{Call, Lambda, Line};

/// A number or a text that came from configuration has the origin of its key.
#[derive(Clone)]
pub enum Value<'a> {
    Int(i64, Option<Origin>),
    Float(f64),
    Text(Rc<str>, Option<Origin>),
    Bool(bool),
    Null,
    /// A `java.time.Duration`, or the length of a `TimeUnit`, in nanoseconds.
    Duration(i128),
    /// A position among the evaluator's objects.
    Object(usize),
    Closure(Rc<Closure<'a>>),
    /// A type's name before a static member, or a class literal.
    Type(Type<'a>),
    /// A bean that is made only if the code uses it.
    Injected(Rc<Injection<'a>>),
    Unknown(Unknown),
}

pub enum Closure<'a> {
    Lambda(&'a Lambda, Frame<'a>),
    /// The call, and its target's value.
    MethodRef(&'a Call, Option<Value<'a>>, Frame<'a>),
}

pub struct Injection<'a> {
    pub wanted: Option<Type<'a>>,
    pub qualifier: Option<String>,
    /// The name of the field or parameter, which decides between several candidates.
    pub name: String,
}

pub struct Object<'a> {
    pub class: Option<Class<'a>>,
    /// The simple name of the library class that it is or extends. It is empty if there is none.
    pub library: String,
    /// The fields that the project's class declares.
    pub fields: HashMap<String, Value<'a>>,
    /// The library class's state, by JavaBean name, with the place that set it.
    pub properties: HashMap<String, (Value<'a>, Origin)>,
    /// What an anonymous class sees around it.
    pub captured: Option<Frame<'a>>,
    /// Calls of its `@Bean` methods give the beans, as in a `@Configuration` class.
    pub has_bean_proxy: bool,
    /// Code that is not followed has had it, and may have changed it.
    pub escaped: Option<Unknown>,
    /// The classes whose code made or kept it, and so could shut it down.
    pub holders: Vec<Class<'a>>,
    pub origin: Origin,
    pub born: usize,
}

/// The state of one running method.
#[derive(Clone)]
pub struct Frame<'a> {
    /// `None` in XML.
    pub class: Option<Class<'a>>,
    pub this: Value<'a>,
    /// The subjects of Kotlin's `apply`, `run` and `with`, the innermost last.
    pub receivers: Vec<Value<'a>>,
    pub locals: Vec<Local<'a>>,
    /// What the `return` statements so far have given.
    pub returned: Option<Value<'a>>,
    pub has_ended: bool,
    /// In a Kotlin setter, the property whose storage `field` stands for.
    pub backing_field: Option<&'a str>,
    /// In XML, the file's path.
    pub path: Option<Rc<str>>,
}

#[derive(Clone)]
pub struct Local<'a> {
    pub name: &'a str,
    pub value: Value<'a>,
    pub born: usize,
}

#[derive(Clone)]
pub struct Doubt {
    /// The time at which it began. Writes to anything newer are as certain as that thing itself.
    pub since: usize,
    pub why: Unknown,
}

impl<'a> Value<'a> {
    pub(super) fn int(number: impl Into<i64>) -> Self {
        Self::Int(number.into(), None)
    }

    pub(super) fn unknown(reason: impl Into<String>) -> Self {
        Self::Unknown(Unknown::because(reason))
    }

    /// Why this is not the kind of value that was wanted.
    pub fn into_unknown(self) -> Unknown {
        match self {
            Self::Unknown(unknown) => unknown,
            _ => Unknown::because("it comes from an expression that is not followed"),
        }
    }

    /// Whether the two are certainly equal or certainly different.
    pub fn equals(&self, other: &Self) -> Option<bool> {
        Some(match (self, other) {
            (Self::Unknown(_) | Self::Injected(_), _)
            | (_, Self::Unknown(_) | Self::Injected(_)) => return None,
            (Self::Int(a, _), Self::Int(b, _)) => a == b,
            (Self::Text(a, _), Self::Text(b, _)) => a == b,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Duration(a), Self::Duration(b)) => a == b,
            (Self::Object(a), Self::Object(b)) => a == b,
            (Self::Closure(a), Self::Closure(b)) => Rc::ptr_eq(a, b),
            (Self::Null, Self::Null) => true,
            (Self::Null, _) | (_, Self::Null) => false,
            _ => return None,
        })
    }

    /// The value if it may be this one or `other`.
    pub(super) fn or_else(self, other: &Self, why: &Unknown) -> Self {
        match self.equals(other) {
            Some(true) => self,
            _ => Self::unknown(&why.reason),
        }
    }
}

impl<'a> Frame<'a> {
    pub fn new(class: Option<Class<'a>>, this: Value<'a>) -> Self {
        Self {
            class,
            this,
            receivers: Vec::new(),
            locals: Vec::new(),
            returned: None,
            has_ended: false,
            backing_field: None,
            path: None,
        }
    }

    pub fn origin(&self, line: Line) -> Origin {
        match (self.class, &self.path) {
            (Some(class), _) => class.origin(line),
            (None, Some(name)) => Origin::File {
                name: name.clone(),
                line: line as usize,
            },
            (None, None) => Origin::Default,
        }
    }
}
