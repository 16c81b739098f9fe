//! Handles to the declarations in the source. They are cheap to copy, and compare by identity.

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::{fmt, iter, ptr};

use crate::config::Origin;
use crate::source::{Line, MethodDecl, SourceFile, TypeDecl, TypeKind, Unit, Variable};

/// A class, interface or any other type that the project declares.
#[derive(Clone, Copy)]
pub struct Class<'a> {
    pub file: &'a SourceFile,
    pub unit: &'a Unit,
    pub decl: &'a TypeDecl,
}

/// A method or a constructor, with the type that declares it.
#[derive(Clone, Copy)]
pub struct Method<'a> {
    pub class: Class<'a>,
    pub decl: &'a MethodDecl,
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub class: Class<'a>,
    pub decl: &'a Variable,
}

/// What a type's name refers to.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Type<'a> {
    Project(Class<'a>),
    /// One with no source here, such as a library's, a primitive or a type parameter.
    Library {
        /// The simple name.
        name: String,
        /// What stands before it in an import or a dotted name. It is empty after a wildcard import.
        package: String,
    },
}

impl<'a> Class<'a> {
    /// Parses the file. One that does not parse has no types.
    pub fn all_in(file: &'a SourceFile) -> impl Iterator<Item = Self> {
        let units = file.unit().into_iter();
        units.flat_map(move |unit| unit.types.iter().map(move |decl| Self { file, unit, decl }))
    }

    /// The type at this position in the same file.
    pub fn sibling(self, index: usize) -> Self {
        let decl = &self.unit.types[index];
        Self { decl, ..self }
    }

    /// Itself, and then each type around it.
    pub fn and_outer(self) -> impl Iterator<Item = Self> {
        iter::successors(Some(self), |class| Some(class.sibling(class.outer?)))
    }

    /// The types directly inside it.
    pub fn nested(self) -> impl Iterator<Item = Self> {
        Self::all_in(self.file).filter(move |inner| inner.and_outer().nth(1) == Some(self))
    }

    /// `Outer.Inner`.
    pub fn name_in_package(self) -> String {
        let mut names = Vec::from_iter(self.and_outer().map(|class| class.decl.name.as_str()));
        names.reverse();
        names.join(".")
    }

    pub fn qualified_name(self) -> String {
        match self.unit.package.as_str() {
            "" => self.name_in_package(),
            package => format!("{package}.{}", self.name_in_package()),
        }
    }

    /// The simple name, which for an anonymous class is that of the type around it.
    pub fn shown_name(self) -> &'a str {
        let mut names = self.and_outer().map(|class| class.decl.name.as_str());
        names.find(|name| !name.is_empty()).unwrap_or_default()
    }

    /// The methods that it declares itself.
    pub fn methods(self) -> impl Iterator<Item = Method<'a>> {
        let methods = self.decl.methods.iter();
        methods.map(move |decl| Method { class: self, decl })
    }

    pub fn constructors(self) -> impl Iterator<Item = Method<'a>> {
        let constructors = self.decl.constructors.iter();
        constructors.map(move |decl| Method { class: self, decl })
    }

    pub fn fields(self) -> impl Iterator<Item = Field<'a>> {
        let fields = self.decl.fields.iter();
        fields.map(move |decl| Field { class: self, decl })
    }

    pub fn is_interface(self) -> bool {
        self.kind == TypeKind::Interface
    }

    /// Whether it can have instances of its own.
    pub fn is_concrete(self) -> bool {
        let has_none = matches!(
            self.kind,
            TypeKind::Interface | TypeKind::Annotation | TypeKind::File
        );
        !has_none && !self.modifiers.is_abstract
    }

    /// A line of its file.
    pub fn origin(self, line: Line) -> Origin {
        Origin::File {
            name: self.file.path.as_str().into(),
            line: line as usize,
        }
    }
}

impl Method<'_> {
    pub fn origin(self) -> Origin {
        self.class.origin(self.line)
    }

    /// Whether a call with this many arguments could be of it.
    pub fn takes(self, count: usize) -> bool {
        let required = self
            .parameters
            .iter()
            .filter(|parameter| parameter.value.is_none());
        count + usize::from(self.is_variadic) >= required.count()
            && (count <= self.parameters.len() || self.is_variadic)
    }
}

impl fmt::Display for Method<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.class.shown_name(), self.name)
    }
}

impl<'a> Type<'a> {
    /// From a simple or a qualified name.
    pub fn library(name: &str) -> Self {
        let (package, name) = name.rsplit_once('.').unwrap_or(("", name));
        Self::Library {
            name: name.into(),
            package: package.into(),
        }
    }

    pub fn class(&self) -> Option<Class<'a>> {
        match self {
            Self::Project(class) => Some(*class),
            Self::Library { .. } => None,
        }
    }

    pub fn simple_name(&self) -> &str {
        match self {
            Self::Project(class) => &class.decl.name,
            Self::Library { name, .. } => name,
        }
    }
}

macro_rules! handle {
    ($handle:ident, $decl:ty) => {
        impl Deref for $handle<'_> {
            type Target = $decl;

            fn deref(&self) -> &$decl {
                self.decl
            }
        }

        impl PartialEq for $handle<'_> {
            fn eq(&self, other: &Self) -> bool {
                ptr::eq(self.decl, other.decl)
            }
        }

        impl Eq for $handle<'_> {}

        impl Hash for $handle<'_> {
            fn hash<H: Hasher>(&self, state: &mut H) {
                ptr::hash(self.decl, state);
            }
        }

        impl fmt::Debug for $handle<'_> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.decl.name)
            }
        }
    };
}

handle!(Class, TypeDecl);
handle!(Method, MethodDecl);
handle!(Field, Variable);
