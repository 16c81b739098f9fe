//! What the names in the source refer to: types, their supertypes, members and annotations.
//!
//! Files are parsed as questions reach them, so most of a large project is never parsed.

mod annotations;
mod class;
mod hierarchy;
mod library;
mod members;
mod names;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

pub use annotations::Annotated;
pub use class::{Class, Field, Method, Type};
pub use names::simple_name;

use crate::modules::Modules;
use crate::source::{SourceFile, Sources};

type Cache<K, V> = RefCell<HashMap<K, V>>;

/// The source of a whole repository.
pub struct Program<'a> {
    pub sources: &'a Sources,
    pub modules: &'a Modules,
    /// The module of each file.
    owners: Vec<OnceCell<usize>>,
    /// For each module, the position of every module on its class path.
    class_paths: Vec<OnceCell<HashMap<usize, usize>>>,
    compile_paths: Vec<OnceCell<HashMap<usize, usize>>>,
    other_files: OnceCell<Vec<Vec<&'a str>>>,
    types: Cache<(Class<'a>, String), Type<'a>>,
    ancestors: Cache<Class<'a>, Rc<[Type<'a>]>>,
    children: Cache<Class<'a>, Rc<[Class<'a>]>>,
    members: Cache<Class<'a>, Rc<members::Members<'a>>>,
    indexes: Vec<OnceCell<Box<FileIndex<'a>>>>,
}

/// The types of one file by simple name, so that a look-up in a generated file with thousands is quick.
#[derive(Default)]
struct FileIndex<'a> {
    by_name: HashMap<&'a str, Vec<Class<'a>>>,
    by_supertype: HashMap<&'a str, Vec<Class<'a>>>,
}

impl<'a> Program<'a> {
    pub fn new(sources: &'a Sources, modules: &'a Modules) -> Self {
        Self {
            sources,
            modules,
            owners: vec![OnceCell::new(); sources.files.len()],
            class_paths: vec![OnceCell::new(); modules.all.len()],
            compile_paths: vec![OnceCell::new(); modules.all.len()],
            other_files: OnceCell::new(),
            types: Cache::default(),
            ancestors: Cache::default(),
            children: Cache::default(),
            members: Cache::default(),
            indexes: sources.files.iter().map(|_| OnceCell::new()).collect(),
        }
    }

    pub fn module_of(&self, file: &SourceFile) -> usize {
        *self.owners[file.index].get_or_init(|| self.modules.owner(&file.path))
    }

    /// Where `other` stands on the class path of `module`, if it is on it.
    pub fn class_path_position(&self, module: usize, other: usize) -> Option<usize> {
        let positions = self.class_paths[module].get_or_init(|| {
            self.modules
                .class_path(module)
                .into_iter()
                .zip(0..)
                .collect()
        });
        positions.get(&other).copied()
    }

    /// Where `other` stands among the modules that `module` is compiled against.
    fn compile_path_position(&self, module: usize, other: usize) -> Option<usize> {
        let positions = || {
            self.modules
                .compile_path(module)
                .into_iter()
                .zip(0..)
                .collect()
        };
        self.compile_paths[module]
            .get_or_init(positions)
            .get(&other)
            .copied()
    }

    /// Whether the build lists the file's module.
    pub fn is_built(&self, file: &SourceFile) -> bool {
        self.modules.all[self.module_of(file)].is_built
    }

    /// Whether the file is on the class path of `module` at run time.
    pub fn can_see(&self, module: usize, file: &SourceFile) -> bool {
        self.class_path_position(module, self.module_of(file))
            .is_some()
    }

    /// The XML and auto-configuration files on a module's class path.
    pub fn other_files(&self, module: usize) -> impl Iterator<Item = &'a str> + use<'a> {
        let by_module = self.other_files.get_or_init(|| {
            let mut by_module = vec![Vec::new(); self.modules.all.len()];
            for path in &self.sources.other_files {
                by_module[self.modules.owner(path)].push(path.as_str());
            }
            by_module
        });
        let class_path = self.modules.class_path(module);
        class_path
            .iter()
            .flat_map(|module| &by_module[*module])
            .copied()
            .collect::<Vec<_>>()
            .into_iter()
    }

    /// The types of the files that mention any of these capitalised words and pass `keep`, in the
    /// order of their paths. Those files are parsed in parallel, and no others.
    pub fn classes_mentioning(
        &self,
        words: impl IntoIterator<Item = impl AsRef<str>>,
        keep: impl Fn(&SourceFile) -> bool,
    ) -> Vec<Class<'a>> {
        let files = self.files_mentioning(words, keep);
        files.into_iter().flat_map(Class::all_in).collect()
    }

    fn files_mentioning(
        &self,
        words: impl IntoIterator<Item = impl AsRef<str>>,
        keep: impl Fn(&SourceFile) -> bool,
    ) -> Vec<&'a SourceFile> {
        let mut files = Vec::new();
        for word in words {
            files.extend(self.sources.mentioning(word.as_ref()));
        }
        files.sort_by_key(|file| file.index);
        files.dedup_by_key(|file| file.index);
        files.retain(|file| keep(file));
        self.sources.parse_all(&files);
        files
    }

    fn index(&self, file: &'a SourceFile) -> &FileIndex<'a> {
        self.indexes[file.index].get_or_init(|| {
            let mut index = Box::<FileIndex<'a>>::default();
            for class in Class::all_in(file) {
                index
                    .by_name
                    .entry(&class.decl.name)
                    .or_default()
                    .push(class);
                for parent in &class.decl.supertypes {
                    index
                        .by_supertype
                        .entry(simple_name(&parent.name))
                        .or_default()
                        .push(class);
                }
            }
            index
        })
    }

    fn declared_in(&self, file: &'a SourceFile, name: &str) -> impl Iterator<Item = Class<'a>> {
        self.index(file)
            .by_name
            .get(name)
            .into_iter()
            .flatten()
            .copied()
    }
}
