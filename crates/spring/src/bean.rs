//! The definition of a bean: its names, its flags and how it is made.

use crate::config::Origin;
use crate::program::{Class, Method, Type};
use crate::settled::Unknown;
use crate::source::{Expr, XmlElement};

pub struct Bean<'a> {
    /// The first is its name, and the rest are aliases. There is at least one.
    pub names: Vec<String>,
    /// The values of its `@Qualifier` annotations.
    pub qualifiers: Vec<String>,
    /// The type that Spring knows it by before it is made.
    pub declared: Type<'a>,
    pub maker: Maker<'a>,
    pub is_primary: bool,
    /// It has `@Fallback`, and so gives way to any other.
    pub is_fallback: bool,
    pub is_lazy: bool,
    pub is_default_candidate: bool,
    pub presence: Presence<'a>,
    /// Set if XML changes it in a way that is not followed.
    pub changed: Option<Unknown>,
    pub origin: Origin,
}

#[derive(Clone, Copy)]
pub enum Maker<'a> {
    Constructor(Class<'a>),
    /// A `@Bean` method, called on an instance of `owner`, which may inherit it.
    Method {
        owner: Class<'a>,
        method: Method<'a>,
    },
    Xml(&'a Expr),
    /// `<task:executor>` or `<task:scheduler>`.
    XmlTask(&'a XmlElement),
    BootExecutor,
    BootScheduler,
    /// A library adds it, and its settings are not read. This names the library.
    Library(&'static str),
}

/// What a bean's existence depends on.
#[derive(Clone, Default)]
pub struct Presence<'a> {
    /// The conditions that the source does not settle.
    pub doubts: Vec<Unknown>,
    /// It exists only if none of these earlier beans does.
    pub unless: Vec<usize>,
    /// The auto-configuration class that brought it in. Such beans are registered after the others.
    pub auto_configuration: Option<Class<'a>>,
}

impl<'a> Bean<'a> {
    pub fn new(
        name: impl Into<String>,
        declared: Type<'a>,
        maker: Maker<'a>,
        origin: Origin,
    ) -> Self {
        Self {
            names: vec![name.into()],
            qualifiers: Vec::new(),
            declared,
            maker,
            is_primary: false,
            is_fallback: false,
            is_lazy: false,
            is_default_candidate: true,
            presence: Presence::default(),
            changed: None,
            origin,
        }
    }

    pub fn name(&self) -> &str {
        &self.names[0]
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.names.iter().any(|own| own == name)
    }

    /// The class whose code makes it.
    pub fn class(&self) -> Option<Class<'a>> {
        match self.maker {
            Maker::Constructor(class) | Maker::Method { owner: class, .. } => Some(class),
            _ => None,
        }
    }
}

impl Presence<'_> {
    /// Together with that of the class or scan that brings the bean in.
    pub fn within(mut self, outer: &Self) -> Self {
        self.doubts.extend(outer.doubts.iter().cloned());
        self.unless.extend(&outer.unless);
        self.auto_configuration = outer.auto_configuration;
        self
    }

    pub fn doubting(mut self, why: Unknown) -> Self {
        self.doubts.push(why);
        self
    }

    pub fn is_certain(&self) -> bool {
        self.doubts.is_empty() && self.unless.is_empty()
    }
}

/// `Mailer` becomes `mailer`, and `URLMailer` stays, as in JavaBeans.
pub fn decapitalize(name: &str) -> String {
    let mut letters = name.chars();
    match (letters.next(), letters.clone().next()) {
        (Some(first), second) if !second.is_some_and(char::is_uppercase) => {
            first.to_lowercase().chain(letters).collect()
        }
        _ => name.into(),
    }
}
