//! Fields and methods, inherited ones included.

use super::{Class, Field, Method, Program};
use crate::source::{Variable, Visibility};

impl<'a> Program<'a> {
    pub fn field(&self, class: Class<'a>, name: &str) -> Option<Field<'a>> {
        let mut fields = self
            .project_ancestors(class)
            .into_iter()
            .flat_map(Class::fields);
        fields.find(|field| field.name == name)
    }

    /// The overloads of a name, each as the nearest ancestor declares it.
    pub fn methods_named(&self, class: Class<'a>, name: &str) -> Vec<Method<'a>> {
        let mut found: Vec<Method<'a>> = Vec::new();
        for method in self
            .project_ancestors(class)
            .into_iter()
            .flat_map(Class::methods)
        {
            if method.name == name && !found.iter().any(|nearer| overrides(*nearer, method)) {
                found.push(method);
            }
        }
        found
    }

    /// The method, and then each that it overrides, from the nearest.
    pub fn and_overridden(&self, method: Method<'a>) -> Vec<Method<'a>> {
        let inherited = self
            .project_ancestors(method.class)
            .into_iter()
            .flat_map(Class::methods);
        inherited
            .filter(|other| *other == method || overrides(method, *other))
            .collect()
    }

    /// What runs when `method` is called on an object of exactly this class.
    pub fn implementation(&self, class: Class<'a>, method: Method<'a>) -> Method<'a> {
        let mut overloads = self.methods_named(class, &method.name).into_iter();
        overloads
            .find(|other| *other == method || overrides(*other, method))
            .unwrap_or(method)
    }
}

/// Whether `method` overrides `inherited`, which an ancestor of its class declares.
fn overrides(method: Method<'_>, inherited: Method<'_>) -> bool {
    let is_same_type = |(ours, theirs): (&Variable, &Variable)| {
        let theirs = simple_type(theirs);
        let mut generic = inherited
            .class
            .decl
            .type_parameters
            .iter()
            .chain(&inherited.decl.type_parameters);
        simple_type(ours) == theirs || generic.any(|name| name == theirs)
    };
    method.name == inherited.name
        && method.class != inherited.class
        && inherited.modifiers.visibility != Visibility::Private
        && method.parameters.len() == inherited.parameters.len()
        && method
            .parameters
            .iter()
            .zip(&inherited.parameters)
            .all(is_same_type)
}

fn simple_type(parameter: &Variable) -> &str {
    let written = parameter.declared_type.as_ref();
    written.map_or("", |ty| super::simple_name(&ty.name))
}
