//! Turns a repository's Gradle scripts into modules.
//!
//! A script is a program, so only its usual declarations are understood. One under an `if` counts
//! as made, and a value that has to be computed is unknown.

mod catalog;
mod project;
mod scope;
mod script;
mod settings;
mod variables;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::{Dependency, Files, Module, paths, skipped};
use project::Project;
use script::Statement;
use settings::Settings;
use variables::Variables;

/// The projects under one settings file, and what they share.
struct Build<'a> {
    root: &'a str,
    scripts: &'a HashMap<&'a str, Vec<Statement<'a>>>,
    projects: BTreeMap<String, String>,
    /// The path of each project, by its name after `projects.`.
    accessors: HashMap<String, String>,
    /// The script of each plugin that the build defines itself, by its id.
    convention_plugins: HashMap<&'a str, &'a str>,
    variables: Variables,
    boot_plugin: Option<String>,
}

impl Build<'_> {
    fn project(&self, path: &str) -> Option<Dependency> {
        Some(Dependency {
            artifact: path.rsplit(':').next()?.into(),
            dir: Some(self.projects.get(path)?.clone()),
            ..Dependency::default()
        })
    }

    /// The script `stem.gradle` or `stem.gradle.kts` in `dir`.
    fn script(&self, dir: &str, stem: &str) -> Option<String> {
        let names =
            [".gradle", ".gradle.kts"].map(|end| paths::child(dir, &format!("{stem}{end}")));
        names
            .into_iter()
            .find(|name| self.scripts.contains_key(name.as_str()))
    }

    /// Runs the scripts that bear on one project.
    fn evaluate<'a>(&'a self, path: &'a str, dir: &str, files: &Files) -> Project<'a> {
        let mut project = Project::new(self, path, dir);
        for dir in [self.root, dir] {
            project.module.properties.extend(properties(files, dir));
        }
        for (name, value) in &project.module.properties {
            project.variables.set(name, value.clone());
        }
        // The projects above it, from the root down, are configured first.
        let above = path.match_indices(':').map(|(colon, _)| &path[..colon]);
        let above = [""].into_iter().filter(|_| !path.is_empty()).chain(above);
        let above = above.filter_map(|path| {
            let default = || paths::join(self.root, &path.replace(':', "/"));
            self.projects.get(path).cloned().or_else(default)
        });
        for owner in above.chain([dir.to_owned()]) {
            if let Some(file) = self
                .script(&owner, "build")
                .or_else(|| self.script(&owner, paths::split(&owner).1))
            {
                project.run(&file, owner == dir);
            }
        }
        project
    }
}

pub(super) fn read(files: &Files, notes: &mut Vec<String>) -> Vec<Module> {
    let mut scripts = HashMap::new();
    for (path, text) in files.iter().filter(|(path, _)| stem(path).is_some()) {
        let script = script::parse(text).unwrap_or_else(|error| {
            notes.push(skipped(path, error));
            Vec::new()
        });
        scripts.insert(path.as_str(), script);
    }
    let dirs_with = |name| {
        scripts
            .keys()
            .filter(move |path| stem(path) == Some(name))
            .map(|path| paths::split(path).0)
    };
    let with_settings: HashSet<_> = dirs_with("settings").collect();
    let with_build: HashSet<_> = dirs_with("build").collect();
    // Each file belongs to the nearest settings file above it, or else to the nearest build script.
    let mut builds = BTreeMap::<_, Vec<_>>::new();
    for path in files.keys() {
        let dirs = || paths::ancestors(path).filter(|dir| !is_build_logic(dir));
        let root = dirs()
            .find(|dir| with_settings.contains(dir))
            .or_else(|| dirs().find(|dir| with_build.contains(dir)));
        if let Some(root) = root {
            builds.entry(root).or_default().push(path.as_str());
        }
    }
    let mut modules = Vec::new();
    for (root, members) in builds {
        let mut build = Build {
            root,
            scripts: &scripts,
            projects: BTreeMap::new(),
            accessors: HashMap::new(),
            convention_plugins: HashMap::new(),
            variables: Variables::default(),
            boot_plugin: None,
        };
        let unlisted = configure(&mut build, &members, files, notes);
        let mut unclear = BTreeSet::<&str>::new();
        for (path, dir) in &build.projects {
            let project = build.evaluate(path, dir, files);
            unclear.extend(&project.unclear_scripts);
            modules.push(Module {
                is_built: !unlisted.contains(path),
                ..project.finish()
            });
        }
        notes.extend(unclear.into_iter().map(|path| {
            format!(
                "{path} computes which projects it configures, so those dependencies are left out"
            )
        }));
    }
    modules
}

