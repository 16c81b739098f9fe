//! The top-level modules of each crate depend on each other in one direction, as ARCHITECTURE.md says.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use syn::visit::{self, Visit};
use syn::{Attribute, ItemMod, ItemUse, Meta, UseTree};

/// For each top-level module, those that it names.
type Imports = BTreeMap<String, BTreeSet<String>>;

/// Collects the paths in one module's code, as seen from the crate's root.
#[derive(Default)]
struct Paths {
    module: Vec<String>,
    found: Vec<Vec<String>>,
    /// Modules whose code is in files of their own.
    children: Vec<Vec<String>>,
}

impl Paths {
    fn add(&mut self, path: Vec<String>) {
        let supers = path.iter().take_while(|name| *name == "super").count();
        if path[0] == "crate" {
            self.found.push(path[1..].to_vec());
        } else if supers > 0 || self.module.is_empty() {
            let parent = &self.module[..self.module.len() - supers];
            self.found.push([parent, &path[supers..]].concat());
        }
    }

    fn add_tree(&mut self, mut prefix: Vec<String>, tree: &UseTree) {
        match tree {
            UseTree::Path(path) => {
                prefix.push(path.ident.to_string());
                self.add_tree(prefix, &path.tree);
            }
            UseTree::Group(group) => {
                for item in &group.items {
                    self.add_tree(prefix.clone(), item);
                }
            }
            UseTree::Name(syn::UseName { ident })
            | UseTree::Rename(syn::UseRename { ident, .. }) => {
                prefix.push(ident.to_string());
                self.add(prefix);
            }
            UseTree::Glob(_) => self.add(prefix),
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_tree(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.add(Vec::from_iter(
            path.segments
                .iter()
                .map(|segment| segment.ident.to_string()),
        ));
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, item: &ItemMod) {
        // A test may use the whole crate.
        if item.attrs.iter().any(is_for_tests) {
            return;
        }
        self.module.push(item.ident.to_string());
        match item.content {
            Some(_) => visit::visit_item_mod(self, item),
            None => self.children.push(self.module.clone()),
        }
        self.module.pop();
    }
}

fn is_for_tests(attribute: &Attribute) -> bool {
    matches!(&attribute.meta, Meta::List(list) if list.path.is_ident("cfg")
        && ["test", "all (test , loom)"].contains(&list.tokens.to_string().as_str()))
}

fn read(file: &Path, module: Vec<String>) -> Paths {
    let mut paths = Paths {
        module,
        ..Paths::default()
    };
    paths.visit_file(&syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap());
    paths
}

fn first_file(candidates: [PathBuf; 2]) -> PathBuf {
    let found = candidates.iter().find(|file| file.is_file());
    found
        .unwrap_or_else(|| panic!("none of {candidates:?} exists"))
        .clone()
}

fn imports(source: &Path) -> Imports {
    let root = read(
        &first_file(["lib.rs", "main.rs"].map(|name| source.join(name))),
        Vec::new(),
    );
    let tops = BTreeSet::from_iter(root.children.iter().map(|module| module[0].clone()));
    // A name that the root re-exports stands for the module that it comes from.
    let mut homes = BTreeMap::new();
    for path in root
        .found
        .iter()
        .filter(|path| path.first().is_some_and(|top| tops.contains(top)))
    {
        homes.insert(path.last().unwrap(), &path[0]);
    }
    homes.extend(tops.iter().map(|top| (top, top)));

    let (mut imports, mut unread) = (Imports::new(), root.children.clone());
    while let Some(module) = unread.pop() {
        let (place, top) = (source.join(module.join("/")), module[0].clone());
        let paths = read(
            &first_file([place.with_extension("rs"), place.join("mod.rs")]),
            module,
        );
        let named = paths
            .found
            .iter()
            .filter_map(|path| homes.get(path.first()?));
        let others = Vec::from_iter(
            named
                .map(|home| home.to_string())
                .filter(|home| *home != top),
        );
        imports.entry(top).or_default().extend(others);
        unread.extend(paths.children);
    }
    imports
}

/// Removes the modules that import nothing, or that nothing imports, until only circles are left.
fn circles(mut imports: Imports) -> Imports {
    loop {
        let before = imports.clone();
        imports.retain(|module, used| {
            used.retain(|other| before.contains_key(other));
            !used.is_empty() && before.values().any(|used| used.contains(module))
        });
        if imports == before {
            return imports;
        }
    }
}

fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn no_top_level_modules_import_each_other_in_a_circle() {
    let members =
        ["crates", "examples"].map(|folder| fs::read_dir(project().join(folder)).unwrap());
    let members = members
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path());
    let mut found = String::new();
    for member in members.chain([project().to_owned()]) {
        for (module, used) in circles(imports(&member.join("src"))) {
            found += &format!("{}: {module} imports {used:?}\n", member.display());
        }
    }
    assert!(found.is_empty(), "\n{found}");
}

#[test]
fn the_executors_unsafe_code_knows_nothing_of_the_pool() {
    let imports = imports(&project().join("crates/executor/src"));
    assert!(
        imports["raw"].iter().all(|used| used == "sync"),
        "{:?}",
        imports["raw"]
    );
}

#[test]
fn a_circle_is_found_through_a_re_export_and_a_nested_module() {
    let source = tempfile::tempdir().unwrap();
    fs::create_dir(source.path().join("b")).unwrap();
    for (file, text) in [
        ("lib.rs", "mod a; mod b; mod c; pub use a::Thing;"),
        ("a.rs", "pub struct Thing(super::b::Part);"),
        ("b/mod.rs", "mod inner; pub struct Part;"),
        ("b/inner.rs", "use crate::{Thing, c};"),
        ("c.rs", "#[cfg(test)] mod tests { use crate::a; }"),
    ] {
        fs::write(source.path().join(file), text).unwrap();
    }
    let circles = circles(imports(source.path()));
    assert_eq!(format!("{circles:?}"), r#"{"a": {"b"}, "b": {"a"}}"#);
}
