//! The code in a method, a field's initializer or an XML bean. A statement is an expression too.

use super::facts::{Annotation, Line, TypeName, Variable};

/// Parentheses, labels, `synchronized` and Kotlin's `!!` leave no trace, and `?.` is a plain `.`.
#[derive(Debug)]
pub enum Expr {
    /// An `int` or a `long`.
    Int(i64),
    Float(f64),
    /// With its escapes resolved. A Kotlin template is a chain of [`Operator::Add`] that starts with one.
    Text(String),
    Bool(bool),
    Null,
    /// A variable, a type or the start of a package.
    Name(String),
    /// `this`, or with the name of `Outer.this` and `this@Outer`.
    This(Option<String>),
    Super,
    /// `target.name`. In Kotlin this is also how a getter is called.
    Field(Box<Expr>, String),
    Call(Box<Call>),
    New(Box<New>),
    Lambda(Box<Lambda>),
    /// `target::name`, with no arguments. Kotlin's `::name` has no target.
    MethodRef(Box<Call>),
    /// `X.class`, `X::class` and `X::class.java`.
    ClassLiteral(TypeName),
    /// `{a, b}`, `new X[] {a, b}`, and Kotlin's `[a, b]` and `arrayOf(a, b)`.
    Array(Vec<Expr>),
    Annotation(Box<Annotation>),
    Not(Box<Expr>),
    /// `-a` is `0 - a`.
    Binary(Operator, Box<Expr>, Box<Expr>),
    /// Target and value. `a += 1` and `a++` are `a = a + 1`. In Kotlin this is also how a setter is called.
    Assign(Box<Expr>, Box<Expr>),
    Cast(TypeName, Box<Expr>),
    /// `a instanceof X`. A pattern's variable is a [`Expr::Local`] with a cast, before the statement.
    InstanceOf(Box<Expr>, TypeName),
    /// `if`, and `a ? b : c`.
    If(Box<If>),
    Local(Box<Variable>),
    /// Statements, whose values are dropped, and then the block's own value, if it has one: the last
    /// expression of a Kotlin lambda, or of a branch that is used as a value.
    Block(Vec<Expr>, Option<Box<Expr>>),
    /// Code that may run any number of times, or not at all: a loop with its variable, a `catch`, the
    /// cases of a `switch` or `when`. A `try` is a block of its body, one of these and its `finally`.
    Maybe(Vec<Expr>),
    /// It leaves the nearest lambda or method. In Kotlin, so does a `return@label`.
    Return(Option<Box<Expr>>),
    Throw(Box<Expr>),
    Scope(Box<Scope>),
    /// Text in XML, in which Spring expands `${…}` and `#{…}`.
    Template(String),
    /// `ref="name"` in XML.
    BeanRef(String),
    /// Anything else, with the expressions in it. Its value is not known.
    Other(Vec<Expr>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    And,
    Or,
    /// Kotlin's `?:`.
    OrIfNull,
}

/// A constructor's `super(…)` and `this(…)` are calls with those names and no target.
#[derive(Debug)]
pub struct Call {
    pub target: Option<Expr>,
    pub name: String,
    pub type_arguments: Vec<TypeName>,
    /// Kotlin's trailing lambda is the last.
    pub arguments: Vec<Argument>,
    /// The line of the name.
    pub line: Line,
}

#[derive(Debug)]
pub struct Argument {
    /// Kotlin's `name = value`, and the `name` of an XML `constructor-arg`.
    pub name: Option<String>,
    pub value: Expr,
}

/// In Kotlin, a call whose name starts with a capital.
#[derive(Debug)]
pub struct New {
    pub class: TypeName,
    pub arguments: Vec<Argument>,
    /// For an anonymous class, its position in the unit's types.
    pub body: Option<usize>,
    pub line: Line,
}

#[derive(Debug)]
pub struct Lambda {
    /// A Kotlin lambda that names none has `it`.
    pub parameters: Vec<Variable>,
    /// An expression, whose value the lambda returns, or a [`Expr::Block`].
    pub body: Expr,
}

#[derive(Debug)]
pub struct If {
    pub condition: Expr,
    pub then: Expr,
    pub otherwise: Option<Expr>,
}

/// Kotlin's `apply`, `also`, `let`, `run` and `with`, and an XML bean with its properties: code that
/// runs once, at once, on a subject.
#[derive(Debug)]
pub struct Scope {
    pub subject: Expr,
    /// What the body calls the subject. With `None` it is `this`, and the target of unqualified names.
    pub name: Option<String>,
    pub body: Expr,
    /// The value is the subject, as with `apply` and `also`. Otherwise it is the body's.
    pub yields_subject: bool,
}

impl Expr {
    /// The expressions directly inside this one, in the order that they are evaluated. The members
    /// of an anonymous class are not among them.
    pub fn children(&self) -> Vec<&Expr> {
        fn values(arguments: &[Argument]) -> impl Iterator<Item = &Expr> {
            arguments.iter().map(|argument| &argument.value)
        }
        match self {
            Self::Int(_)
            | Self::Float(_)
            | Self::Text(_)
            | Self::Bool(_)
            | Self::Null
            | Self::Name(_)
            | Self::This(_)
            | Self::Super
            | Self::ClassLiteral(_)
            | Self::Annotation(_)
            | Self::Template(_)
            | Self::BeanRef(_) => Vec::new(),
            Self::Field(inner, _)
            | Self::Not(inner)
            | Self::Cast(_, inner)
            | Self::InstanceOf(inner, _)
            | Self::Throw(inner) => vec![inner],
            Self::Call(call) | Self::MethodRef(call) => {
                call.target.iter().chain(values(&call.arguments)).collect()
            }
            Self::New(new) => values(&new.arguments).collect(),
            Self::Lambda(lambda) => vec![&lambda.body],
            Self::Array(items) | Self::Maybe(items) | Self::Other(items) => items.iter().collect(),
            Self::Binary(_, left, right) | Self::Assign(left, right) => vec![left, right],
            Self::If(branch) => [&branch.condition, &branch.then]
                .into_iter()
                .chain(&branch.otherwise)
                .collect(),
            Self::Local(variable) => variable.value.iter().collect(),
            Self::Block(statements, value) => statements.iter().chain(value.as_deref()).collect(),
            Self::Return(value) => value.as_deref().into_iter().collect(),
            Self::Scope(scope) => vec![&scope.subject, &scope.body],
        }
    }

    /// Whether this expression, or any inside it, passes `test`.
    pub fn any(&self, test: &mut impl FnMut(&Expr) -> bool) -> bool {
        test(self) || self.children().into_iter().any(|child| child.any(test))
    }

    /// `a.b.C`, if the expression is only names and dots.
    pub fn dotted_name(&self) -> Option<String> {
        match self {
            Self::Name(name) => Some(name.clone()),
            Self::Field(target, name) => Some(format!("{}.{name}", target.dotted_name()?)),
            _ => None,
        }
    }
}
