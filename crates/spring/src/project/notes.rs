//! What a report says about the parts of a repository that it left out.

use std::collections::HashSet;

use super::Repository;
use crate::context::Root;
use crate::source::{Skipped, Sources};

/// A note lists this many modules by name.
const MAX_NAMED: usize = 8;

impl Repository<'_> {
    pub(super) fn into_notes(mut self, roots: &[Root<'_>]) -> Vec<String> {
        let (program, modules) = (self.program, &self.program.modules.all);
        let with_source = HashSet::<_>::from_iter(
            program
                .sources
                .files
                .iter()
                .map(|file| program.module_of(file)),
        );
        let unbuilt = (0..modules.len())
            .filter(|module| !modules[*module].is_built && with_source.contains(module));
        let unused = self.async_classes.modules().filter(|module| {
            roots
                .iter()
                .all(|root| program.class_path_position(root.module, *module).is_none())
        });
        for (left_out, why) in [
            (Vec::from_iter(unbuilt), "the build does not list"),
            (
                unused.collect(),
                "have @Async methods, but that no application depends on",
            ),
        ] {
            let mut names = Vec::from_iter(left_out.iter().take(MAX_NAMED).map(|module| {
                if *module == 0 {
                    "."
                } else {
                    &modules[*module].dir
                }
            }));
            names.extend((left_out.len() > MAX_NAMED).then_some("…"));
            if !names.is_empty() {
                self.notes.push(format!(
                    "left out the modules that {why}: {}",
                    names.join(", ")
                ));
            }
        }
        let root = &program.sources.root;
        let has = |dir: &str, names: [&str; 3]| {
            names.iter().any(|name| root.join(dir).join(name).is_file())
        };
        if has(".", ["pom.xml", "build.gradle", "build.gradle.kts"])
            && has("..", ["pom.xml", "settings.gradle", "settings.gradle.kts"])
        {
            self.notes.push("the folder above has a build file too: if this is one of its modules, inspect that folder, so that the other modules' beans count".into());
        }
        self.notes.extend(skipped(program.sources));
        let mut seen = HashSet::new();
        self.notes.retain(|note| seen.insert(note.clone()));
        self.notes
    }
}

pub fn skipped(sources: &Sources) -> impl Iterator<Item = String> {
    let skipped = sources.skipped().into_iter();
    skipped.map(|Skipped { path, reason }| format!("{path} was not read in full: {reason}"))
}
