//! Supertypes and subtypes.

use std::rc::Rc;

use super::{Class, Program, Type, library};

/// Real hierarchies are far shallower. Without a limit, a generated chain of classes could
/// overflow the stack.
const MAX_ANCESTORS: usize = 256;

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
        self.ancestors.borrow_mut().insert(class, found.as_slice().into());
        let mut next = 0;
        while let Some(current) = found.get(next).filter(|_| next < MAX_ANCESTORS) {
            next += 1;
            for parent in current.class().into_iter().flat_map(|class| self.supertypes(class)) {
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
        self.ancestors(class).iter().filter_map(Type::class).collect()
    }

    /// Whether a type is, extends or implements the library type of this simple name.
    pub fn extends(&self, subtype: &Type<'a>, name: &str) -> bool {
        let is_match = |ty: &Type<'_>| ty.known_name().is_some_and(|known| library::extends(known, name));
        match subtype {
            Type::Project(class) => self.ancestors(*class).iter().any(is_match),
            library => is_match(library),
        }
    }

    pub fn is_subclass(&self, class: Class<'a>, of: Class<'a>) -> bool {
        self.ancestors(class).contains(&Type::Project(of))
    }

    /// Itself, and then every type that extends or implements it, in any module.
    pub fn subtypes(&self, class: Class<'a>) -> Rc<[Class<'a>]> {
        if let Some(known) = self.subtypes.borrow().get(&class) {
            return known.clone();
        }
        let mut found = vec![class];
        let mut seen = std::collections::HashSet::from([class]);
        let mut next = 0;
        while let Some(&parent) = found.get(next) {
            next += 1;
            let module = self.module_of(parent.file);
            let near = self.classes_mentioning([&parent.name], |file| {
                self.class_path_position(self.module_of(file), module).is_some()
                    && may_extend(&file.text, &parent.name)
            });
            let is_child = |child: &Class<'a>| self.supertypes(*child).any(|ty| ty == Type::Project(parent));
            found.extend(near.into_iter().filter(is_child).filter(|child| seen.insert(*child)));
        }
        let found: Rc<[_]> = found.into();
        self.subtypes.borrow_mut().insert(class, found.clone());
        found
    }
}

/// Whether the text has `name` in what may be the header of a type. Most files that mention a type
/// only use it, and this saves parsing them.
fn may_extend(text: &str, name: &str) -> bool {
    text.match_indices(name).any(|(at, _)| {
        let header = text[..at].rsplit([';', '{', '}']).next().unwrap_or_default();
        ["extends", "implements", "new ", ") :", "):", "class ", "object", "interface "]
            .iter()
            .any(|word| header.contains(word))
    })
}
