//! From a list of locations, as in `spring.config.import`, to what they name.

use std::rc::Rc;

use anyhow::{Result, ensure};

use super::class_path::{ClassPath, Scope};
use super::diagnostics::{Diagnostics, Problem};
use super::environment::Environment;
use super::file::{ConfigFile, Format};
use super::location::{Folder, Found, Resource, Source};
use super::placeholders::{self, Unresolved};
use super::property::{Origin, Property};
use super::unread::{self, RemoteImport};

const MAX_LOCATIONS: usize = 1000;

pub struct Finder<'a> {
    class_path: &'a ClassPath<'a>,
    /// The names of the files to look for in a folder, such as `application`.
    names: Vec<String>,
    remote_imports: Vec<RemoteImport>,
    locations: usize,
}

impl<'a> Finder<'a> {
    pub fn new(class_path: &'a ClassPath<'a>, names: Vec<String>) -> Self {
        Self {
            class_path,
            names,
            remote_imports: Vec::new(),
            locations: 0,
        }
    }

    /// What each item of `list` names. An item may be a group of locations, with `;` between them.
    ///
    /// No message quotes a location, since an address may have a password in it.
    pub fn search(
        &mut self,
        list: &[Property],
        parent: &Folder,
        environment: &mut Environment,
        diagnostics: &mut Diagnostics,
    ) -> Result<Vec<Vec<Resource>>> {
        let mut groups = Vec::new();
        for property in list {
            let origin = &property.origin;
            let (text, left) = match placeholders::resolve_leniently(property, environment) {
                Ok((resolved, left)) => (resolved.text, left),
                Err(cause) => {
                    let problem = Problem::new(origin, format!("this import fails, as {cause}"));
                    diagnostics.problems.push(problem);
                    continue;
                }
            };
            for group in property.items_of(&text) {
                let mut resources = Vec::new();
                for location in group.split(';').filter(|location| !location.is_empty()) {
                    let required = location.strip_prefix("optional:").is_none();
                    let location = location.strip_prefix("optional:").unwrap_or(location);
                    let found = self.find(location, parent, origin, environment)?;
                    // Boot looks for a name with a placeholder in it, but the build replaces a token.
                    if !found.exists && required {
                        report_missing(origin, environment, diagnostics);
                    } else if !found.exists && matches!(left, Some(Unresolved::Maven(_))) {
                        environment.cannot_read("an import that only the build can name", origin);
                    }
                    resources.extend(found.resources);
                }
                groups.push(resources);
            }
        }
        Ok(groups)
    }

    /// Records a service that the configuration takes properties from, now that all of it is read.
    pub fn find_services(&self, environment: &mut Environment) {
        unread::find_services(&self.remote_imports, environment);
    }

    fn find(
        &mut self,
        location: &str,
        parent: &Folder,
        origin: &Origin,
        environment: &Environment,
    ) -> Result<Found> {
        self.locations += 1;
        ensure!(
            self.locations <= MAX_LOCATIONS,
            "{origin}: the imports pass the limit of {MAX_LOCATIONS} locations"
        );
        let location = location.strip_prefix("resource:").unwrap_or(location);
        if let Some(pattern) = location.strip_prefix("configtree:") {
            Found::config_trees(self.class_path, pattern)
        } else if let Some(name) = location.strip_prefix("env:") {
            Ok(Found::of(in_variable(name, environment)))
        } else if Scope::split(location).is_none()
            && let Some(remote) = RemoteImport::of(location, origin)
        {
            self.remote_imports.push(remote);
            Ok(Found {
                resources: Vec::new(),
                exists: true,
            })
        } else {
            Found::files(self.class_path, parent, location, &self.names)
        }
    }
}

/// `env:NAME` is a `.properties` file in a variable, and `env:NAME[.yaml]` is a YAML one.
fn in_variable(location: &str, environment: &Environment) -> Option<Source> {
    let (name, format) = match location.trim_end_matches(']').split_once("[.") {
        Some((name, hint)) => (name, Format::of_extension(hint)?),
        None => (location, Format::Properties),
    };
    let file = ConfigFile::of_text(name.into(), environment.variables.value(name)?, format);
    Some(Source::InMemory(Rc::new(file)))
}

fn report_missing(origin: &Origin, environment: &mut Environment, diagnostics: &mut Diagnostics) {
    let action = environment.variables.get("spring.config.on-not-found");
    if !action.is_some_and(|action| action.value.eq_ignore_ascii_case("ignore")) {
        let message = "this names no .yml, .yaml or .properties file that is here, and Boot does not start without it: correct it, or put optional: before it";
        diagnostics
            .missing_imports
            .push(Problem::new(origin, message));
        environment.cannot_read("an imported file that is not here", origin);
    }
}
