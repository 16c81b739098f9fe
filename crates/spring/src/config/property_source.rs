//! The files that an application's code names, with `@PropertySource` or XML's
//! `property-placeholder`.

use std::rc::Rc;

use anyhow::Result;

use super::class_path::{ClassPath, Scope};
use super::diagnostics::Diagnostics;
use super::document::{Document, Stack};
use super::environment::Environment;
use super::file::Format;
use super::location::Source;
use super::placeholders;
use super::property::{Origin, Property};
use super::reader::Reader;

/// `<context:property-placeholder>`, or a bean that does the same.
#[derive(Clone)]
pub struct Configurer {
    /// `None` if it is not written as a number.
    pub order: Option<i32>,
    /// The XML file that declares it.
    pub file: String,
    /// Its values may win over the environment's.
    pub may_override: bool,
    pub values: Stack,
}

impl Environment {
    /// Adds a configurer with the files at `locations`, and returns whether each names a file.
    pub fn add_configurer(
        &mut self,
        mut configurer: Configurer,
        class_path: &ClassPath<'_>,
        locations: &[String],
        diagnostics: &mut Diagnostics,
    ) -> bool {
        let mut is_found = true;
        for location in locations {
            is_found &= self.read_location(class_path, location, diagnostics, |_, document| {
                configurer.values.push(document)
            });
        }
        let position = self
            .configurers
            .partition_point(|earlier| earlier.order <= configurer.order);
        self.configurers.insert(position, configurer);
        is_found
    }

    /// The property that `${name}` stands for, if any. The outer `None` says that this is not settled.
    pub(super) fn get_through_configurers(
        &self,
        name: &str,
        has_default: bool,
    ) -> Option<Option<Property>> {
        let own = |configurer: &Configurer| configurer.values.get_exact(name).cloned();
        let text = |found: &Option<Property>| found.as_ref().map(|property| property.value.clone());
        let outside = self.get_for_placeholder(name);
        if outside.is_some() {
            let overriding = self
                .configurers
                .iter()
                .filter(|configurer| configurer.may_override);
            let agrees = overriding
                .filter_map(own)
                .all(|other| Some(other.value) == text(&outside));
            return agrees.then_some(outside);
        }
        // A configurer that lacks the key takes the default. Only without one does the next get a turn.
        let mut answers = self
            .configurers
            .iter()
            .map(own)
            .filter(|found| found.is_some() || has_default);
        let first = answers.next().flatten();
        // Two files may belong to different contexts, each with a configurer of its own.
        let is_ordered = self.configurers.iter().all(|configurer| {
            configurer.order.is_some() && configurer.file == self.configurers[0].file
        });
        (is_ordered || answers.all(|other| text(&other) == text(&first))).then_some(first)
    }

    /// Adds the files at `location`, below all of Boot's own sources and above those added before.
    /// It may have placeholders, wildcards and commas.
    ///
    /// Returns whether each part of it names a file. Only the caller knows whether it has to.
    pub fn add_property_source(
        &mut self,
        class_path: &ClassPath<'_>,
        location: &str,
        diagnostics: &mut Diagnostics,
    ) -> bool {
        self.read_location(class_path, location, diagnostics, |this, document| {
            this.property_sources.push(document)
        })
    }

    fn read_location(
        &mut self,
        class_path: &ClassPath<'_>,
        location: &str,
        diagnostics: &mut Diagnostics,
        mut add: impl FnMut(&mut Self, Rc<Document>),
    ) -> bool {
        let Ok(locations) = placeholders::resolve_text(location, self) else {
            return false;
        };
        let mut reader = Reader::new(class_path);
        let mut is_found = true;
        for location in locations.text.split(',').map(str::trim) {
            match documents_at(&mut reader, location, diagnostics) {
                Ok(Some(documents)) => documents
                    .into_iter()
                    .for_each(|document| add(self, Rc::new(document))),
                Ok(None) => is_found = false,
                Err(error) => {
                    diagnostics.notes.push(format!("{error:#}"));
                    self.cannot_read("a property file that cannot be read", &Origin::Default);
                }
            }
        }
        is_found
    }
}

/// `None` if the location names no file. A pattern on the class path need not match any.
fn documents_at(
    reader: &mut Reader<'_>,
    location: &str,
    diagnostics: &mut Diagnostics,
) -> Result<Option<Vec<Document>>> {
    let (scope, pattern) = Scope::split(location).unwrap_or((Scope::FirstRoot, location));
    let mut paths = reader.class_path.find(scope, pattern)?;
    paths.retain(|path| path.is_file());
    let mut documents = Vec::new();
    for path in &paths {
        // Spring needs a factory for YAML. Whoever names such a file has one.
        let format = Format::of_file(path).unwrap_or(Format::Properties);
        let read = reader.read(&Source::File(path.clone(), format), diagnostics)?;
        documents.extend(read.into_iter().flatten());
    }
    let may_be_empty = location.starts_with("classpath") && location.contains('*');
    Ok((may_be_empty || !paths.is_empty()).then_some(documents))
}
