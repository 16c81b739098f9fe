//! Registers a configuration class, and all that it brings in, in Spring's order.

use std::collections::{BTreeMap, HashSet};

use super::{Context, Enabler, Inputs, MISSING_FILE, Root};
use crate::bean::Presence;
use crate::program::{Annotated, Class, Program, Type, simple_name};
use crate::settled::Unknown;
use crate::source::{Expr, Language, SourceFile};

/// Chains of imports and scans are far shorter.
const MAX_DEPTH: usize = 64;
/// The annotations by which a class adds beans, properties or behaviour.
const CONFIGURING: [&str; 12] = [
    "Bean",
    "Import",
    "ImportResource",
    "ComponentScan",
    "ComponentScans",
    "SpringBootApplication",
    "PropertySource",
    "PropertySources",
    "EnableAsync",
    "EnableScheduling",
    "EnableWebSocketMessageBroker",
    "EnableWebSocket",
];
/// The ends of the names of the types that make a class matter if it extends one.
const SUPERTYPES: [&str; 10] = [
    "Executor",
    "ExecutorService",
    "Scheduler",
    "AsyncConfigurer",
    "AsyncConfigurerSupport",
    "SchedulingConfigurer",
    "ExecutorCustomizer",
    "TaskDecorator",
    "BeanPostProcessor",
    "FactoryBean",
];

/// The classes that can matter to `@Async` if they are beans, in the whole repository.
pub struct Candidates<'a> {
    by_module: BTreeMap<usize, Vec<Class<'a>>>,
    /// The files that should have been among them, and do not parse.
    pub(super) unparsed: Vec<&'a SourceFile>,
    /// The Kotlin files that define beans with a property or with the DSL.
    pub(super) unfollowed: Vec<&'a SourceFile>,
}

impl<'a> Candidates<'a> {
    pub fn find(program: &'a Program<'a>) -> Self {
        let is_built = |file: &SourceFile| program.is_built(file);
        let mut classes = program.classes_annotating(&CONFIGURING);
        let supertypes = Vec::from_iter(
            program
                .sources
                .words()
                .filter(|word| SUPERTYPES.iter().any(|end| word.ends_with(end))),
        );
        for word in &supertypes {
            classes.extend(program.classes_that_may_extend(word, is_built));
        }
        // A subclass inherits `@Bean` methods and supertypes, and may mention none of the words.
        let is_base = |class: &Class<'a>| {
            let matters = |name: &str| {
                CONFIGURING.contains(&name) || SUPERTYPES.iter().any(|end| name.ends_with(end))
            };
            let annotations = class
                .annotations
                .iter()
                .chain(class.methods.iter().flat_map(|method| &method.annotations));
            let mut names = annotations
                .map(|annotation| &annotation.name)
                .chain(class.supertypes.iter().map(|parent| &parent.name));
            !class.modifiers.is_final
                && !class.name.is_empty()
                && names.any(|name| matters(simple_name(name)))
        };
        let bases = Vec::from_iter(classes.iter().copied().filter(is_base));
        classes.extend(program.subtypes(bases));
        classes.sort_by_key(|class| (class.file.index, class.line));
        let mut seen = HashSet::new();
        let mut by_module = BTreeMap::<_, Vec<_>>::new();
        for class in classes
            .into_iter()
            .filter(|class| class.is_concrete() && seen.insert(*class))
        {
            by_module
                .entry(program.module_of(class.file))
                .or_default()
                .push(class);
        }
        let decisive = [
            "EnableAsync",
            "EnableScheduling",
            "AsyncConfigurer",
            "AsyncConfigurerSupport",
            "ComponentScan",
        ];
        let makers = supertypes
            .iter()
            .filter(|word| word.contains("Executor") || word.contains("Scheduler"));
        let makers = makers
            .flat_map(|word| program.sources.mentioning(word))
            .filter(|file| file.text.contains("@Bean"));
        let files = decisive
            .iter()
            .flat_map(|word| program.sources.mentioning(word))
            .chain(makers);
        let unparsed = files
            .filter(|file| is_built(file) && file.unit().is_none())
            .collect();
        Self {
            by_module,
            unparsed,
            unfollowed: files_with_unfollowed_beans(program),
        }
    }

    pub(super) fn on_class_path(&self, program: &Program<'a>, module: usize) -> Vec<Class<'a>> {
        let modules = program.modules.class_path(module);
        modules
            .iter()
            .filter_map(|module| self.by_module.get(module))
            .flatten()
            .copied()
            .collect()
    }
}

