//! Boot's property sources, in their order of precedence.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::Result;

use super::diagnostics::Diagnostics;
use super::document::{Document, Stack};
use super::file::{ConfigFile, Format};
use super::placeholders::{self, Resolved, Unresolved};
use super::profile_expression;
use super::profiles::Profiles;
use super::property::{Origin, Property, is_below, list_of, relaxed_name};
use super::property_source::Configurer;
use super::unread::UnreadSource;
use super::variables::Variables;

const INLINE_JSON: &str = "SPRING_APPLICATION_JSON";

/// The sources, from the one that wins to those that lose, and the profiles that chose them.
#[derive(Clone)]
pub struct Environment {
    /// From the variable `SPRING_APPLICATION_JSON`.
    inline_json: Rc<Stack>,
    pub(super) variables: Rc<Variables>,
    /// The documents that apply.
    pub(super) files: Stack,
    /// The files that the application's code names.
    pub(super) property_sources: Stack,
    /// XML's placeholder configurers, in the order that they run.
    pub(super) configurers: Vec<Configurer>,
    pub(super) profiles: Profiles,
    pub(super) mentioned_profiles: BTreeSet<String>,
    pub(super) unread_source: Option<UnreadSource>,
}

impl Environment {
    /// The environment before any file is read.
    pub(super) fn of_variables(
        variables: BTreeMap<String, String>,
        diagnostics: &mut Diagnostics,
    ) -> Result<Self> {
        let json = variables.get(INLINE_JSON).map_or("", String::as_str);
        let json =
            ConfigFile::of_text(INLINE_JSON.into(), json, Format::Yaml).parse(diagnostics)?;
        Ok(Self {
            inline_json: Rc::new(json.into_iter().map(Rc::new).collect()),
            variables: Rc::new(Variables::new(variables)),
            files: Stack::default(),
            property_sources: Stack::default(),
            configurers: Vec::new(),
            profiles: Profiles::default(),
            mentioned_profiles: BTreeSet::new(),
            unread_source: None,
        })
    }

    /// A key's value, from the source that wins.
    pub fn get(&self, key: &str) -> Option<Property> {
        let in_xml = || self.xml_sources().find_map(|stack| stack.get(key)).cloned();
        self.get_outside_xml(key).or_else(in_xml)
    }

    fn xml_sources(&self) -> impl Iterator<Item = &Stack> {
        self.configurers.iter().map(|configurer| &configurer.values)
    }

    fn get_outside_xml(&self, key: &str) -> Option<Property> {
        let in_files = || self.files.get(key).or(self.property_sources.get(key));
        (self.inline_json.get(key).cloned())
            .or_else(|| self.variables.get(key))
            .or_else(|| in_files().cloned())
    }

    /// The value of `${name}`. Only a name in Boot's canonical form, such as `a.core-size`, finds
    /// other spellings: `${a.coreSize}` and `${THREADS}` do not.
    pub(super) fn get_for_placeholder(&self, name: &str) -> Option<Property> {
        let is_canonical = |c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '.' | '[' | ']');
        let relaxed = name
            .chars()
            .all(is_canonical)
            .then(|| self.get_outside_xml(name));
        (relaxed.flatten())
            .or_else(|| self.inline_json.get_exact(name).cloned())
            .or_else(|| self.variables.get_exact(name))
            .or_else(|| self.files.get_exact(name).cloned())
            .or_else(|| self.property_sources.get_exact(name).cloned())
    }

    /// A key's value or items, from the one source that wins.
    pub fn list(&self, key: &str) -> Vec<Property> {
        let in_files = [&self.files, &self.property_sources].map(|stack| stack.list(key));
        let mut lists = self.lists_outside_files(key).into_iter().chain(in_files);
        lists.find(|list| !list.is_empty()).unwrap_or_default()
    }

    /// A key's value or items in the inline JSON, and in the variables.
    pub(super) fn lists_outside_files(&self, key: &str) -> [Vec<Property>; 2] {
        let in_variables = list_of(key, |key| self.variables.get(key));
        [self.inline_json.list(key), in_variables]
    }

    /// The properties under `prefix`, from every source.
    pub(super) fn below(&self, prefix: &str) -> impl Iterator<Item = Property> {
        let stacks = [&*self.inline_json, &self.files, &self.property_sources];
        let stacks = stacks.into_iter().chain(self.xml_sources());
        let in_stacks = stacks.flat_map(|stack| stack.below(prefix));
        in_stacks.cloned().chain(self.variables.below(prefix))
    }

    /// Whether any key is nested under `prefix`.
    pub fn has_keys_below(&self, prefix: &str) -> bool {
        self.below(prefix).next().is_some()
    }

    /// Resolves the placeholders in text from the application's code, as in `@Value("${a:1}")`.
    pub fn resolve_text(&self, text: &str) -> Result<Resolved, Unresolved> {
        placeholders::resolve_text(text, self)
    }

    /// The active profiles, or the default ones if none is active.
    pub fn active_profiles(&self) -> &[String] {
        self.profiles.in_order()
    }

    /// Whether one expression of a `@Profile` holds, or `None` if it is malformed.
    pub fn accepts_profiles(&self, expression: &str) -> Option<bool> {
        profile_expression::matches(expression, &self.profiles)
    }

    /// Every profile that a file's name, a document or a group mentions.
    pub fn mentioned_profiles(&self) -> &BTreeSet<String> {
        &self.mentioned_profiles
    }

    /// Something that we cannot read, and that may override any value here.
    pub fn unread_source(&self) -> Option<&UnreadSource> {
        self.unread_source.as_ref()
    }

    /// Whether it is not known which profiles are active.
    pub fn are_profiles_unsettled(&self) -> bool {
        self.unread_source()
            .is_some_and(|unread| unread.name == super::profiles::UNSETTLED)
    }

    /// Records that something at this place chooses profiles in a way that is not followed.
    pub fn cannot_tell_profiles(&mut self, origin: &Origin) {
        self.cannot_read(super::profiles::UNSETTLED, origin);
    }

    /// Records an unread source, unless there is one already.
    pub fn cannot_read(&mut self, name: &str, origin: &Origin) {
        self.unread_source.get_or_insert_with(|| UnreadSource {
            name: name.into(),
            origin: origin.clone(),
        });
    }

    /// The properties of the files, overridden ones included, each with its relaxed name.
    pub fn file_properties(&self) -> impl Iterator<Item = (&str, &Property)> {
        let stacks = [&self.property_sources, &self.files];
        let documents = stacks.into_iter().flat_map(Stack::documents);
        documents.flat_map(|document| Document::iter(document))
    }

    /// The properties at or under `prefix` that are none of `known`, sorted by origin.
    pub fn unknown_keys(&self, prefix: &str, known: &[String]) -> Vec<Property> {
        let relaxed_prefix = relaxed_name(prefix);
        let inline = self.inline_json.documents().iter();
        let in_documents = self
            .file_properties()
            .chain(inline.flat_map(|document| document.iter()))
            .filter(|(name, _)| *name == relaxed_prefix || is_below(name, &relaxed_prefix))
            .filter(|(name, _)| known.iter().all(|key| relaxed_name(key) != *name))
            .map(|(_, property)| property.clone());
        let mut unknown = Vec::from_iter(in_documents.chain(self.variables.unknown(prefix, known)));
        unknown.sort_by(|a, b| (&a.origin, &a.key).cmp(&(&b.origin, &b.key)));
        unknown
    }
}
