//! From a type's name, as it was written, to the type.

use super::{Class, Program, Type};
use crate::source::TypeKind;

impl<'a> Program<'a> {
    /// The type that a simple or dotted name means inside `from`.
    pub fn resolve(&self, from: Class<'a>, name: &str) -> Type<'a> {
        let key = (from, name.to_owned());
        if let Some(known) = self.types.borrow().get(&key) {
            return known.clone();
        }
        // Finding an inherited member type resolves the supertypes' names, which leads back here.
        // This first answer ends such a loop.
        self.types
            .borrow_mut()
            .insert(key.clone(), Type::library(name));
        let found = self.resolve_anew(from, name);
        self.types.borrow_mut().insert(key, found.clone());
        found
    }

    fn resolve_anew(&self, from: Class<'a>, name: &str) -> Type<'a> {
        let module = self.module_of(from.file);
        let (first, rest) = name.split_at(name.find('.').unwrap_or(name.len()));
        let qualified = |prefix: &str| match prefix {
            "" => name.to_owned(),
            _ => format!("{prefix}.{name}"),
        };
        let in_file = from.and_outer().find_map(|class| {
            let mut named = self.declared_in(from.file, first);
            named.find(|near| near.and_outer().take(2).any(|around| around == class))
        });
        if let Some(class) = in_file {
            return self.type_named(module, &(class.qualified_name() + rest));
        }
        let imports = &from.unit.imports;
        if let Some(import) = imports
            .iter()
            .find(|import| import.name.as_deref() == Some(first))
        {
            return self.type_named(module, &(import.path.clone() + rest));
        }
        if self.sources.declaring(simple_name(name)).next().is_none() {
            return Type::library(name);
        }
        let wildcards = imports.iter().filter(|import| import.name.is_none());
        [from.unit.package.as_str(), ""]
            .into_iter()
            .chain(wildcards.map(|import| import.path.as_str()))
            .find_map(|prefix| self.class_named(module, &qualified(prefix)))
            .or_else(|| {
                // A member type is inherited.
                let inherited = from
                    .and_outer()
                    .flat_map(|class| self.project_ancestors(class));
                let mut owners = inherited.map(Class::qualified_name);
                owners.find_map(|owner| self.class_named(module, &qualified(&owner)))
            })
            .map_or_else(|| Type::library(name), Type::Project)
    }

    /// The type with this qualified name, as code in `module` sees it.
    pub fn type_named(&self, module: usize, qualified: &str) -> Type<'a> {
        self.class_named(module, qualified)
            .map_or_else(|| Type::library(qualified), Type::Project)
    }

    /// Of several with one name, it is the first on the class path.
    pub fn class_named(&self, module: usize, qualified: &str) -> Option<Class<'a>> {
        let simple = simple_name(qualified);
        let mut files = Vec::from_iter(
            self.sources
                .declaring(simple)
                .filter(|file| qualified.starts_with(file.package()))
                .filter_map(|file| {
                    Some((
                        self.compile_path_position(module, self.module_of(file))?,
                        file,
                    ))
                }),
        );
        files.sort_by_key(|(position, _)| *position);
        files
            .into_iter()
            .flat_map(|(_, file)| self.declared_in(file, simple))
            .find(|class| class.qualified_name() == qualified)
    }

    /// The types whose static members `from` can use as a bare `member`, through an import or, in
    /// Kotlin, because they are at the top level of its file.
    pub fn static_owners(&self, from: Class<'a>, member: &str) -> Vec<Type<'a>> {
        let module = self.module_of(from.file);
        let imported = from
            .unit
            .imports
            .iter()
            .filter_map(|import| match &import.name {
                Some(name) if name == member => Some(import.path.rsplit_once('.')?.0),
                Some(_) => None,
                None => Some(import.path.as_str()),
            });
        let top_level = Class::all_in(from.file).filter(|class| class.kind == TypeKind::File);
        top_level
            .map(Type::Project)
            .chain(
                imported.map(|owner| self.type_named(module, owner.trim_end_matches(".Companion"))),
            )
            .collect()
    }
}

/// The last part of a dotted name.
pub fn simple_name(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}