fn files_with_unfollowed_beans<'a>(program: &'a Program<'a>) -> Vec<&'a SourceFile> {
    let is_kotlin = |file: &SourceFile| file.language == Language::Kotlin && program.is_built(file);
    let mut classes = program.classes_mentioning(["Bean"], is_kotlin);
    classes.retain(|class| {
        class.fields().any(|field| {
            program
                .annotation(*class, &field.decl.annotations, "Bean")
                .is_some()
        })
    });
    // The DSL has no capitalised word of its own, so these are the words that stand near it.
    let near = [
        "Executor",
        "Dsl",
        "ApplicationContext",
        "SpringBootApplication",
    ];
    let words = program
        .sources
        .words()
        .filter(|word| near.iter().any(|part| word.contains(part)));
    let signs = [
        "support.beans",
        "beans {",
        "beans{",
        "BeanDefinitionDsl",
        "BeanRegistrarDsl",
    ];
    let mut seen = HashSet::new();
    let with_dsl = words
        .flat_map(|word| program.sources.mentioning(word))
        .filter(|file| is_kotlin(file) && seen.insert(file.index))
        .filter(|file| signs.iter().any(|sign| file.text.contains(sign)));
    let mut files = Vec::from_iter(classes.iter().map(|class| class.file).chain(with_dsl));
    files.sort_by_key(|file| file.index);
    files
}

impl<'a> Context<'a> {
    pub(super) fn register_root(&mut self, root: &Root<'a>, inputs: &Inputs<'a, '_>) {
        let certain = Presence::default();
        if let Some(class) = root.class {
            self.note_configuration_in_code(class);
            // Its own conditions hold, or there is no application to speak of.
            self.register_present(class, certain, inputs, 0);
            return self.register_further_sources(class, inputs);
        }
        // How it is started is not known, so everything counts.
        self.scan(super::Scan::everything(certain), inputs, 0);
        self.read_all_xml(inputs);
        if self.versions.has_boot || self.enablers.is_empty() {
            self.cannot_see(Unknown::because(
                "no application class here starts this code",
            ));
        }
    }

    pub(super) fn register(
        &mut self,
        class: Class<'a>,
        reached: &Presence<'a>,
        inputs: &Inputs<'a, '_>,
        depth: usize,
    ) {
        if self.visited.contains_key(&class) {
            return;
        }
        if depth > MAX_DEPTH {
            return self.cannot_see(Unknown::because("its imports and scans nest too deeply"));
        }

        let own = self.conditions(class, &class.decl.annotations, Some(&Type::Project(class)));
        match own {
            Some(own) => self.register_present(class, own.within(reached), inputs, depth),
            None => drop(self.visited.insert(class, None)),
        }
    }

