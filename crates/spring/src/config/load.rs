//! Builds the environment from files, profiles and variables.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::diagnostics::Diagnostics;
use super::environment::Environment;
use super::profiles::Profiles;
use super::{activation, file, notes, yaml};
use crate::input::Input;

const INLINE_JSON: &str = "SPRING_APPLICATION_JSON";

pub fn load(
    inputs: &[Input],
    chosen_profiles: &[String],
    variables: BTreeMap<String, String>,
    diagnostics: &mut Diagnostics,
) -> Result<Environment> {
    let inline_json = match variables.get(INLINE_JSON) {
        Some(text) => {
            let json = Input {
                name: INLINE_JSON.into(),
                text: text.clone(),
            };
            yaml::parse(&json, diagnostics)?.pop()
        }
        None => None,
    };
    let mut environment = Environment::new(inline_json, variables);
    let files = inputs
        .iter()
        .map(|input| file::parse(input, diagnostics))
        .collect::<Result<Vec<_>>>()?;

    // The first pass finds the active profiles. Only documents with no condition can name them.
    for document in files.iter().flatten() {
        if !activation::is_conditional(document) {
            environment.add(document.clone());
        }
    }
    let profiles = Profiles::active(chosen_profiles, &environment, diagnostics);
    diagnostics
        .notes
        .extend(notes::file_order_notes(inputs, &profiles));
    diagnostics.notes.extend(notes::unknown_profile_notes(
        chosen_profiles,
        inputs,
        &profiles,
    ));

    // The second pass starts again, so that every document that applies takes its place in order.
    environment.clear_documents();
    for (position, mut documents) in files.into_iter().enumerate() {
        for path in profile_files_after(position, inputs, &profiles) {
            diagnostics
                .notes
                .push(format!("also read {}, for its profile", path.display()));
            documents.extend(file::parse(&file::read_file(&path)?, diagnostics)?);
        }
        for document in documents {
            if activation::applies(&document, &profiles, &environment, diagnostics) {
                environment.add(document);
            }
        }
    }
    if let Some(import) = environment.list("spring.config.import").first() {
        diagnostics.notes.push(format!(
            "{}: spring.config.import is not followed; name those files too",
            import.origin
        ));
    }
    Ok(environment)
}

/// The active profiles' files to read after the input at `position`, but for any that is an input.
fn profile_files_after(position: usize, inputs: &[Input], profiles: &Profiles) -> Vec<PathBuf> {
    let paths = Vec::from_iter(inputs.iter().map(|input| Path::new(&input.name)));
    let stem = paths[position].with_extension("");
    // `application-prod.yml` overrides both `application.yml` and `application.properties`, so it
    // is read once, after the last of them.
    if paths[position + 1..]
        .iter()
        .any(|later| later.with_extension("") == stem)
    {
        return Vec::new();
    }
    profiles
        .variants_of(paths[position])
        .filter(|variant| variant.is_file() && !paths.contains(&variant.as_path()))
        .collect()
}
