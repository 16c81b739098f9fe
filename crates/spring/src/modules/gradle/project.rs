//! Collects what the scripts of a build say about one of its projects.

use std::collections::{HashMap, HashSet};

use super::script::Token::{self, Sign, Text, Word};
use super::script::{Statement, blocks};
use super::variables::{UNKNOWN, Variables};
use super::{Build, settings};
use crate::modules::version::{agreed, java_release};
use crate::modules::{BOOT_GROUP, DEFAULT_RESOURCES, Dependency, MAX_NESTING, Module, paths};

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
    applied_scripts: HashSet<(String, bool)>,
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
        }
    }

    /// Reads `file`, which is this project's own script or that of a project above it.
    pub fn run(&mut self, file: &str, is_own: bool) {
        // The limit also bounds the depth of scripts that apply each other.
        if self.applied_scripts.len() >= MAX_NESTING
            || !self.applied_scripts.insert((file.into(), is_own))
        {
            return;
        }
        let Some(script) = self.build.scripts.get(file) else {
            return;
        };
        // The dependency that each heading declares, for the exclusions in its block.
        let mut headings = HashMap::new();
        for (at, statement) in script.iter().enumerate() {
            let scope =
                blocks(script, statement).find_map(|block| self.is_selected_by(block, is_own));
            if scope == Some(false) && !is_own {
                continue;
            }
            let applies = scope.unwrap_or(is_own);
            self.variables.assign(script, statement);
            let is_in = |name: &str| {
                blocks(script, statement).any(|block| block.name().rsplit('.').next() == Some(name))
            };
            let Some((_, arguments)) = statement.tokens.split_first() else {
                continue;
            };
            match statement.name() {
                "id" | "kotlin" | "alias" if is_in("plugins") => {
                    self.declare_plugin(statement, applies)
                }
                "classpath" => drop(self.dependencies(arguments)),
                "apply" => match arguments {
                    [Word("plugin"), Sign(_), id @ ..] if applies => {
                        self.apply_plugin(&self.variables.value(id))
                    }
                    [Word("from"), Sign(_), path @ ..] => {
                        let dir = if is_own {
                            &self.module.dir
                        } else {
                            paths::split(file).0
                        };
                        if let Some(file) =
                            settings::file(self.build.root, dir, path, &self.variables)
                        {
                            self.run(&file, applies);
                        }
                    }
                    _ => {}
                },
                _ if !applies => {}
                "plugin" | "plugins.apply" | "pluginManager.apply" => {
                    self.apply_plugin(&self.variables.value(arguments))
                }
                "mavenBom" => drop(self.dependencies(arguments)),
                "exclude" => {
                    if let Some(&index) = statement.block.and_then(|block| headings.get(&block)) {
                        let part = |key| self.named(arguments, key).unwrap_or("*".into());
                        let exclusion = (part("group"), part("module"));
                        let dependency: &mut Dependency = &mut self.module.declared[index];
                        dependency.exclusions.push(exclusion);
                    }
                }
                name @ ("api" | "implementation" | "compile" | "runtime" | "runtimeOnly"
                | "compileOnly" | "compileOnlyApi" | "providedCompile"
                | "providedRuntime" | "optional")
                    if is_in("dependencies") && !is_in("constraints") && !is_in("testing") =>
                {
                    let is_transitive = !name.starts_with("compileOnly")
                        && !name.starts_with("provided")
                        && name != "optional";
                    for dependency in self.dependencies(arguments) {
                        self.module.has_boot |= dependency.group == BOOT_GROUP
                            || dependency.artifact.contains("spring-boot-starter");
                        headings.extend(
                            statement
                                .is_heading
                                .then_some((at, self.module.declared.len())),
                        );
                        self.module.declared.push(Dependency {
                            is_transitive,
                            ..dependency
                        });
                    }
                }
                name => self.set_java(name, arguments),
            }
        }
    }

    /// Whether a block that configures other projects than the script's own takes in this one.
    fn is_selected_by(&self, block: &Statement, is_own: bool) -> Option<bool> {
        match block.tokens[..] {
            [Word("allprojects")] | [Word("configure"), Word("allprojects")] => Some(true),
            [Word("subprojects")] | [Word("configure"), Word("subprojects")] => Some(!is_own),
            [Word("project"), Text(_)] | [Word("configure"), ..]
                if !block.tokens.contains(&Sign('<')) =>
            {
                let is_named = |token: &Token| matches!(token, Text(path) if path.trim_start_matches(':') == self.path);
                Some(block.tokens.iter().any(is_named) && !block.tokens.contains(&Sign('-')))
            }
            _ => None,
        }
    }

    fn declare_plugin(&mut self, statement: &Statement, applies: bool) {
        let tokens = &statement.tokens[1..];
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

    /// The dependencies that follow a configuration's name. Their versions are recorded too.
    fn dependencies(&mut self, mut tokens: &[Token]) -> Vec<Dependency> {
        let is_bom = matches!(tokens.first(), Some(Word("platform" | "enforcedPlatform")));
        tokens = &tokens[usize::from(is_bom)..];
        if let [Word("group" | "name"), Sign(':' | '='), ..] = tokens {
            let [group, name, version] =
                ["group", "name", "version"].map(|key| self.named(tokens, key).unwrap_or_default());
            return Vec::from_iter(self.library(&format!("{group}:{name}:{version}")));
        }
        let mut found = Vec::new();
        for argument in tokens.split(|token| *token == Sign(',')) {
            match *argument {
                [Word("project"), Word("path"), Sign(_), ref path @ ..]
                | [Word("project"), ref path @ ..] => {
                    let is_for_tests = self
                        .named(tokens, "configuration")
                        .is_some_and(|name| name.starts_with("test"));
                    let path = self.variables.value(path);
                    let absolute = path
                        .strip_prefix(':')
                        .map_or(format!("{}:{path}", self.path), str::to_owned);
                    found.extend(
                        self.build
                            .project(absolute.trim_start_matches(':'))
                            .filter(|_| !is_for_tests),
                    );
                }
                [Word(name)] if name.starts_with("projects.") => {
                    found.extend(
                        self.build
                            .accessors
                            .get(&super::accessor(&name["projects.".len()..]))
                            .and_then(|path| self.build.project(path)),
                    );
                }
                [Word(name)] if name.ends_with("BOM_COORDINATES") => {
                    self.applies_boot_plugin = true
                }
                _ => {
                    let libraries = self.variables.value(argument);
                    found.extend(
                        libraries
                            .split(' ')
                            .filter_map(|library| self.library(library))
                            .filter(|_| !is_bom),
                    );
                }
            }
        }
        found
    }

    fn library(&mut self, coordinates: &str) -> Option<Dependency> {
        let mut parts = coordinates.split([':', '@']);
        let (group, artifact) = (
            parts.next()?,
            parts.next().filter(|name| !name.contains(UNKNOWN))?,
        );
        if let Some(version) = parts.next().filter(|version| !version.is_empty()) {
            if artifact == "spring-boot-gradle-plugin"
                || artifact == "org.springframework.boot.gradle.plugin"
            {
                self.boot_plugin = Some(version.into());
            } else {
                self.versions
                    .push([group, artifact, version].map(str::to_owned));
            }
        }
        Some(Dependency {
            group: group.into(),
            artifact: artifact.into(),
            ..Dependency::default()
        })
    }

    /// The value of an argument written `key: value` or `key = value`.
    fn named(&self, arguments: &[Token], key: &str) -> Option<String> {
        arguments
            .split(|token| *token == Sign(','))
            .find_map(|argument| match argument {
                [Word(name), Sign(':' | '='), value @ ..] if *name == key => {
                    Some(self.variables.value(value))
                }
                _ => None,
            })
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
            let is_kotlin = setting == Some("languageVersion") && text.contains('.');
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
        let boot = if !bom.is_empty() {
            agreed(bom)
        } else if self.applies_boot_plugin && self.boot_plugin.is_some() {
            agreed(self.boot_plugin.as_deref())
        } else if !starters.is_empty() {
            agreed(starters)
        } else {
            agreed(self.boot_plugin.as_deref().filter(|_| has_boot))
        };
        let framework = agreed(stated("org.springframework", Some("spring-framework-bom")))
            .or(agreed(stated("org.springframework", None)));
        Module {
            boot,
            has_boot,
            framework,
            ..self.module
        }
    }
}
