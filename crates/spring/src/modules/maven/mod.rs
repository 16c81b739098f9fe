//! Turns a repository's POMs into modules.

mod effective;
mod pom;

use std::collections::{HashMap, HashSet};

use super::version::{agreed, java_release};
use super::{
    BOOT_GROUP, DEFAULT_RESOURCES, Dependency, Files, MAX_NESTING, Module, paths, skipped,
};
use effective::Effective;
use pom::{Artifact, Pom};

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

/// Finds POMs by directory and by coordinates.
struct Index<'a> {
    poms: &'a [Pom],
    by_dir: HashMap<&'a str, usize>,
    by_coordinates: HashMap<(&'a str, &'a str), Vec<usize>>,
}

impl<'a> Index<'a> {
    fn new(poms: &'a [Pom]) -> Self {
        let mut by_coordinates = HashMap::<_, Vec<_>>::new();
        for (at, pom) in poms.iter().enumerate() {
            by_coordinates
                .entry((pom.group.as_str(), pom.artifact.as_str()))
                .or_default()
                .push(at);
        }
        let by_dir = poms.iter().map(|pom| pom.dir.as_str()).zip(0..).collect();
        Self {
            poms,
            by_dir,
            by_coordinates,
        }
    }

    /// The POM that a `<module>` or a `<relativePath>` of `from` names.
    fn at_path(&self, from: usize, relative: &str) -> Option<usize> {
        let dir = paths::join(&self.poms[from].dir, relative.trim_end_matches("pom.xml"))?;
        self.by_dir.get(dir.as_str()).copied()
    }

    /// The POM of `artifact`. Collections of examples reuse coordinates, so the nearest is taken.
    fn find(&self, from: usize, artifact: &Artifact) -> Option<usize> {
        let candidates = self
            .by_coordinates
            .get(&(artifact.group.as_str(), artifact.name.as_str()))?;
        let shared = |at: &usize| {
            let parts = self.poms[from]
                .dir
                .split('/')
                .zip(self.poms[*at].dir.split('/'));
            parts.take_while(|(ours, theirs)| ours == theirs).count()
        };
        // They are sorted by directory, so the nearest is a neighbour.
        let (before, after) = candidates.split_at(candidates.partition_point(|&at| at < from));
        after
            .first()
            .into_iter()
            .chain(before.last())
            .copied()
            .max_by_key(shared)
    }

    fn chain(&self, start: usize) -> Vec<&'a Pom> {
        let parent = |&at: &usize| {
            let parent = self.poms[at].parent.as_ref()?;
            let by_path = self.at_path(at, &self.poms[at].parent_path);
            let by_path =
                by_path.filter(|&found| found != at && self.poms[found].artifact == parent.name);
            by_path.or_else(|| self.find(at, parent))
        };
        let mut seen = HashSet::new();
        let chain = std::iter::successors(Some(start), parent).take_while(|&at| seen.insert(at));
        chain.take(MAX_NESTING).map(|at| &self.poms[at]).collect()
    }

    /// The POMs with no aggregator above them, and all that those list.
    fn built(&self, effective: &[Effective]) -> HashSet<usize> {
        let is_aggregator = |dir| {
            self.by_dir
                .get(dir)
                .is_some_and(|&at| self.poms[at].is_aggregator)
        };
        let is_top = |&at: &usize| {
            !paths::ancestors(&self.poms[at].dir)
                .skip(1)
                .any(is_aggregator)
        };
        let mut pending: Vec<_> = (0..self.poms.len()).filter(is_top).collect();
        let mut built = HashSet::new();
        while let Some(at) = pending.pop() {
            if built.insert(at) {
                let listed = self.poms[at].modules.iter();
                pending.extend(
                    listed.filter_map(|path| self.at_path(at, &effective[at].expand(path))),
                );
            }
        }
        built
    }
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
            group: artifact.group.clone(),
            artifact: artifact.name.clone(),
            dir: index
                .find(at, artifact)
                .map(|found| index.poms[found].dir.clone()),
            is_transitive: !artifact.is_optional && scope != "provided",
            exclusions: exclusions.clone(),
        });
    }
    let version = |group: &str, pins: &[&str], is_part: fn(&str) -> bool| {
        let pinned = managed
            .iter()
            .find(|artifact| artifact.group == group && pins.contains(&artifact.name.as_str()));
        let parts = used.iter().filter(|(artifact, version)| {
            artifact.group == group && is_part(&artifact.name) && !version.is_empty()
        });
        match pinned {
            Some(artifact) => pom.expand(&artifact.version).parse().ok(),
            None => agreed(parts.map(|(_, version)| *version)),
        }
    };
    let boot_pins = [
        "spring-boot-autoconfigure",
        "spring-boot-starter-parent",
        "spring-boot-parent",
        "spring-boot-dependencies",
    ];
    let boot = version(BOOT_GROUP, &boot_pins, |_| true);
    let is_boot = |artifact: &Artifact| {
        artifact.group == BOOT_GROUP || artifact.name.contains("spring-boot-starter")
    };
    let java = (pom
        .chain
        .iter()
        .find_map(|pom| pom.java.as_ref())
        .map(|text| pom.expand(text))
        .into_iter())
    .chain(
        [
            "maven.compiler.release",
            "maven.compiler.target",
            "java.version",
        ]
        .into_iter()
        .filter_map(|name| pom.property(name)),
    )
    .find_map(|text| java_release(&text));
    Module {
        dir: dir.clone(),
        boot,
        has_boot: boot.is_some()
            || managed.iter().any(|artifact| artifact.group == BOOT_GROUP)
            || used.iter().any(|(artifact, _)| is_boot(artifact)),
        framework: version(
            "org.springframework",
            &["spring-context", "spring-framework-bom"],
            |name| name.starts_with("spring-"),
        ),
        java,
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
