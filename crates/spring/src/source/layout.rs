//! Which folders and files of a Maven or Gradle project hold its production code.

use super::file::Language;

/// Where a folder stands in a module's `src/main/java`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// The repository's root, a module, or any other folder that is not under `src`.
    Outside,
    Src,
    /// `src/main`, or another folder directly under `src`.
    SourceSet,
    /// `src/main/java` and below, where `build` and `test` are names of packages.
    Packages,
    /// `src/main/resources` and below, where a `.java` file is a template.
    Resources,
}

impl Place {
    /// The place of a folder inside this one, or `None` if it is not to be read. `is_module` says
    /// whether this one has a build file.
    pub fn enter(self, name: &str, is_module: bool) -> Option<Self> {
        if name.starts_with('.') || matches!(name, "node_modules" | "archetype-resources") {
            return None;
        }
        match self {
            Self::Outside if name == "src" => Some(Self::Src),
            Self::Outside => Some(Self::Outside),
            // Some repositories keep their modules under `src`.
            Self::Src | Self::SourceSet if is_module => Self::Outside.enter(name, false),
            Self::Src => (!names_tests(name)).then_some(Self::SourceSet),
            Self::SourceSet if name.starts_with("resources") => Some(Self::Resources),
            Self::Packages if is_module && name == "src" => Some(Self::Src),
            Self::SourceSet => Some(Self::Packages),
            Self::Packages | Self::Resources => Some(self),
        }
    }
}

/// Whether a source set's name, such as `integrationTest` or `test-support`, says that it holds tests.
fn names_tests(name: &str) -> bool {
    let is_test = |word: &str| {
        matches!(
            word,
            "test" | "tests" | "testing" | "itest" | "inttest" | "integrationtest" | "testfixtures"
        )
    };
    let mut words = String::new();
    for letter in name.chars() {
        if letter.is_ascii_uppercase() {
            words.push('-');
        }
        words.push(letter.to_ascii_lowercase());
    }
    matches!(name, "it" | "jmh" | "e2e" | "gatling") || words.split(['-', '_']).any(is_test)
}

/// Whether build tools and IDEs write to a folder of this name.
pub fn names_output(name: &str) -> bool {
    matches!(name, "target" | "build" | "out" | "bin")
}

/// Whether a file of this name makes its folder a module.
pub fn is_build_file(name: &str) -> bool {
    matches!(name, "pom.xml" | "build.xml")
        || name.ends_with(".gradle")
        || name.ends_with(".gradle.kts")
}

/// Why a file matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Code(Language),
    /// It may describe the build, declare beans or list auto-configurations.
    Other,
}

impl Role {
    pub fn of(name: &str, place: Place) -> Option<Self> {
        if name.starts_with('.') {
            return None;
        }
        match name.rsplit_once('.')?.1 {
            "java" | "kt" if place == Place::Resources => None,
            "java" => Some(Self::Code(Language::Java)),
            "kt" => Some(Self::Code(Language::Kotlin)),
            "xml" | "imports" => Some(Self::Other),
            _ => (is_build_file(name)
                || matches!(name, "gradle.properties" | "spring.factories")
                || name.ends_with(".versions.toml"))
            .then_some(Self::Other),
        }
    }
}
