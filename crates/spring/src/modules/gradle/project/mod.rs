//! Collects what the scripts of a build say about one of its projects.

mod dependencies;
mod resources;

use std::collections::{HashMap, HashSet};

use super::scope::{self, Scope};
use super::script::Token::{self, Sign, Text, Word};
use super::script::blocks;
use super::variables::Variables;
use super::{Build, settings};
use crate::modules::version::{agreed, java_release};
use crate::modules::{BOOT_GROUP, COMPONENT, DEFAULT_RESOURCES, MAX_NESTING, Module, paths};

pub struct Project<'a> {
    build: &'a Build<'a>,
    path: &'a str,
    pub module: Module,
    pub variables: Variables,
    /// The version of Boot's plugin, which may be declared without being applied.
    pub boot_plugin: Option<String>,
    applies_boot_plugin: bool,
    /// Group, artifact and version of each library and BOM that has a version.
    versions: Vec<[String; 3]>,
    applied_scripts: HashSet<(&'a str, bool)>,
    /// The scripts with dependencies that may or may not be this project's.
    pub unclear_scripts: Vec<&'a str>,
}

impl<'a> Project<'a> {
    pub fn new(build: &'a Build<'a>, path: &'a str, dir: &str) -> Self {
        Self {
            build,
            path,
            module: Module {
                dir: dir.into(),
                is_gradle: true,
                resource_dirs: vec![paths::child(dir, DEFAULT_RESOURCES)],
                ..Module::default()
            },
            variables: build.variables.clone(),
            boot_plugin: build.boot_plugin.clone(),
            applies_boot_plugin: false,
            versions: Vec::new(),
            applied_scripts: HashSet::new(),
            unclear_scripts: Vec::new(),
        }
    }

    /// Reads `file`, which is this project's own script or that of a project above it.
    pub fn run(&mut self, file: &str, is_own: bool) {
        let Some((file, script)) = self.build.scripts.get_key_value(file) else {
            return;
        };
        // The limit also bounds the depth of scripts that apply each other.
        if self.applied_scripts.len() >= MAX_NESTING || !self.applied_scripts.insert((file, is_own))
        {
            return;
        }
        // The dependency that each heading declares, for the exclusions in its block.
        let mut headings = HashMap::new();
        for (at, statement) in script.iter().enumerate() {
            let is_in = |name| {
                blocks(script, statement).any(|block| block.name().rsplit('.').next() == Some(name))
            };
            let scope = scope::of(script, statement, self.path, is_own);
            if matches!(scope, Scope::Applies | Scope::Unknown)
                && resources::adds_resources(script, at)
            {
                self.module.adds_resources = Some(((*file).into(), statement.line));
            }
            let applies = match scope {
                Scope::Applies => true,
                Scope::Above => false,
                Scope::Elsewhere => continue,
                Scope::Unknown => {
                    self.unclear_scripts
                        .extend(is_in("dependencies").then_some(*file));
                    continue;
                }
            };
            self.variables.assign(script, statement);
            let Some((_, arguments)) = statement.tokens.split_first() else {
                continue;
            };
            match (statement.name(), arguments) {
                ("id" | "kotlin" | "alias", _) if is_in("plugins") => {
                    self.declare_plugin(arguments, applies)
                }
                ("useVersion", _)
                    if blocks(script, statement)
                        .any(|block| block.tokens.contains(&Text(BOOT_GROUP))) =>
                {
                    self.boot_plugin = Some(self.variables.value(arguments));
                }
                ("classpath" | "useModule", _) => drop(self.dependencies(arguments)),
                ("apply", [Word("from"), Sign(_), path @ ..]) => {
                    let dir = if is_own {
                        &self.module.dir
                    } else {
                        paths::split(file).0
                    };
                    if let Some(file) = settings::file(self.build.root, dir, path, &self.variables)
                    {
                        self.run(&file, applies);
                    }
                }
                _ if !applies => {}
                ("apply", [Word("plugin"), Sign(_), id @ ..])
                | ("plugin" | "plugins.apply" | "pluginManager.apply", id) => {
                    self.apply_plugin(&self.variables.value(id));
                }
                ("preset" | "annotation" | "annotations", _) if is_in("allOpen") => {
                    self.module.opens_kotlin_classes |= arguments
                        .iter()
                        .any(|token| matches!(token, Text("spring" | COMPONENT)));
                }
                ("mavenBom", _) => drop(self.dependencies(arguments)),
                ("exclude", _) | ("transitive" | "isTransitive", [Sign('='), Word("false")]) => {
                    if let Some(&index) = statement.block.and_then(|block| headings.get(&block)) {
                        self.exclude(index, arguments);
                    }
                }
                (configuration, _)
                    if is_in("dependencies") && !is_in("constraints") && !is_in("testing") =>
                {
                    let index = self.module.declared.len();
                    self.declare(configuration, arguments);
                    if statement.is_heading && index < self.module.declared.len() {
                        headings.insert(at, index);
                    }
                }
                (setting, _) => self.set_java(setting, arguments),
            }
        }
    }

