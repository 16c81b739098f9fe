//! Fields and methods, inherited ones included.

use std::collections::HashMap;
use std::rc::Rc;

use super::{Class, Field, Method, Program};
use crate::source::{Variable, Visibility};

/// What one class declares itself, by name. A class can have thousands of members.
#[derive(Default)]
pub(super) struct Members<'a> {
    fields: HashMap<&'a str, Field<'a>>,
    methods: HashMap<&'a str, Vec<Method<'a>>>,
}

impl<'a> Program<'a> {
    fn members(&self, class: Class<'a>) -> Rc<Members<'a>> {
        let index = || {
            let mut members = Members::default();
            for field in class.fields() {
                members.fields.entry(&field.decl.name).or_insert(field);
            }
            for method in class.methods() {
                members
                    .methods
                    .entry(&method.decl.name)
                    .or_default()
                    .push(method);
            }
            Rc::new(members)
        };
        self.members
            .borrow_mut()
            .entry(class)
            .or_insert_with(index)
            .clone()
    }

    /// Every method of this name in the class and its ancestors, from the nearest.
    fn declarations(&self, class: Class<'a>, name: &str) -> Vec<Method<'a>> {
        let mut found = Vec::new();
        for ancestor in self.project_ancestors(class) {
            found.extend(
                self.members(ancestor)
                    .methods
                    .get(name)
                    .into_iter()
                    .flatten(),
            );
        }
        found
    }

    pub fn field(&self, class: Class<'a>, name: &str) -> Option<Field<'a>> {
        let mut ancestors = self.project_ancestors(class).into_iter();
        ancestors.find_map(|ancestor| self.members(ancestor).fields.get(name).copied())
    }

    /// The overloads of a name, each as the nearest ancestor declares it.
    pub fn methods_named(&self, class: Class<'a>, name: &str) -> Vec<Method<'a>> {
        let mut found: Vec<Method<'a>> = Vec::new();
        for method in self.declarations(class, name) {
            if !found.iter().any(|nearer| overrides(*nearer, method)) {
                found.push(method);
            }
        }
        found
    }

    /// The method, and then each that it overrides, from the nearest.
    pub fn and_overridden(&self, method: Method<'a>) -> Vec<Method<'a>> {
        let mut declarations = self.declarations(method.class, &method.name);
        declarations.retain(|other| *other == method || overrides(method, *other));
        declarations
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
