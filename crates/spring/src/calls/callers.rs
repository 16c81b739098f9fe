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

/// Calls with the same targets. An interface's many implementations share one group.
pub type Group<'a> = Rc<[Caller<'a>]>;

/// The calls of one name in one file, by their callee.
pub type CallersInFile<'a> = FxHashMap<Method<'a>, Vec<Caller<'a>>>;

/// The calls of one callee, by each method that they may run.
pub type CallersByTarget<'a> = FxHashMap<Method<'a>, Vec<Group<'a>>>;

#[derive(Clone, Default)]
pub struct Callers<'a> {
    pub groups: Rc<[Group<'a>]>,
}

impl<'a> Callers<'a> {
    pub fn iter(&self) -> impl Iterator<Item = &Caller<'a>> {
        self.groups.iter().flat_map(|group| group.iter())
    }
}

impl<'a> Analysis<'_, 'a> {
    pub fn callers(&self, method: Method<'a>) -> Callers<'a> {
        self.memos.callers.get(method, || {
            let is_wide = self.dispatch.routed(method).is_some();
            let mut groups = vec![Group::from(self.publishers(method))];
            for declared in self.program.and_overridden(method) {
                let work = || self.group_calls(declared, is_wide).into();
                let by_target = self.memos.callers_by_target.get((declared, is_wide), work);
                groups.extend(by_target.get(&method).into_iter().flatten().cloned());
            }
            groups.retain(|group| !group.is_empty());
            Callers {
                groups: groups.into(),
            }
        })
    }

    fn group_calls(&self, callee: Method<'a>, is_wide: bool) -> CallersByTarget<'a> {
        let name = callee.decl.name.as_str();
        let users = match callee.modifiers.visibility {
            Visibility::Private => vec![callee.class.file],
            _ => self.users(callee.class, is_wide).to_vec(),
        };
        let mut groups: Vec<Vec<Caller<'a>>> = Vec::new();
        let mut positions = FxHashMap::default();
        for file in self.files_with_word(users, |words| words.contains(name)) {
            let work = || self.resolve_all(file, name).into();
            let in_file = self.memos.callers_in_file.get((file.index, name), work);
            for caller in in_file.get(&callee).into_iter().flatten() {
                let position = *positions
                    .entry(Rc::as_ptr(&caller.targets))
                    .or_insert(groups.len());
                groups.resize_with(groups.len().max(position + 1), Vec::new);
                groups[position].push(caller.clone());
            }
        }
        let mut by_target = CallersByTarget::default();
        for group in groups.into_iter().map(Group::from) {
            for &target in group[0].targets.iter() {
                by_target.entry(target).or_default().push(group.clone());
            }
        }
        by_target
    }

    fn resolve_all(&self, file: &'a SourceFile, name: &str) -> CallersInFile<'a> {
        let mut found = CallersInFile::default();
        for site in self.outline(file).sites_named(name) {
            if let Some(callee) = self.callee(&site).filter(|_| self.is_loaded(site.class())) {
                found.entry(callee.method).or_default().push(Caller {
                    receiver: self.receiver(&site, &callee),
                    targets: self.targets(&site, &callee),
                    is_event: false,
                    site,
                });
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
