//! The calls of a method, found by parsing only the files that can hold one.

use std::path::Path;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Analysis;
use super::outline::Site;
use super::receivers::Receiver;
use crate::program::{Class, Method};
use crate::source::{SourceFile, Visibility};

#[derive(Clone)]
pub struct Caller<'a> {
    pub site: Site<'a>,
    pub receiver: Receiver<'a>,
    /// Every method that the call may run.
    pub targets: Rc<[Method<'a>]>,
    /// The call publishes an event that the method listens to.
    pub is_event: bool,
}

/// The calls of one name in one file, by each method that they may run.
pub type CallersInFile<'a> = FxHashMap<Method<'a>, Vec<Caller<'a>>>;

impl<'a> Analysis<'_, 'a> {
    pub fn callers(&self, method: Method<'a>) -> Rc<[Caller<'a>]> {
        self.memos.callers.get(method, || {
            let name = method.decl.name.as_str();
            let mut callers = self.publishers(method);
            for file in self.files_that_may_call(method) {
                let in_file = self
                    .memos
                    .callers_in_file
                    .get((file.index, name), || self.resolve_all(file, name).into());
                callers.extend(in_file.get(&method).into_iter().flatten().cloned());
            }
            callers.into()
        })
    }

    fn resolve_all(&self, file: &'a SourceFile, name: &str) -> CallersInFile<'a> {
        let mut found = CallersInFile::default();
        for site in self.outline(file).sites_named(name) {
            let Some(callee) = self.callee(&site).filter(|_| self.is_loaded(site.class())) else {
                continue;
            };
            let targets = self.targets(&site, &callee);
            let receiver = self.receiver(&site, &callee);
            let caller = Caller {
                site,
                receiver,
                targets,
                is_event: false,
            };
            for &target in caller.targets.iter() {
                found.entry(target).or_default().push(caller.clone());
            }
        }
        found
    }

    /// False for the code of a component that this application does not make.
    pub fn is_loaded(&self, class: Class<'a>) -> bool {
        let top = class.and_outer().last().unwrap_or(class);
        self.memos.loaded.get(top, || {
            self.program.on_class(top, "Component").is_none()
                || self.context.is_bean(top)
                || !self.beans_of(top).is_empty()
        })
    }

    fn files_that_may_call(&self, method: Method<'a>) -> Vec<&'a SourceFile> {
        if method.modifiers.visibility == Visibility::Private {
            return vec![method.class.file];
        }
        let is_async = self.dispatch.routed(method).is_some();
        let mut files = Vec::new();
        for declared in self.program.and_overridden(method) {
            files.extend(self.users(declared.class, is_async).iter());
        }
        self.files_with_word(files, |words| words.contains(method.name.as_str()))
    }

    /// Parses those of the files whose words pass `test`, and returns them in order.
    pub fn files_with_word(
        &self,
        mut files: Vec<&'a SourceFile>,
        test: impl Fn(&FxHashSet<&'a str>) -> bool,
    ) -> Vec<&'a SourceFile> {
        files.sort_by_key(|file| file.index);
        files.dedup_by_key(|file| file.index);
        files.retain(|file| {
            test(
                &self
                    .memos
                    .words
                    .get(file.index, || called_words(&file.text).into()),
            )
        });
        self.program.sources.parse_all(&files);
        files
    }

    /// The files that name a class or a subtype. With `is_wide`, also those that can get an object of
    /// it from another class without naming it, through a getter or an inherited field.
    pub fn users(&self, class: Class<'a>, is_wide: bool) -> Rc<[&'a SourceFile]> {
        self.memos.users.get((class, is_wide), || {
            let mentioning = |word| {
                self.program
                    .sources
                    .mentioning(word)
                    .filter(|file| self.context.contains(file))
            };
            let mut files = Vec::new();
            let mut providers = FxHashSet::default();
            for subtype in self
                .program
                .subtypes([class])
                .iter()
                .filter(|it| self.context.contains(it.file))
            {
                files.push(subtype.file);
                for file in mentioning(subtype.decl.name.as_str()) {
                    files.push(file);
                    if is_wide && may_hand_out(&file.text, &subtype.name) {
                        providers.extend(self.names_of(file));
                    }
                }
            }
            files.extend(providers.into_iter().flat_map(mentioning));
            files.sort_by_key(|file| file.index);
            files.dedup_by_key(|file| file.index);
            files.into()
        })
    }

    /// The names under which other files know the class in this one.
    fn names_of(&self, file: &'a SourceFile) -> Vec<&'a str> {
        if !file.text.contains("abstract class") {
            return Vec::from_iter(
                Path::new(&file.path)
                    .file_stem()
                    .and_then(|stem| stem.to_str()),
            );
        }
        let subtypes = self.program.subtypes(Class::all_in(file)).into_iter();
        subtypes.map(|class| class.decl.name.as_str()).collect()
    }
}

/// The words in a text that may be the name in a call or a method reference.
fn called_words(text: &str) -> FxHashSet<&str> {
    let is_in_word = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '$');
    let before = text.match_indices(['(', '{', '<']).filter_map(|(at, _)| {
        text[..at]
            .trim_end()
            .rsplit(|letter| !is_in_word(letter))
            .next()
    });
    let after = text
        .split("::")
        .skip(1)
        .filter_map(|rest| rest.trim_start().split(|letter| !is_in_word(letter)).next());
    before.chain(after).collect()
}

/// Whether the text may declare a member of this type that another file can use.
fn may_hand_out(text: &str, name: &str) -> bool {
    let has_getters = text.contains("@Getter") || text.contains("@Data");
    let mut lines = text
        .lines()
        .filter(|line| line.contains(name))
        .map(str::trim_start);
    lines.any(|line| {
        let is_other = ["import ", "*", "/"]
            .iter()
            .any(|start| line.starts_with(start));
        !is_other && (has_getters || !line.contains("private ")) && !line.contains("class ")
    })
}
