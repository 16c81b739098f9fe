//! Finds a project's files, and reduces those that matter to plain facts.

mod expr;
mod facts;
mod file;
mod index;
mod java;
mod kotlin;
mod layout;
#[cfg(test)]
mod mutation;
#[cfg(test)]
mod show;
mod sources;
#[cfg(test)]
mod tests;
mod tree;
mod walk;
mod xml;
mod xml_facts;

pub use expr::{Argument, Call, Expr, If, Lambda, New, Operator, Scope};
pub use facts::{
    Annotation, Import, Line, MethodDecl, Modifiers, Timing, TypeDecl, TypeKind, TypeName, Unit,
    Variable, Visibility,
};
pub use file::{Language, SourceFile};
pub use sources::{Skipped, Sources};
pub use xml_facts::{XmlBean, XmlElement};
