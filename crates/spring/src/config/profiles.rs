//! Which profiles are active.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::diagnostics::Diagnostics;
use super::environment::Environment;
use super::file::EXTENSIONS;
use super::placeholders;

#[derive(Default)]
pub struct Profiles {
    /// A later profile's files override an earlier one's.
    in_order: Vec<String>,
    active: HashSet<String>,
}

impl Profiles {
    /// The profiles that the user has `chosen` take the place of `spring.profiles.active`.
    pub fn active(
        chosen: &[String],
        environment: &Environment,
        diagnostics: &mut Diagnostics,
    ) -> Self {
        let mut names = |key: &str| profile_names(key, environment, diagnostics);
        let mut pending = names("spring.profiles.include");
        pending.extend(if chosen.is_empty() {
            names("spring.profiles.active")
        } else {
            chosen.to_vec()
        });
        if pending.is_empty() {
            pending = names("spring.profiles.default");
        }
        if pending.is_empty() {
            pending.push("default".into());
        }
        // `pending` is now used as a stack, so that a group's members come straight after the group.
        pending.reverse();
        let mut profiles = Self::default();
        while let Some(name) = pending.pop() {
            if profiles.active.insert(name.clone()) {
                pending.extend(
                    names(&format!("spring.profiles.group.{name}"))
                        .into_iter()
                        .rev(),
                );
                profiles.in_order.push(name);
            }
        }
        profiles
    }

    /// The paths where the active profiles may have files: for `application.yml`, those such as
    /// `application-prod.yml`. A later one overrides an earlier one.
    pub fn variants_of(&self, file: &Path) -> impl Iterator<Item = PathBuf> {
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        let plain = self
            .in_order
            .iter()
            .filter(|profile| !profile.contains(['/', '\\']));
        plain.flat_map(move |profile| {
            EXTENSIONS.map(|extension| file.with_file_name(format!("{stem}-{profile}.{extension}")))
        })
    }

    pub fn is_active(&self, name: &str) -> bool {
        self.active.contains(name)
    }
}

/// The names that `key` lists, as items or with commas.
fn profile_names(
    key: &str,
    environment: &Environment,
    diagnostics: &mut Diagnostics,
) -> Vec<String> {
    let mut names = Vec::new();
    for property in environment.list(key) {
        match placeholders::resolve(&property, environment) {
            Ok(resolved) => names.extend(
                resolved
                    .text
                    .split(',')
                    .map(str::trim)
                    .filter(|name| !name.is_empty())
                    .map(String::from),
            ),
            Err(unresolved) => diagnostics.notes.push(format!(
                "{}: {key} is left out, because {unresolved}; use --profile",
                property.origin
            )),
        }
    }
    names
}