    fn register_present(
        &mut self,
        class: Class<'a>,
        presence: Presence<'a>,
        inputs: &Inputs<'a, '_>,
        depth: usize,
    ) {
        self.visited.insert(class, Some(presence.doubts.clone()));
        self.define_class(class, &presence);
        let ancestors = self.program.project_ancestors(class);
        for ancestor in &ancestors {
            let is_configuration = |nested: &Class<'a>| {
                let has_beans = || {
                    nested
                        .methods()
                        .any(|method| self.program.on_method(method, "Bean").is_some())
                };
                nested.is_concrete()
                    && (has_beans()
                        || [
                            "Component",
                            "Import",
                            "ImportResource",
                            "EnableAsync",
                            "EnableScheduling",
                        ]
                        .iter()
                        .any(|name| self.program.on_class(*nested, name).is_some()))
            };
            for nested in Vec::from_iter(ancestor.nested().filter(is_configuration)) {
                self.register(nested, &presence, inputs, depth + 1);
            }
            self.follow_annotations(*ancestor, &presence, inputs, depth + 1);
        }
        self.define_bean_methods(class, &ancestors, &presence);
    }

    fn follow_annotations(
        &mut self,
        class: Class<'a>,
        presence: &Presence<'a>,
        inputs: &Inputs<'a, '_>,
        depth: usize,
    ) {
        let annotations = self.program.annotations(class, &class.decl.annotations);
        let named = |name: &str| {
            Vec::from_iter(
                annotations
                    .iter()
                    .flat_map(|annotation| annotation.repeated(name)),
            )
        };
        for annotation in named("PropertySource") {
            let origin = class.origin(class.line);
            let Ok(locations) = self.texts(annotation.items(&["value"])) else {
                self.environment
                    .cannot_read("a property file whose name is not known", &origin);
                continue;
            };
            for location in locations {
                let is_found = self.environment.add_property_source(
                    inputs.class_path,
                    &location,
                    &mut self.diagnostics,
                );
                if !is_found && annotation.flag("ignoreResourceNotFound") != Some(true) {
                    self.environment.cannot_read(MISSING_FILE, &origin);
                }
            }
        }
        // One that is written on the class replaces that of `@SpringBootApplication`.
        let mut scans = named("ComponentScan");
        if scans.is_empty() {
            scans.extend(self.program.on_class(class, "ComponentScan"));
        }
        for annotation in scans {
            let scan = self.scan_of(class, &annotation, presence);
            self.scan(scan, inputs, depth);
        }
        for (owner, imported) in named("Import")
            .iter()
            .flat_map(|import| import.items(&["value"]))
        {
            self.import(owner, imported, presence, inputs, depth);
        }
        for annotation in named("ImportResource") {
            match self.texts(annotation.items(&["value", "locations"])) {
                Ok(locations) => locations
                    .iter()
                    .for_each(|location| self.read_xml_at(location, None, presence, inputs, depth)),
                Err(why) => self.cannot_see(why),
            }
        }
        for annotation in &annotations {
            self.follow_enabler(annotation, presence);
        }
    }

    fn import(
        &mut self,
        owner: Class<'a>,
        imported: &Expr,
        presence: &Presence<'a>,
        inputs: &Inputs<'a, '_>,
        depth: usize,
    ) {
        let Expr::ClassLiteral(name) = imported else {
            return;
        };
        let Some(class) = self.program.resolve(owner, &name.name).class() else {
            return;
        };
        if !["ImportSelector", "DeferredImportSelector"]
            .iter()
            .any(|name| self.program.extends(&Type::Project(class), name))
        {
            return self.register(class, presence, inputs, depth);
        }
        // A selector's code is not run. It may choose any class that it names.
        let presence = presence.clone().doubting(Unknown::because(format!(
            "{} decides what is imported",
            class.name
        )));
        for candidate in &inputs.candidates {
            if !candidate.name.is_empty()
                && *candidate != class
                && class.file.text.contains(&candidate.name)
            {
                self.register(*candidate, &presence, inputs, depth);
            }
        }
    }

    fn follow_enabler(&mut self, annotation: &Annotated<'a>, presence: &Presence<'a>) {
        match annotation.found.known_name() {
            Some("EnableAsync") => {
                let mut doubts = presence.doubts.clone();
                if annotation.attribute(&["annotation"]).is_some() {
                    doubts.push(Unknown::because(
                        "@EnableAsync names an annotation of its own in place of @Async",
                    ));
                }
                self.enablers.push(Enabler {
                    doubts,
                    proxies_classes: annotation.flag("proxyTargetClass") == Some(true),
                    is_aspectj: annotation.constant(&["mode"]) == Some("ASPECTJ"),
                    ..Enabler::default()
                });
            }
            Some("EnableScheduling") => self.schedulings.push(presence.clone()),
            Some(name) => self.define_beans_of_annotation(name, presence),
            None => {}
        }
    }
}
