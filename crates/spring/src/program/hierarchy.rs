//! Supertypes and subtypes.

use std::collections::HashSet;
use std::rc::Rc;

use super::{Class, Program, Type, library};
use crate::source::{Language, SourceFile};

/// Real hierarchies are far shallower. Without a limit, a generated chain of classes would
/// take time in the square of its length.
const MAX_ANCESTORS: usize = 64;

impl<'a> Program<'a> {
    /// What it extends and implements itself.
    pub fn supertypes(&self, class: Class<'a>) -> impl Iterator<Item = Type<'a>> {
        let names = class.decl.supertypes.iter();
        names.map(move |name| self.resolve(class, &name.name))
    }

    /// Itself, then its superclasses from the nearest, then the interfaces of all of those. A
    /// library type's own supertypes are not listed.
    pub fn ancestors(&self, class: Class<'a>) -> Rc<[Type<'a>]> {
        if let Some(known) = self.ancestors.borrow().get(&class) {
            return known.clone();
        }
        let mut found = vec![Type::Project(class)];
        // Resolving a supertype's name can ask for the ancestors again.
        self.ancestors
            .borrow_mut()
            .insert(class, found.as_slice().into());
        let mut next = 0;
        while let Some(current) = found.get(next).filter(|_| next < MAX_ANCESTORS) {
            next += 1;
            for parent in current
                .class()
                .into_iter()
                .flat_map(|class| self.supertypes(class))
            {
                if !found.contains(&parent) {
                    found.push(parent);
                }
            }
        }
        found[1..].sort_by_key(|ancestor| ancestor.class().is_none_or(Class::is_interface));
        let found: Rc<[_]> = found.into();
        self.ancestors.borrow_mut().insert(class, found.clone());
        found
    }

    /// Those of [`Self::ancestors`] that have source.
    pub fn project_ancestors(&self, class: Class<'a>) -> Vec<Class<'a>> {
        self.ancestors(class)
            .iter()
            .filter_map(Type::class)
            .collect()
    }

    /// Whether a type is, extends or implements the library type of this simple name.
    pub fn extends(&self, subtype: &Type<'a>, name: &str) -> bool {
        let is_match = |ty: &Type<'_>| {
            ty.known_name()
                .is_some_and(|known| library::extends(known, name))
        };
        match subtype {
            Type::Project(class) => self.ancestors(*class).iter().any(is_match),
            library => is_match(library),
        }
    }

    /// Whether a value of one type can be used as the other.
    pub fn is_assignable(&self, subtype: &Type<'a>, to: &Type<'a>) -> bool {
        match (subtype.class(), to) {
            (class, Type::Project(parent)) => {
                class.is_some_and(|class| self.is_subclass(class, *parent))
            }
            _ if to.is("Object")
                || to
                    .known_name()
                    .is_some_and(|name| self.extends(subtype, name)) =>
            {
                true
            }
            (Some(class), _) => self.ancestors(class).iter().any(|ancestor| {
                ancestor.class().is_none() && ancestor.simple_name() == to.simple_name()
            }),
            (None, _) => subtype == to,
        }
    }

    /// Like [`Self::classes_mentioning`], for the files that may extend a type of this simple name.
    pub fn classes_that_may_extend(
        &self,
        name: &str,
        keep: impl Fn(&SourceFile) -> bool,
    ) -> Vec<Class<'a>> {
        self.classes_mentioning([name], |file| keep(file) && may_extend(file, name))
    }

    /// The type of executor that the class makes, if it is a `FactoryBean` of executors.
    pub fn executor_made_by(&self, factory: Class<'a>) -> Option<Type<'a>> {
        self.project_ancestors(factory)
            .into_iter()
            .find_map(|class| {
                let mut parents = class.decl.supertypes.iter();
                let parent = parents.find(|parent| parent.name.ends_with("FactoryBean"))?;
                let product = self.resolve(class, &parent.arguments.first()?.name);
                self.extends(&product, "Executor").then_some(product)
            })
    }

    pub fn is_subclass(&self, class: Class<'a>, of: Class<'a>) -> bool {
        self.ancestors(class).contains(&Type::Project(of))
    }

    /// These, and then every type that extends or implements one, in any module.
    pub fn subtypes(&self, classes: impl IntoIterator<Item = Class<'a>>) -> Vec<Class<'a>> {
        let mut seen = HashSet::new();
        let mut found = Vec::from_iter(classes.into_iter().filter(|class| seen.insert(*class)));
        let mut next = 0;
        while let Some(&parent) = found.get(next) {
            next += 1;
            found.extend(
                self.children(parent)
                    .iter()
                    .filter(|child| seen.insert(**child)),
            );
        }
        found
    }

    fn children(&self, parent: Class<'a>) -> Rc<[Class<'a>]> {
        if let Some(known) = self.children.borrow().get(&parent) {
            return known.clone();
        }
        let module = self.module_of(parent.file);
        let files = self.files_mentioning([&parent.name], |file| {
            self.is_built(file)
                && self
                    .compile_path_position(self.module_of(file), module)
                    .is_some()
                && (self.indexes[file.index].get().is_some() || may_extend(file, &parent.name))
        });
        let named = files
            .into_iter()
            .flat_map(|file| self.index(file).by_supertype.get(parent.name.as_str()));
        let is_child = |child: &Class<'a>| {
            self.supertypes(*child)
                .any(|ty| ty == Type::Project(parent))
        };
        let children: Rc<[_]> = named.flatten().copied().filter(is_child).collect();
        self.children.borrow_mut().insert(parent, children.clone());
        children
    }
}

/// Whether the text has `name` in what may be the header of a type. Most files that mention a type
/// only use it, and this saves parsing them.
fn may_extend(file: &SourceFile, name: &str) -> bool {
    let starts: &[&str] = match file.language {
        Language::Java => &["extends", "implements"],
        Language::Kotlin => &["class ", "object", "interface ", ") :", "):"],
    };
    let anonymous = format!("new {name}");
    let mut statements = file.text.split_inclusive([';', '{', '}']);
    statements.any(|statement| {
        let before = statement.rfind(name).map(|at| &statement[..at]);
        before.is_some_and(|before| {
            starts.iter().any(|word| before.contains(word))
                || statement.ends_with('{') && statement.contains(&anonymous)
        })
    })
}
