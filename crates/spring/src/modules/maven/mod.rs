//! Turns a repository's POMs into modules.

mod effective;
mod index;
mod pom;

use std::collections::{HashMap, HashSet};

use super::version::{agreed, java_release};
use super::{
    BOOT_GROUP, DEFAULT_RESOURCES, Dependency, Files, Module, implies_boot, paths, skipped,
};
use effective::Effective;
use index::Index;
use pom::{Artifact, Pom};

const BOOT_PINS: [&str; 4] = [
    "spring-boot-autoconfigure",
    "spring-boot-starter-parent",
    "spring-boot-parent",
    "spring-boot-dependencies",
];

pub(super) fn read(files: &Files, notes: &mut Vec<String>) -> Vec<Module> {
    let mut poms = Vec::new();
    for (path, xml) in files {
        if let (dir, "pom.xml") = paths::split(path) {
            let pom = Pom::parse(xml).unwrap_or_else(|error| {
                notes.push(skipped(path, error));
                Pom::default()
            });
            poms.push(Pom {
                dir: dir.into(),
                ..pom
            });
        }
    }
    poms.sort_by(|a, b| a.dir.cmp(&b.dir));
    let index = Index::new(&poms);
    let effective: Vec<_> = (0..poms.len())
        .map(|at| Effective::new(index.chain(at)))
        .collect();
    let built = index.built(&effective);
    (0..poms.len())
        .map(|at| Module {
            is_built: built.contains(&at),
            ..module(at, &index, &effective)
        })
        .collect()
}

fn module(at: usize, index: &Index, all: &[Effective]) -> Module {
    let pom = &all[at];
    let dir = &pom.chain[0].dir;
    let managed = managed(at, index, all);
    let mut by_name = HashMap::new();
    for &artifact in &managed {
        by_name
            .entry((&artifact.group, &artifact.name))
            .or_insert(artifact);
    }
    let mut declared = Vec::new();
    let mut used = Vec::new();
    for artifact in &pom.dependencies {
        let defaults = by_name
            .get(&(&artifact.group, &artifact.name))
            .map_or(artifact, |found| found);
        let scope = if artifact.scope.is_empty() {
            &defaults.scope
        } else {
            &artifact.scope
        };
        if scope == "test" {
            continue;
        }
        let version = if artifact.version.is_empty() {
            &defaults.version
        } else {
            &artifact.version
        };
        used.push((artifact, version.as_str()));
        let exclusions = if artifact.exclusions.is_empty() {
            &defaults.exclusions
        } else {
            &artifact.exclusions
        };
        declared.push(Dependency {
            is_compile_only: false,
            group: artifact.group.clone(),
            artifact: artifact.name.clone(),
            dir: index
                .find(at, artifact)
                .map(|found| index.poms[found].dir.clone()),
            is_transitive: !artifact.is_optional && scope != "provided",
            exclusions: exclusions.clone(),
        });
    }
    // A pin decides the version of every artifact of a group. Without one, those in use must agree.
    let versions = |group: &str, pins: &[&str]| -> Vec<String> {
        let is_pin = |artifact: &&&Artifact| {
            artifact.group == group && pins.contains(&artifact.name.as_str())
        };
        if let Some(pin) = managed.iter().find(is_pin) {
            return vec![pom.expand(&pin.version)];
        }
        let of_group = used.iter().filter(|(artifact, _)| artifact.group == group);
        of_group.map(|(_, version)| version.to_string()).collect()
    };
    let boot = versions(BOOT_GROUP, &BOOT_PINS);
    let framework = versions(
        "org.springframework",
        &["spring-context", "spring-framework-bom"],
    );
    let uses_boot = used
        .iter()
        .any(|(artifact, _)| implies_boot(&artifact.group, &artifact.name));
    Module {
        dir: dir.clone(),
        boot: agreed(boot.iter().map(String::as_str)),
        states_boot: !boot.is_empty(),
        has_boot: !boot.is_empty() || uses_boot,
        framework: agreed(framework.iter().map(String::as_str)),
        java: java(pom),
        opens_kotlin_classes: pom.chain.iter().any(|pom| pom.opens_kotlin_classes),
        properties: pom
            .properties
            .iter()
            .map(|(&name, value)| (name.into(), pom.expand(value)))
            .collect(),
        resource_dirs: resource_dirs(pom),
        declared,
        ..Module::default()
    }
}

/// What decides the versions in a POM, strongest first: its own managed dependencies, the parent
/// that is outside the repository, then each imported BOM, which is opened if it is a module.
fn managed<'a>(start: usize, index: &Index, all: &'a [Effective]) -> Vec<&'a Artifact> {
    enum Source<'a> {
        Local(usize),
        External(&'a Artifact),
    }
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    let mut pending = vec![Source::Local(start)];
    while let Some(source) = pending.pop() {
        match source {
            Source::External(bom) => found.push(bom),
            Source::Local(at) if seen.insert(at) => {
                let pom = &all[at];
                let (imports, own): (Vec<_>, Vec<_>) = pom
                    .managed
                    .iter()
                    .partition(|artifact| artifact.scope == "import");
                found.extend(own.into_iter().chain(pom.external_parent));
                pending.extend(imports.into_iter().rev().map(|bom| {
                    index
                        .find(at, bom)
                        .map_or(Source::External(bom), Source::Local)
                }));
            }
            Source::Local(_) => {}
        }
    }
    found
}

fn java(pom: &Effective) -> Option<u32> {
    let configured = pom.chain.iter().find_map(|pom| pom.java.as_deref());
    let properties = [
        "${maven.compiler.release}",
        "${maven.compiler.target}",
        "${java.version}",
    ];
    configured
        .into_iter()
        .chain(properties)
        .find_map(|text| java_release(&pom.expand(text)))
}

/// The directories that the nearest POM with any lists, each relative to the module itself.
fn resource_dirs(pom: &Effective) -> Vec<String> {
    let dir = &pom.chain[0].dir;
    let Some(listing) = pom.chain.iter().find(|pom| !pom.resource_dirs.is_empty()) else {
        return vec![paths::child(dir, DEFAULT_RESOURCES)];
    };
    let mut seen = HashSet::new();
    (listing.resource_dirs.iter())
        .map(|path| {
            pom.expand(path)
                .replace("${project.basedir}", ".")
                .replace("${basedir}", ".")
        })
        .filter(|path| !path.contains("${"))
        .filter_map(|path| paths::join(dir, &path))
        .filter(|path| seen.insert(path.clone()))
        .collect()
}
