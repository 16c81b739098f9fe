//! Reads a repository's Maven and Gradle files without running them: which modules there are,
//! what each has on its class path, and which Spring Boot it uses.

mod class_path;
mod gradle;
mod maven;
mod paths;
#[cfg(test)]
mod tests;
mod version;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

pub use version::Version;

const MAX_FILE_MIB: u64 = 4;
const MAX_NESTING: usize = 100;
/// Values that refer to each other can double at each step, so expansion stops at this length.
const MAX_VALUE_BYTES: usize = 16 << 10;
const BOOT_GROUP: &str = "org.springframework.boot";
const COMPONENT: &str = "org.springframework.stereotype.Component";
const DEFAULT_RESOURCES: &str = "src/main/resources";

/// The text of each build file, by its path.
type Files = BTreeMap<String, String>;

/// The modules of a repository.
#[derive(Debug)]
pub struct Modules {
    /// In the order of their directories. The first is the root, even if it has no build file.
    pub all: Vec<Module>,
    by_dir: HashMap<String, usize>,
}

/// A directory that Maven or Gradle builds into one artifact.
#[derive(Debug, Default)]
pub struct Module {
    /// Relative to the root, with `/`, and "" for the root.
    pub dir: String,
    /// False if it lies inside a build that neither lists it nor depends on it.
    pub is_built: bool,
    /// The modules that it depends on directly, other than for tests.
    pub dependencies: Vec<usize>,
    /// The artifact ids of its direct external dependencies, other than for tests.
    pub libraries: BTreeSet<String>,
    /// Spring Boot's version, if the build files settle it.
    pub boot: Option<Version>,
    /// Whether it uses Spring Boot, of whatever version.
    pub has_boot: bool,
    /// Spring Framework's version, where it is stated and Boot is not used.
    pub framework: Option<Version>,
    /// The Java release that it is compiled for, where stated.
    pub java: Option<u32>,
    /// Whether Kotlin's compiler opens the classes that carry Spring's annotations.
    pub opens_kotlin_classes: bool,
    /// Maven's effective properties, or those of `gradle.properties`.
    pub properties: BTreeMap<String, String>,
    /// Relative to the root.
    pub resource_dirs: Vec<String>,
    /// The Gradle script and line that give it resources from elsewhere, if any.
    pub adds_resources: Option<(String, usize)>,
    declared: Vec<Dependency>,
    /// Whether its own build decides Boot's version, even if in a way that we cannot read.
    states_boot: bool,
    /// Gradle orders a class path level by level, and Maven depth first.
    is_gradle: bool,
}

/// A dependency as a build file declares it.
#[derive(Clone, Debug, Default)]
struct Dependency {
    group: String,
    artifact: String,
    /// Its directory, if it is a module of this repository.
    dir: Option<String>,
    /// False for `optional`, `provided` and `compileOnly`.
    is_transitive: bool,
    /// Gradle's `compileOnly`, which is absent at run time.
    is_compile_only: bool,
    /// Groups and artifacts, either of which may be `*`.
    exclusions: Vec<(String, String)>,
}

/// Whether [`read`] wants a file of this name. Any Gradle script counts, since builds apply others.
pub fn is_build_file(file_name: &str) -> bool {
    matches!(file_name, "pom.xml" | "gradle.properties")
        || [".gradle", ".gradle.kts", ".versions.toml"]
            .iter()
            .any(|end| file_name.ends_with(end))
}

/// Reads `build_files`, which are relative to `root`. One that is unreadable is named in `notes`.
pub fn read(root: &Path, build_files: &[PathBuf], notes: &mut Vec<String>) -> Modules {
    let mut files = Files::new();
    for path in build_files {
        let parts = path.iter().map(|part| part.to_string_lossy());
        let parts: Vec<_> = parts.filter(|part| part != ".").collect();
        // A build file among resources is a template, such as a code generator's.
        if parts
            .windows(3)
            .any(|dirs| dirs[0] == "src" && dirs[2] == "resources")
        {
            continue;
        }
        match crate::input::read(&root.join(path), MAX_FILE_MIB) {
            Ok(input) => drop(files.insert(parts.join("/"), input.text)),
            Err(error) => notes.push(format!("{error:#}")),
        }
    }
    Modules::new(&files, notes)
}

impl Modules {
    fn new(files: &Files, notes: &mut Vec<String>) -> Self {
        let mut found = BTreeMap::<String, Module>::new();
        // Where a directory has both kinds of build file, Maven's is the one that we read exactly.
        for module in maven::read(files, notes)
            .into_iter()
            .chain(gradle::read(files, notes))
        {
            if found
                .get(&module.dir)
                .is_none_or(|other| module.is_built && !other.is_built)
            {
                found.insert(module.dir.clone(), module);
            }
        }
        found.entry(String::new()).or_insert_with(|| Module {
            is_built: true,
            resource_dirs: vec![DEFAULT_RESOURCES.into()],
            ..Module::default()
        });
        let by_dir = found.keys().cloned().zip(0..).collect();
        let mut modules = Self {
            all: found.into_values().collect(),
            by_dir,
        };
        modules.link();
        modules
    }

    /// The module with the deepest directory that contains `relative_path`.
    pub fn owner(&self, relative_path: &str) -> usize {
        paths::ancestors(relative_path)
            .find_map(|dir| self.by_dir.get(dir).copied())
            .unwrap_or(0)
    }
}

fn implies_boot(group: &str, artifact: &str) -> bool {
    group == BOOT_GROUP || artifact.contains("spring-boot-starter")
}

fn skipped(path: &str, reason: impl std::fmt::Display) -> String {
    format!("{path} is skipped: {reason}")
}
