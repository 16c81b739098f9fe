//! Builds the environment from a class path, or from the files that the user names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::class_path::ClassPath;
use super::diagnostics::Diagnostics;
use super::environment::Environment;
use super::file::ConfigFile;
use super::imports::{IMPORT, ImportTree};
use super::location::{self, Folder, Resource, Source};
use super::notes;
use super::property::{Origin, Property, Syntax};

/// Where Boot looks unless it is told otherwise. Within a group, each profile's files override
/// all that have no profile.
const DEFAULT_LOCATIONS: &str = "optional:classpath:/;optional:classpath:/config/,\
    optional:file:./;optional:file:./config/;optional:file:./config/*/";

/// Finds and reads an application's files as Boot does, and Spring Cloud's `bootstrap` files.
///
/// Fails if a file cannot be read or parsed, or if a limit is passed.
pub fn load_class_path(
    class_path: &ClassPath<'_>,
    chosen_profiles: &[String],
    variables: BTreeMap<String, String>,
    diagnostics: &mut Diagnostics,
) -> Result<Environment> {
    let mut environment = Environment::of_variables(variables, diagnostics)?;
    let templates_before = diagnostics.templates.len();
    let defaults = vec![Property {
        key: String::new(),
        value: DEFAULT_LOCATIONS.into(),
        syntax: Syntax::Text,
        may_hold_another_value: false,
        origin: Origin::Default,
    }];
    // Boot needs these before it reads any file, so only variables can set them.
    let names = file_names(&environment);
    let [locations, additional, imports] = [
        "spring.config.location",
        "spring.config.additional-location",
        IMPORT,
    ]
    .map(|key| environment.list(key));
    let locations = if locations.is_empty() {
        &defaults
    } else {
        &locations
    };

    let bootstrap = vec!["bootstrap".into()];
    let mut tree = ImportTree::new(class_path, bootstrap, environment.clone(), diagnostics);
    tree.start_from_locations(&defaults)?;
    if tree.has_files() {
        environment = tree.load(chosen_profiles)?;
    }

    let mut tree = ImportTree::new(class_path, names, environment, diagnostics);
    for list in [locations, &additional, &imports] {
        tree.start_from_locations(list)?;
    }
    let mut environment = tree.load(chosen_profiles)?;
    if let Some(origin) = diagnostics.templates.get(templates_before) {
        environment.cannot_read("the values of a template", origin);
    }
    Ok(environment)
}

/// Reads `files`, of which a later one wins, with their imports and their profiles' files.
pub fn load_files(
    files: Vec<ConfigFile>,
    chosen_profiles: &[String],
    variables: BTreeMap<String, String>,
    diagnostics: &mut Diagnostics,
) -> Result<Environment> {
    let files = Vec::from_iter(files.into_iter().map(Rc::new));
    let paths = Vec::from_iter(files.iter().map(|file| Path::new(&file.input.name)));
    let class_path = ClassPath {
        base: Path::new(""),
        roots: paths
            .iter()
            .rev()
            .flat_map(|path| likely_roots(path))
            .collect(),
        working_dir: Some(PathBuf::new()),
        build_properties: BTreeMap::new(),
    };
    let environment = Environment::of_variables(variables, diagnostics)?;
    let (names, imports) = (file_names(&environment), environment.list(IMPORT));
    let mut tree = ImportTree::new(&class_path, names, environment, diagnostics);
    tree.notes_each_file = true;
    for (position, file) in files.iter().enumerate() {
        let location = format!("file:{}", file.input.name);
        let (folder, _) = Folder::WORKING_DIR.split(&location);
        let mut resources = profile_files(&class_path, &folder, &paths, position)?;
        resources.push(Resource {
            source: Source::InMemory(file.clone()),
            folder,
            profile: None,
        });
        tree.start_from(resources);
    }
    tree.start_from_locations(&imports)?;
    let mut environment = tree.load(chosen_profiles)?;
    // A named file such as `application-prod.yml` mentions its profile too.
    let stems = paths.iter().filter_map(|path| path.file_stem()?.to_str());
    let endings =
        stems.flat_map(|stem| stem.match_indices('-').map(|(at, _)| stem[at + 1..].into()));
    environment.mentioned_profiles.extend(endings);
    let notes = notes::file_order_notes(&paths, &environment.profiles);
    diagnostics.notes.extend(notes);
    Ok(environment)
}

/// The names of the files that Boot looks for in a folder.
fn file_names(environment: &Environment) -> Vec<String> {
    match &environment.list("spring.config.name")[..] {
        [] => vec!["application".into()],
        list => list
            .iter()
            .flat_map(|name| name.items_of(&name.value))
            .collect(),
    }
}

/// A file is at the top of its class path, or in `config/` there.
fn likely_roots(file: &Path) -> impl Iterator<Item = PathBuf> {
    let above = file.parent().filter(|folder| folder.ends_with("config"));
    let above = above.and_then(Path::parent);
    above.into_iter().chain(file.parent()).map(PathBuf::from)
}

/// The profiles' files beside the named file at `position`, but for any that is named too.
fn profile_files(
    class_path: &ClassPath<'_>,
    folder: &Folder,
    named: &[&Path],
    position: usize,
) -> Result<Vec<Resource>> {
    let stem = named[position].with_extension("");
    // `application-prod.yml` overrides both `application.yml` and `application.properties`, so it
    // belongs to the last of them.
    if named[position + 1..]
        .iter()
        .any(|later| later.with_extension("") == stem)
    {
        return Ok(Vec::new());
    }
    let stem = stem.file_name().unwrap_or_default().to_string_lossy();
    let is_named = |path: &Path| {
        let real = path.canonicalize().ok();
        named.iter().any(|named| named.canonicalize().ok() == real)
    };
    let mut found = location::of_any_format(class_path, folder, &stem)?;
    found.retain(|resource| {
        resource.profile.is_some()
            && !matches!(&resource.source, Source::File(path, _) if is_named(path))
    });
    Ok(found)
}
