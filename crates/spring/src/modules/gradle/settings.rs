//! Which projects a `settings.gradle` includes, and where they are.

use std::collections::BTreeMap;

use super::catalog;
use super::script::Statement;
use super::script::Token::{self, Sign, Text, Word};
use super::variables::{ROOT_DIR, UNKNOWN, Variables};
use crate::modules::paths;

pub struct Settings {
    /// The directory of each project, by its path without the first colon: `a:b`, or "" for the root.
    pub projects: BTreeMap<String, String>,
    /// False if the script computes some of its projects, so that any directory may be one.
    pub is_complete: bool,
}

impl Settings {
    pub fn read(root: &str, script: &[Statement], variables: &mut Variables) -> Self {
        let mut projects = BTreeMap::from([(String::new(), root.to_owned())]);
        let mut is_complete = true;
        let key = |path: String| path.trim_start_matches(':').to_owned();
        for statement in script {
            match statement.tokens[..] {
                [
                    Word(verb @ ("include" | "settings.include" | "includeFlat")),
                    ref arguments @ ..,
                ] => {
                    for argument in arguments
                        .split(|token| *token == Sign(','))
                        .filter(|tokens| !tokens.is_empty())
                    {
                        let path = key(variables.value(argument));
                        let up = if verb == "includeFlat" { "../" } else { "" };
                        if path.contains(UNKNOWN) {
                            is_complete = false;
                        } else if let Some(dir) =
                            paths::join(root, &format!("{up}{}", path.replace(':', "/")))
                        {
                            projects.entry(path).or_insert(dir);
                        }
                    }
                }
                [
                    Word("project" | "findProject"),
                    path,
                    ..,
                    Word(".name"),
                    Sign('='),
                    name,
                ] => {
                    let old = key(variables.value(&[path]));
                    let parent = &old[..old.rfind(':').map_or(0, |colon| colon + 1)];
                    if let Some(dir) = projects.remove(&old) {
                        projects.insert(format!("{parent}{}", variables.value(&[name])), dir);
                    }
                }
                [
                    Word("project"),
                    path,
                    Word(".projectDir"),
                    Sign('='),
                    ref place @ ..,
                ] => {
                    let path = key(variables.value(&[path]));
                    match file(root, root, place, variables) {
                        Some(dir) => drop(projects.insert(path, dir)),
                        None => {
                            projects.remove(&path);
                            is_complete = false;
                        }
                    }
                }
                [Word("apply"), Word("from"), ..] => is_complete = false,
                [Word(name), Sign('='), ..] if name.ends_with(".projectDir") => is_complete = false,
                [Word("library" | "plugin" | "version"), ..] => {
                    catalog::declare(script, statement, variables)
                }
                _ => variables.assign(script, statement),
            }
        }
        Self {
            projects,
            is_complete,
        }
    }
}

/// The path that an expression such as `file("a")` or `new File(rootDir, "a")` names, seen from `dir`.
pub fn file(root: &str, dir: &str, mut tokens: &[Token], variables: &Variables) -> Option<String> {
    let mut base = dir;
    while let [
        Word(call @ ("new" | "File" | "file" | "rootProject.file" | "rootDir.resolve")),
        rest @ ..,
    ] = tokens
    {
        base = if call.starts_with("root") { root } else { base };
        tokens = rest;
    }
    if let [path @ Text(_), Word("as"), Word("File")] = tokens {
        tokens = std::slice::from_ref(path);
    }
    let parts: Vec<_> = tokens
        .split(|token| *token == Sign(','))
        .map(|part| variables.value(part))
        .collect();
    let path = parts.join("/");
    match path.strip_prefix(ROOT_DIR) {
        _ if path.contains(UNKNOWN) => None,
        Some(path) => paths::join(root, path),
        None => paths::join(base, &path),
    }
}
