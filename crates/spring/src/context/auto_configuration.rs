//! The project's own auto-configuration classes, and their order against Boot's.

use super::{Context, Inputs, Root};
use crate::bean::Presence;
use crate::input;
use crate::program::Class;

const FACTORIES_KEY: &str = "org.springframework.boot.autoconfigure.EnableAutoConfiguration";
const IMPORTS_FILE: &str =
    "META-INF/spring/org.springframework.boot.autoconfigure.AutoConfiguration.imports";
const BOOT_PACKAGE: &str = "org.springframework.boot.autoconfigure.task";

impl<'a> Context<'a> {
    pub(super) fn list_auto_configurations(&mut self, root: &Root<'a>) {
        let sources = self.program.sources;
        for path in self.program.other_files(self.module) {
            let is_factories = path.ends_with("META-INF/spring.factories")
                && self.versions.reads_spring_factories();
            if !(is_factories
                || path.ends_with(IMPORTS_FILE) && self.versions.reads_imports_files())
            {
                continue;
            }
            let listed = input::read(&sources.root.join(path), 1).map(|file| match is_factories {
                true => java_properties::read(file.text.as_bytes())
                    .ok()
                    .and_then(|mut keys| keys.remove(FACTORIES_KEY))
                    .unwrap_or_default(),
                false => file.text,
            });
            match listed {
                Ok(text) => {
                    let names = text
                        .lines()
                        .flat_map(|line| line.split('#').next().unwrap_or_default().split(','));
                    self.auto_configurations.extend(
                        names
                            .map(|name| name.trim().replace('$', "."))
                            .filter(|name| !name.is_empty()),
                    );
                }
                Err(_) => self.cannot_see(crate::settled::Unknown::because(format!(
                    "{path} cannot be read"
                ))),
            }
        }
        self.auto_configurations.sort();
        let by_key = self.environment.list("spring.autoconfigure.exclude");
        let mut excluded = Vec::from_iter(
            by_key
                .iter()
                .flat_map(|property| property.value.split(','))
                .map(str::to_owned),
        );
        if let Some(annotation) = root
            .class
            .and_then(|class| self.program.on_class(class, "EnableAutoConfiguration"))
        {
            excluded.extend(
                self.texts(annotation.items(&["excludeName"]))
                    .unwrap_or_default(),
            );
            let literals = annotation
                .items(&["exclude"])
                .into_iter()
                .filter_map(|literal| self.class_literal(literal));
            excluded.extend(literals.map(|ty| ty.simple_name().to_owned()));
        }
        self.excluded.extend(
            excluded
                .iter()
                .filter_map(|name| Some(name.trim().rsplit('.').next()?.to_owned())),
        );
    }

    /// A component scan leaves such a class out.
    pub(super) fn is_auto_configuration(&self, class: Class<'a>) -> bool {
        self.program.on_class(class, "AutoConfiguration").is_some()
            || self.program.on_class(class, "Configuration").is_some()
                && self
                    .auto_configurations
                    .binary_search(&class.qualified_name())
                    .is_ok()
    }

    pub(super) fn register_auto_configurations(&mut self, inputs: &Inputs<'a, '_>) {
        let listed = self
            .auto_configurations
            .iter()
            .filter_map(|name| self.program.class_named(self.module, name));
        let mut classes = Vec::from_iter(listed);
        // These annotation processors write the list during the build.
        if self.uses_library("mica-auto") || self.uses_library("blade-core-auto") {
            classes.extend(
                inputs
                    .candidates
                    .iter()
                    .filter(|class| self.is_auto_configuration(**class)),
            );
        }
        classes.retain(|class| !self.excluded.contains(&class.name));
        let (early, late): (Vec<_>, Vec<_>) = classes
            .into_iter()
            .partition(|class| self.comes_before(*class, "TaskExecutionAutoConfiguration"));
        for (classes, is_early) in [(early, true), (late, false)] {
            for class in classes {
                let presence = Presence {
                    auto_configuration: Some(class),
                    ..Presence::default()
                };
                self.register(class, &presence, inputs, 0);
            }
            if is_early {
                self.define_library_beans();
                self.define_boot_executor();
            }
        }
        self.define_boot_scheduler();
    }

    /// Whether Boot applies the project's auto-configuration class before its own of this simple name.
    ///
    /// They are sorted by name, then by `@AutoConfigureOrder`, and then by what they must follow.
    /// That of Spring MVC has nearly the first order and must follow that of Boot's pool, so in a
    /// web application Boot's pool comes before any class that does not ask otherwise.
    pub(super) fn comes_before(&self, class: Class<'a>, boot_class: &str) -> bool {
        let names_it = |annotation: &str, attributes: &[&str]| {
            let items = self
                .program
                .on_class(class, annotation)
                .map(|found| found.items(attributes))
                .unwrap_or_default();
            items
                .into_iter()
                .any(|item| match self.class_literal(item) {
                    Some(ty) => ty.simple_name() == boot_class,
                    None => self.text(item).is_ok_and(|name| name.ends_with(boot_class)),
                })
        };
        let is_first = self
            .program
            .on_class(class, "AutoConfigureOrder")
            .is_some_and(|order| order.constant(&["value"]) == Some("HIGHEST_PRECEDENCE"));
        if is_first
            || names_it("AutoConfiguration", &["before", "beforeName"])
            || names_it("AutoConfigureBefore", &["value", "name"])
        {
            return true;
        }
        let is_boot_early =
            boot_class == "TaskExecutionAutoConfiguration" && self.is_servlet_application();
        let asks_to_follow = names_it("AutoConfiguration", &["after", "afterName"])
            || names_it("AutoConfigureAfter", &["value", "name"]);
        !is_boot_early && !asks_to_follow && class.qualified_name().as_str() < BOOT_PACKAGE
    }
}
