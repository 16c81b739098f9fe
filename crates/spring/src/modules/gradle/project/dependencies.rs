//! The notations for a dependency.

use super::Project;
use crate::modules::gradle::accessor;
use crate::modules::gradle::script::Token::{self, Sign, Text, Word};
use crate::modules::gradle::variables::UNKNOWN;
use crate::modules::{Dependency, implies_boot};

impl Project<'_> {
    /// Reads a line of a `dependencies` block.
    pub(super) fn declare(&mut self, configuration: &str, arguments: &[Token]) {
        let is_transitive = match configuration {
            "api" | "implementation" | "compile" | "runtime" | "runtimeOnly" => true,
            "compileOnly" | "compileOnlyApi" | "providedCompile" | "providedRuntime"
            | "optional" => false,
            _ => return,
        };
        for dependency in self.dependencies(arguments) {
            self.module.has_boot |= implies_boot(&dependency.group, &dependency.artifact);
            self.module.declared.push(Dependency {
                is_transitive,
                is_compile_only: configuration.starts_with("compileOnly"),
                ..dependency
            });
        }
    }

    /// Adds an exclusion to the dependency at `index`. With no group or module, it excludes all.
    pub(super) fn exclude(&mut self, index: usize, arguments: &[Token]) {
        let part = |key| self.named(arguments, key).unwrap_or("*".into());
        let exclusion = (part("group"), part("module"));
        self.module.declared[index].exclusions.push(exclusion);
    }

    /// The dependencies that follow a configuration's name. Their versions are recorded too.
    pub(super) fn dependencies(&mut self, mut tokens: &[Token]) -> Vec<Dependency> {
        if let [Sign('['), list @ .., Sign(']')] = tokens {
            tokens = list;
        }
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
                    let path = self
                        .build
                        .accessors
                        .get(&accessor(&name["projects.".len()..]));
                    found.extend(path.and_then(|path| self.build.project(path)));
                }
                [Word(name) | Text(name)] if name.contains("SpringBootPlugin.BOM_COORDINATES") => {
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
}
