//! Finds a project's files, and reduces those that matter to plain facts.

mod expr;
mod facts;
mod xml_facts;

pub use expr::{Argument, Call, Expr, If, Lambda, New, Operator, Scope};
pub use facts::{
    Annotation, Import, Line, MethodDecl, Modifiers, TypeDecl, TypeKind, TypeName, Unit, Variable,
    Visibility,
};
pub use xml_facts::{XmlBean, XmlElement, XmlItem};
