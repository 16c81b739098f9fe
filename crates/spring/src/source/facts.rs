//! What a Java or Kotlin file declares, in a form that knows neither language.
//!
//! Names stay as they were written. `crate::program` works out what they refer to.

use super::expr::Expr;

/// A line of a file, counted from 1.
pub type Line = u32;

/// One parsed file.
#[derive(Debug, Default)]
pub struct Unit {
    /// Empty for the default package.
    pub package: String,
    pub imports: Vec<Import>,
    /// Every type, nested and anonymous ones included. Kotlin's top-level functions and properties
    /// are the static members of one more type, of kind [`TypeKind::File`].
    pub types: Vec<TypeDecl>,
}

/// An import of a type or, as with Java's `import static`, of a member.
#[derive(Debug)]
pub struct Import {
    /// Dotted, and without any `.*`.
    pub path: String,
    /// The name that it brings into the file: the path's last part, or Kotlin's alias. `None` for `.*`.
    pub name: Option<String>,
}

/// A type as it was written, such as `Future<String>` or `java.util.List`.
///
/// Kotlin's `Unit`, `Int`, `Long`, `Double`, `Boolean` and `Any` are given Java's names (`void`, `int`, …,
/// `Object`), and its `?` is dropped. A wildcard stands as its bound, and an array as `Array<T>`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TypeName {
    pub name: String,
    pub arguments: Vec<TypeName>,
}

impl TypeName {
    pub fn plain(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            arguments: Vec::new(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TypeKind {
    Class,
    Interface,
    Annotation,
    /// Its constants are static fields, each with a `New` of the enum as its value.
    Enum,
    /// Its components are fields, and the parameters of a constructor that assigns them.
    Record,
    /// Kotlin's `object`. Its members are static.
    Object,
    /// The class that Kotlin makes for a file's top-level members.
    File,
    /// `new Runnable() { … }`, or Kotlin's `object : Runnable { … }`. Its name is empty.
    Anonymous,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Visibility {
    /// Kotlin's `internal` too.
    Public,
    Protected,
    #[default]
    Package,
    Private,
}

/// The modifiers that apply, whether they are written or implied. So an interface's method is public
/// and its field static and final. A Kotlin class or method is final unless it is `open`, `abstract`,
/// `sealed` or an `override`; a `val` is final; a nested class is static unless it is `inner`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Modifiers {
    pub visibility: Visibility,
    pub is_static: bool,
    pub is_final: bool,
    /// The word `final` is written. Kotlin's Spring plugin does not open such a declaration.
    pub is_explicitly_final: bool,
    pub is_abstract: bool,
    /// Kotlin's `suspend`.
    pub is_suspending: bool,
    /// When a field's value is worked out.
    pub timing: Timing,
    /// A Kotlin property has a setter with a body, which is among its type's methods.
    pub has_setter: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Timing {
    #[default]
    Construction,
    /// Kotlin's `by lazy`.
    FirstRead,
    /// Kotlin's `get()`.
    EachRead,
}

#[derive(Debug)]
pub struct TypeDecl {
    pub name: String,
    pub kind: TypeKind,
    /// The line of its name.
    pub line: Line,
    /// The position in [`Unit::types`] of the type around it.
    pub outer: Option<usize>,
    pub modifiers: Modifiers,
    pub annotations: Vec<Annotation>,
    pub type_parameters: Vec<String>,
    /// What it extends and implements, in the order written.
    pub supertypes: Vec<TypeName>,
    /// Kotlin's properties too, from the body and from the primary constructor. The members of a
    /// companion object are static members here.
    pub fields: Vec<Variable>,
    pub methods: Vec<MethodDecl>,
    /// Kotlin's primary constructor comes first, and starts with its call of `super` and an
    /// assignment for each `val` or `var` parameter.
    pub constructors: Vec<MethodDecl>,
    /// Java's `{ … }` and Kotlin's `init { … }`.
    pub initializers: Vec<Expr>,
    pub static_initializers: Vec<Expr>,
}

/// A method or a constructor. An annotation's attribute is a method that returns its default.
#[derive(Debug)]
pub struct MethodDecl {
    /// For a constructor, the type's.
    pub name: String,
    /// The line of its name.
    pub line: Line,
    pub modifiers: Modifiers,
    pub annotations: Vec<Annotation>,
    pub type_parameters: Vec<String>,
    pub parameters: Vec<Variable>,
    /// The last parameter takes any number of arguments. Its type is that of one of them.
    pub is_variadic: bool,
    /// `None` for a constructor, and where Kotlin infers the type.
    pub returns: Option<TypeName>,
    /// A [`Expr::Block`], or for Kotlin's `= value` a [`Expr::Return`].
    pub body: Option<Expr>,
}

/// A field, a parameter or a local variable.
#[derive(Debug)]
pub struct Variable {
    pub name: String,
    /// The line of its name.
    pub line: Line,
    pub modifiers: Modifiers,
    /// Without Kotlin's use-site targets, such as `@field:`.
    pub annotations: Vec<Annotation>,
    /// `None` where it is inferred, as with `var`.
    pub declared_type: Option<TypeName>,
    /// Its initializer, or a parameter's default. Kotlin's `by lazy { … }` and `get() = …` count.
    pub value: Option<Expr>,
}

#[derive(Debug)]
pub struct Annotation {
    /// As it was written, so it may be dotted.
    pub name: String,
    pub line: Line,
    /// An argument with no name is `value`. Several such, as Kotlin allows, are one [`Expr::Array`].
    pub arguments: Vec<(String, Expr)>,
}

impl Annotation {
    pub fn argument(&self, name: &str) -> Option<&Expr> {
        let (_, value) = self.arguments.iter().find(|(key, _)| key == name)?;
        Some(value)
    }
}
