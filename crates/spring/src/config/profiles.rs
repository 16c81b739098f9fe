//! Which profiles are active.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::diagnostics::{Diagnostics, Problem};
use super::document::Document;
use super::environment::Environment;
use super::property::Property;
use super::{convert, placeholders};

const ACTIVE: &str = "spring.profiles.active";
const DEFAULT: &str = "spring.profiles.default";
const INCLUDE: &str = "spring.profiles.include";
const GROUP: &str = "spring.profiles.group";
/// The name of the unread source, when we cannot tell whose files Boot would read.
pub(super) const UNSETTLED: &str = "the files of a profile that is not settled";

#[derive(Default, Clone)]
pub struct Profiles {
    /// A later profile's files override an earlier one's.
    in_order: Vec<String>,
    positions: HashMap<String, usize>,
}

impl Profiles {
    pub fn in_order(&self) -> &[String] {
        &self.in_order
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    pub fn is_active(&self, name: &str) -> bool {
        self.positions.contains_key(name)
    }
}

/// Sets the environment's profiles from `documents`, of which a later one wins. Boot 3.5 takes
/// them even from a document that does not apply. The profiles that the user has `chosen` take the
/// place of `spring.profiles.active`.
pub fn activate(
    chosen: &[String],
    documents: &[Rc<Document>],
    environment: &mut Environment,
    diagnostics: &mut Diagnostics,
) {
    let mut sources = environment.clone();
    sources.files = documents.iter().cloned().collect();
    let validate = sources.get("spring.profiles.validate");
    let mut names = NameReader {
        validates: validate.and_then(|flag| convert::boolean(&flag.value)) != Some(false),
        environment,
        diagnostics,
    };

    // Unlike other lists, those of all the sources add up.
    let in_documents = documents.iter().rev().map(|found| found.list(INCLUDE));
    let includes = sources.lists_outside_files(INCLUDE).into_iter();
    let mut pending = names.read(&Vec::from_iter(includes.chain(in_documents).flatten()));
    pending.extend_from_slice(chosen);
    if chosen.is_empty() {
        pending.extend(names.read(&sources.list(ACTIVE)));
    }
    if pending.is_empty() {
        pending = match &sources.list(DEFAULT)[..] {
            [] => vec!["default".into()],
            list => names.read(list),
        };
    }

    // `pending` is now used as a stack, so that a group's members come straight after the group.
    pending.reverse();
    let mut profiles = Profiles::default();
    while let Some(name) = pending.pop() {
        if !profiles.is_active(&name) {
            let mut members = sources.list(&format!("{GROUP}.{name}"));
            // A group's name is a map key, and Boot does not relax those.
            members.retain(|member| member.key.contains(&name));
            pending.extend(names.read(&members).into_iter().rev());
            let position = profiles.in_order.len();
            profiles.positions.insert(name.clone(), position);
            profiles.in_order.push(name);
        }
    }
    environment.profiles = profiles;
    environment.mentioned_profiles.extend(mentioned(&sources));
}

struct NameReader<'a> {
    environment: &'a mut Environment,
    diagnostics: &'a mut Diagnostics,
    validates: bool,
}

impl NameReader<'_> {
    fn read(&mut self, list: &[Property]) -> Vec<String> {
        let mut names = Vec::new();
        for property in list {
            let Property { key, origin, .. } = property;
            let resolved = placeholders::resolve(property, self.environment);
            // Reports show the active profiles, and the names of their files.
            let items = match resolved {
                Ok(resolved) if resolved.is_secret => {
                    Err("it comes from a key that may hold a secret".into())
                }
                Ok(resolved) => Ok(property.items_of(&resolved.text)),
                Err(unresolved) => Err(unresolved.to_string()),
            };
            let items = items.unwrap_or_else(|unresolved| {
                self.environment.cannot_read(UNSETTLED, origin);
                self.diagnostics.notes.push(format!(
                    "{origin}: {} is left out, because {unresolved}; use --profile",
                    key.escape_debug()
                ));
                Vec::new()
            });
            if self.validates && !items.iter().all(|name| is_valid(name)) {
                let message = "Boot refuses this profile's name: use letters and digits, with - _ . + or @ between them, and commas between names";
                let problem = Problem::new(origin, message).since(3, 5);
                self.diagnostics.problems.push(problem);
            }
            // Reports show the active profiles, and a value that has run on into the next line may
            // hold that line's password.
            let is_name = |name: &String| !name.is_empty() && !name.contains(['=', ':', '\n']);
            names.extend(items.into_iter().filter(is_name));
        }
        names
    }
}

fn is_valid(name: &str) -> bool {
    let is_allowed = |c: char| c.is_alphanumeric() || "-_.+@".contains(c);
    name.starts_with(char::is_alphanumeric)
        && name.ends_with(char::is_alphanumeric)
        && name.chars().all(is_allowed)
}

/// The groups, their members, and the profiles that the files switch on.
fn mentioned(sources: &Environment) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for member in sources.files.below(GROUP) {
        let group = member.key.splitn(4, '.').last().unwrap_or_default();
        names.extend(
            group
                .split(['[', ']'])
                .find(|part| !part.is_empty())
                .map(String::from),
        );
        names.extend(member.items_of(&member.value));
    }
    for property in [ACTIVE, DEFAULT, INCLUDE]
        .iter()
        .flat_map(|key| sources.files.list(key))
    {
        if let Ok(resolved) = placeholders::resolve(&property, sources)
            && !resolved.is_secret
        {
            names.extend(property.items_of(&resolved.text));
        }
    }
    names
}

/// Reports the keys that choose profiles, in a document that itself depends on a profile.
pub fn check_placement(
    document: &Document,
    is_in_profile_file: bool,
    environment: &mut Environment,
    diagnostics: &mut Diagnostics,
) {
    let (keys, place) = match is_in_profile_file {
        true => (&[ACTIVE, DEFAULT, INCLUDE][..], "a profile's own file"),
        false => (&[INCLUDE][..], "a document with a condition"),
    };
    for key in keys {
        let list = document.list(key);
        let Some(Property { origin, .. }) = list.first() else {
            continue;
        };
        let message = format!("Boot refuses {key} in {place}: move it, or use {GROUP}");
        let problem = Problem::new(origin, message).since(2, 4);
        diagnostics.problems.push(problem);
        // Up to Boot 2.3 one profile could include others, by rules that we do not follow.
        if *key == INCLUDE {
            environment.cannot_read(UNSETTLED, origin);
        }
    }
}