/// Reads what all projects share. Returns the paths of the projects that the settings leave out.
fn configure<'a>(
    build: &mut Build<'a>,
    members: &[&'a str],
    files: &Files,
    notes: &mut Vec<String>,
) -> HashSet<String> {
    for (name, value) in properties(files, build.root) {
        build.variables.set(&name, value);
    }
    for &path in members {
        let (dir, name) = paths::split(path);
        if let Some(catalog) = name.strip_suffix(".versions.toml")
            && (dir == build.root || dir == paths::child(build.root, "gradle"))
            && let Err(error) = catalog::define(catalog, &files[path], &mut build.variables)
        {
            notes.push(skipped(path, error));
        }
        if let Some(id) = stem(path).filter(|_| dir.contains("src/main/")) {
            build.convention_plugins.insert(id, path);
        }
    }
    let file = build.script(build.root, "settings").unwrap_or_default();
    let script = build
        .scripts
        .get(file.as_str())
        .map_or(&[][..], Vec::as_slice);
    let Settings {
        projects,
        is_complete,
    } = Settings::read(build.root, script, &mut build.variables);
    let listed: HashSet<_> = projects.values().cloned().collect();
    build.projects = projects;
    let mut unlisted = HashSet::new();
    let mut plugin_sources = vec![file];
    for &file in members.iter().filter(|path| stem(path) == Some("build")) {
        let dir = paths::split(file).0;
        let path = dir[build.root.len()..]
            .trim_start_matches('/')
            .replace('/', ":");
        if is_build_logic(dir) {
            plugin_sources.push(file.into());
        }
        if !listed.contains(dir) && !build.projects.contains_key(&path) {
            // Including `a:b` includes `a` too.
            let prefix = format!("{path}:");
            let is_parent = build
                .projects
                .range(prefix.clone()..)
                .next()
                .is_some_and(|(next, _)| next.starts_with(&prefix) && !unlisted.contains(next));
            if (is_complete && !is_parent) || is_build_logic(dir) {
                unlisted.insert(path.clone());
            }
            build.projects.insert(path, dir.into());
        }
    }
    build.accessors = build
        .projects
        .keys()
        .map(|path| (accessor(path), path.clone()))
        .collect();
    let mut plugins = Project::new(build, "", build.root);
    for file in plugin_sources {
        plugins.run(&file, true);
    }
    build.boot_plugin = plugins.boot_plugin;
    unlisted
}

fn properties(files: &Files, dir: &str) -> HashMap<String, String> {
    let text = files
        .get(&paths::child(dir, "gradle.properties"))
        .map_or("", String::as_str);
    let mut properties = HashMap::new();
    let mut reader =
        java_properties::PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8);
    // A malformed escape ends the reading, and what it would have defined stays unknown.
    let _ = reader.read_into(|name, value| drop(properties.insert(name, value)));
    properties
}

/// The name of a script without `.gradle` or `.gradle.kts`.
fn stem(path: &str) -> Option<&str> {
    paths::split(path)
        .1
        .trim_end_matches(".kts")
        .strip_suffix(".gradle")
}

/// Whether `dir` holds the build's own plugins, and no part of an application.
fn is_build_logic(dir: &str) -> bool {
    dir.split('/')
        .any(|name| matches!(name, "buildSrc" | "build-logic"))
}

/// What the path `shop:order-api` has in common with its accessor `shop.orderApi`.
fn accessor(path: &str) -> String {
    path.replace(['-', '_'], "")
        .replace(':', ".")
        .to_lowercase()
}
