//! Whether a document applies: the conditions under `spring.config.activate`.

use super::diagnostics::{Diagnostics, Problem};
use super::document::Document;
use super::environment::Environment;
use super::profiles::Profiles;
use super::property::{Origin, Property, relaxed_name};
use super::{placeholders, profile_expression};

const ON_PROFILE: &str = "spring.config.activate.on-profile";
const ON_PLATFORM: &str = "spring.config.activate.on-cloud-platform";
/// Boot 3 refuses this older key. We report that, and still read it as `on-profile`.
const OLD_ON_PROFILE: &str = "spring.profiles";
const NO_PLATFORM: &str = "none";
/// Each platform's relaxed name, and the variables by which Boot knows that it runs there.
#[rustfmt::skip]
const PLATFORMS: &[(&str, &[&str])] = &[
    ("cloudfoundry", &["VCAP_APPLICATION"]),
    ("cloudfoundry", &["VCAP_SERVICES"]),
    ("heroku", &["DYNO"]),
    ("sap", &["HC_LANDSCAPE"]),
    ("nomad", &["NOMAD_ALLOC_ID"]),
    ("kubernetes", &["KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"]),
    ("azureappservice", &["WEBSITE_SITE_NAME", "WEBSITE_INSTANCE_ID", "WEBSITE_RESOURCE_GROUP", "WEBSITE_SKU"]),
    (NO_PLATFORM, &[]),
];

/// The relaxed name of the cloud platform that Boot would find itself on.
pub fn platform(environment: &Environment) -> String {
    let is_set = |name: &&str| environment.variables.value(name).is_some();
    let detected = PLATFORMS.iter().find(|(_, names)| names.iter().all(is_set));
    let chosen = environment.get("spring.main.cloud-platform");
    match chosen.and_then(|chosen| placeholders::resolve(&chosen, environment).ok()) {
        Some(chosen) => relaxed_name(&chosen.text),
        None => detected.map_or(NO_PLATFORM, |(name, _)| name).into(),
    }
}

/// The properties that make a document conditional.
pub fn written_conditions(document: &Document) -> impl Iterator<Item = Property> {
    let keys = [ON_PROFILE, OLD_ON_PROFILE, ON_PLATFORM].into_iter();
    keys.flat_map(|key| document.list(key))
}

/// What must hold for a document to apply.
#[derive(Default)]
pub struct Condition {
    platform: Option<(String, Origin)>,
    /// One of them must hold, if there are any.
    expressions: Vec<(String, Origin)>,
    /// A placeholder in it names a secret.
    is_secret: bool,
}

impl Condition {
    pub fn of(
        document: &Document,
        environment: &Environment,
        diagnostics: &mut Diagnostics,
    ) -> Self {
        let mut is_secret = false;
        let mut items = |key: &str| {
            let mut items = Vec::new();
            for property in document.list(key) {
                let text = placeholders::resolve_leniently(&property, environment).map_or_else(
                    |_| property.value.to_string(),
                    |(resolved, _)| {
                        is_secret |= resolved.is_secret;
                        resolved.text
                    },
                );
                let with_origin = |item| (item, property.origin.clone());
                items.extend(property.items_of(&text).into_iter().map(with_origin));
            }
            items
        };
        let mut condition = Self {
            platform: items(ON_PLATFORM).pop(),
            expressions: [items(ON_PROFILE), items(OLD_ON_PROFILE)].concat(),
            is_secret,
        };
        if let Some(old) = document.list(OLD_ON_PROFILE).first() {
            let message = match old.value.is_empty() {
                true => format!("Boot 3 refuses {OLD_ON_PROFILE} with nothing under it: remove it"),
                false => format!("Boot 3 refuses {OLD_ON_PROFILE}: write {ON_PROFILE}"),
            };
            let problem = Problem::new(&old.origin, message).since(3, 0);
            diagnostics.problems.push(problem);
        }
        if let Some((name, origin)) = &mut condition.platform {
            *name = relaxed_name(name);
            if PLATFORMS.iter().all(|(known, _)| known != name) {
                let message =
                    "Boot knows no such cloud platform: write one such as kubernetes, or none";
                diagnostics.problems.push(Problem::new(origin, message));
            }
        }
        for (expression, origin) in &condition.expressions {
            if profile_expression::matches(expression, &Profiles::default()).is_none() {
                let message = "this profile expression is malformed: use names, !, & and |, with parentheses to mix & and |";
                diagnostics.problems.push(Problem::new(origin, message));
            }
        }
        condition
    }

    /// A condition on something that is not known yet does not hold.
    pub fn holds(&self, platform: Option<&str>, profiles: Option<&Profiles>) -> bool {
        let matches = |(expression, _): &(String, Origin)| {
            profiles.and_then(|profiles| profile_expression::matches(expression, profiles))
                == Some(true)
        };
        (self.platform.as_ref()).is_none_or(|(name, _)| Some(name.as_str()) == platform)
            && (self.expressions.is_empty() || self.expressions.iter().any(matches))
    }

    pub fn profile_names(&self) -> impl Iterator<Item = String> {
        let expressions = self.expressions.iter().filter(|_| !self.is_secret);
        let names = expressions.flat_map(|(expression, _)| profile_expression::names(expression));
        names.map(String::from)
    }

    /// The note for a document that does not apply.
    pub fn why_left_out(&self) -> Option<String> {
        Some(match (&self.platform, self.expressions.first()) {
            (Some((_, origin)), _) => {
                format!(
                    "{origin}: this document is for another platform or profile, and was left out"
                )
            }
            (None, first) => format!(
                "{}: this document's profile is not active, so it was left out",
                first?.1
            ),
        })
    }
}
