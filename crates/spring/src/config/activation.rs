//! Whether a document applies: the conditions under `spring.config.activate`.

use super::diagnostics::{Diagnostics, Problem};
use super::document::Document;
use super::environment::Environment;
use super::profiles::Profiles;
use super::property::Property;
use super::{placeholders, profile_expression};

const ON_PROFILE: &str = "spring.config.activate.on-profile";
const ON_PLATFORM: &str = "spring.config.activate.on-cloud-platform";
/// Boot 3 refuses this older key. We report that, and still read it as `on-profile`.
const OLD_ON_PROFILE: &str = "spring.profiles";

pub fn is_conditional(document: &Document) -> bool {
    [ON_PROFILE, OLD_ON_PROFILE, ON_PLATFORM]
        .iter()
        .any(|key| !conditions(document, key).is_empty())
}

fn conditions<'a>(document: &'a Document, key: &str) -> Vec<&'a Property> {
    document
        .list(key)
        .into_iter()
        .filter(|condition| !["", "~"].contains(&condition.value.trim()))
        .collect()
}

/// Leaves a note for a document that does not apply.
pub fn applies(
    document: &Document,
    profiles: &Profiles,
    environment: &Environment,
    diagnostics: &mut Diagnostics,
) -> bool {
    if let Some(platform) = conditions(document, ON_PLATFORM).first() {
        diagnostics.notes.push(format!(
            "{}: this document is for a cloud platform, and was left out",
            platform.origin
        ));
        return false;
    }
    let old = conditions(document, OLD_ON_PROFILE);
    if let Some(old) = old.first() {
        diagnostics.problems.push(Problem::new(
            &old.origin,
            format!("Boot 3 refuses {OLD_ON_PROFILE}: write {ON_PROFILE}"),
        ));
    }
    let conditions = [conditions(document, ON_PROFILE), old].concat();
    let mut is_active = conditions.is_empty();
    for condition in &conditions {
        let text = placeholders::resolve(condition, environment)
            .map_or_else(|_| condition.value.to_string(), |resolved| resolved.text);
        match text
            .split(',')
            .filter(|part| !part.trim().is_empty())
            .map(|part| profile_expression::matches(part, profiles))
            .collect::<Option<Vec<_>>>()
        {
            Some(matches) => is_active |= matches.contains(&true),
            None => {
                let message = "this profile expression is malformed: use names, !, & and |, with parentheses to mix & and |";
                diagnostics
                    .problems
                    .push(Problem::new(&condition.origin, message));
            }
        }
    }
    if let Some(condition) = conditions.first().filter(|_| !is_active) {
        diagnostics.notes.push(format!(
            "{}: this document's profile is not active, so it was left out",
            condition.origin
        ));
    }
    is_active
}