    fn declare_plugin(&mut self, tokens: &[Token], applies: bool) {
        let position = |name| {
            tokens.iter().position(
                |token| matches!(token, Word(word) if word.trim_start_matches('.') == name),
            )
        };
        let end = position("apply").unwrap_or(tokens.len());
        let version_at = position("version").filter(|&at| at < end);
        let declared = self.variables.value(&tokens[..version_at.unwrap_or(end)]);
        let (id, version) = declared
            .split_once(':')
            .map_or((declared.as_str(), None), |(id, version)| {
                (id, Some(version.to_owned()))
            });
        if id == BOOT_GROUP {
            let version = version_at
                .map(|at| self.variables.value(&tokens[at + 1..end]))
                .or(version);
            self.boot_plugin = version.or(self.boot_plugin.take());
        }
        if applies && !tokens[end..].contains(&Word("false")) {
            self.apply_plugin(id);
        }
    }

    fn apply_plugin(&mut self, id: &str) {
        match id {
            BOOT_GROUP | "spring-boot" => self.applies_boot_plugin = true,
            "kotlin-spring" | "plugin.spring" | "org.jetbrains.kotlin.plugin.spring" => {
                self.module.opens_kotlin_classes = true
            }
            _ => {
                if let Some(file) = self.build.convention_plugins.get(id) {
                    self.run(file, true);
                }
            }
        }
    }

    fn set_java(&mut self, setting: &str, arguments: &[Token]) {
        let setting = setting.trim_end_matches(".set").rsplit('.').next();
        if let Some(
            "sourceCompatibility" | "targetCompatibility" | "languageVersion" | "jvmToolchain",
        ) = setting
            && let Some(&last @ (Word(text) | Text(text))) = arguments.last()
        {
            let release =
                java_release(text).or_else(|| java_release(&self.variables.value(&[last])));
            // Kotlin has a `languageVersion` too, which is below any Java that Spring runs on.
            let is_kotlin = setting == Some("languageVersion")
                && !arguments.contains(&Word("JavaLanguageVersion.of"));
            self.module.java = release.filter(|_| !is_kotlin).or(self.module.java);
        }
    }

    pub fn finish(self) -> Module {
        let stated = |group: &'static str, bom: Option<&'static str>| {
            let matching = self
                .versions
                .iter()
                .filter(move |found| found[0] == group && bom.is_none_or(|bom| found[1] == bom));
            matching.map(|found| found[2].as_str()).collect::<Vec<_>>()
        };
        let bom = stated(BOOT_GROUP, Some("spring-boot-dependencies"));
        let starters = stated(BOOT_GROUP, None);
        let has_boot = self.module.has_boot || self.applies_boot_plugin || !bom.is_empty();
        let plugin = Vec::from_iter(self.boot_plugin.as_deref().filter(|_| has_boot));
        let by_strength = if self.applies_boot_plugin {
            [bom, plugin, starters]
        } else {
            [bom, starters, plugin]
        };
        let versions = by_strength
            .into_iter()
            .find(|versions| !versions.is_empty());
        let (states_boot, boot) = (versions.is_some(), versions.and_then(agreed));
        let framework = agreed(stated("org.springframework", Some("spring-framework-bom")))
            .or(agreed(stated("org.springframework", None)));
        Module {
            boot,
            has_boot,
            states_boot,
            framework,
            ..self.module
        }
    }
}
