//! The files that an application's code names, with `@PropertySource` or XML's
//! `property-placeholder`.

use std::rc::Rc;

use anyhow::Result;

use super::class_path::{ClassPath, Scope};
use super::diagnostics::Diagnostics;
use super::environment::Environment;
use super::file::Format;
use super::location::Source;
use super::placeholders;
use super::property::Origin;
use super::reader::Reader;

impl Environment {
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
        let Ok(locations) = placeholders::resolve_text(location, self) else {
            return false;
        };
        let mut reader = Reader::new(class_path);
        let mut is_found = true;
        for location in locations.text.split(',').map(str::trim) {
            is_found &= self
                .add_files(&mut reader, location, diagnostics)
                .unwrap_or_else(|error| {
                    diagnostics.notes.push(format!("{error:#}"));
                    self.cannot_read("a property file that cannot be read", &Origin::Default);
                    true
                });
        }
        is_found
    }

    fn add_files(
        &mut self,
        reader: &mut Reader<'_>,
        location: &str,
        diagnostics: &mut Diagnostics,
    ) -> Result<bool> {
        let (scope, pattern) = Scope::split(location).unwrap_or((Scope::FirstRoot, location));
        let mut paths = reader.class_path.find(scope, pattern)?;
        paths.retain(|path| path.is_file());
        for path in &paths {
            // Spring needs a factory for YAML. Whoever names such a file has one.
            let format = Format::of_file(path).unwrap_or(Format::Properties);
            let documents = reader.read(&Source::File(path.clone(), format), diagnostics)?;
            for document in documents.into_iter().flatten() {
                self.property_sources.push(Rc::new(document));
            }
        }
        Ok(!paths.is_empty())
    }
}
