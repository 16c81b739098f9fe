//! Which beans an application has.
//!
//! It follows what Spring does at start-up: from the application class through component scans,
//! imports, XML and auto-configuration files, with profiles and conditions. Only the beans that can
//! matter to `@Async` are listed. Whether any other class is a bean is answered on demand.

mod applications;
mod auto_configuration;
mod conditions;
mod definitions;
mod framework_beans;
mod launcher;
mod register;
mod scan;
mod xml;
mod xml_links;

use std::collections::{BTreeSet, HashMap, HashSet};

pub use applications::{Root, find_applications};
pub use register::Candidates;
use scan::Scan;

use crate::bean::{Bean, Presence};
use crate::config::{ClassPath, Diagnostics, Environment};
use crate::evaluate::{Evaluator, Surroundings};
use crate::program::{Class, Program};
use crate::settled::{Settled, Unknown};
use crate::source::{Expr, SourceFile};
use crate::versions::Versions;

const MISSING_FILE: &str = "a property file that is not in the project";

/// One application's beans.
pub struct Context<'a> {
    pub program: &'a Program<'a>,
    pub module: usize,
    pub versions: Versions,
    pub environment: Environment,
    pub diagnostics: Diagnostics,
    /// In the order that Spring registers them.
    pub beans: Vec<Bean<'a>>,
    /// Each `@EnableAsync` or `<task:annotation-driven>` that may be in force.
    pub enablers: Vec<Enabler>,
    /// Set if there may be beans or an enabler that cannot be seen.
    pub blind_spot: Option<Unknown>,
    /// Set if there may be executors that cannot be seen, under any name.
    pub hidden_executors: Option<Unknown>,
    /// The profiles that XML files mention.
    pub profiles_in_xml: BTreeSet<String>,
    libraries: BTreeSet<&'a str>,
    /// What switches scheduling on.
    schedulings: Vec<Presence<'a>>,
    scans: Vec<Scan<'a>>,
    /// The classes that were reached, with the doubts about each. `None` if a condition rules it out.
    visited: HashMap<Class<'a>, Option<Vec<Unknown>>>,
    /// The classes of the objects that `@Bean` methods and XML make, with the doubts about each.
    made_classes: HashMap<Class<'a>, Vec<Unknown>>,
    auto_configurations: Vec<String>,
    /// The simple names of the auto-configuration classes that the application excludes.
    excluded: HashSet<String>,
    read_xml: HashSet<&'a str>,
    xml_links: xml_links::XmlLinks<'a>,
    /// The positions of the beans of each name, among the first `named_count`.
    named: HashMap<String, Vec<usize>>,
    named_count: usize,
}

#[derive(Default)]
pub struct Enabler {
    pub doubts: Vec<Unknown>,
    pub proxies_classes: bool,
    pub is_aspectj: bool,
    pub is_xml: bool,
    /// The `executor` attribute in XML.
    pub executor: Option<String>,
}

/// What registration needs, and the finished context does not.
struct Inputs<'a, 'i> {
    class_path: &'i ClassPath<'i>,
    candidates: Vec<Class<'a>>,
}

impl<'a> Context<'a> {
    pub fn new(
        program: &'a Program<'a>,
        root: &Root<'a>,
        versions: Versions,
        (environment, diagnostics): (Environment, Diagnostics),
        class_path: &ClassPath<'_>,
        candidates: &Candidates<'a>,
    ) -> Self {
        let mut context = Self {
            program,
            module: root.module,
            versions,
            environment,
            diagnostics,
            beans: Vec::new(),
            enablers: Vec::new(),
            blind_spot: None,
            hidden_executors: None,
            profiles_in_xml: BTreeSet::new(),
            libraries: program.modules.class_path_libraries(root.module),
            schedulings: Vec::new(),
            scans: Vec::new(),
            visited: HashMap::new(),
            made_classes: HashMap::new(),
            auto_configurations: Vec::new(),
            excluded: HashSet::new(),
            read_xml: HashSet::new(),
            xml_links: Default::default(),
            named: HashMap::new(),
            named_count: 0,
        };
        let inputs = Inputs {
            class_path,
            candidates: candidates.on_class_path(program, root.module),
        };
        context.list_auto_configurations(root);
        context.register_root(root, &inputs);
        context.xml_links.apply(&mut context.beans);
        context.register_auto_configurations(&inputs);
        context.xml_links.apply(&mut context.beans);
        context.find_blind_spots(candidates);
        context
    }

    /// Whether the file is on the application's class path.
    pub fn contains(&self, file: &SourceFile) -> bool {
        self.program.can_see(self.module, file)
    }

    /// Whether an object of exactly this class is a bean, or may be.
    pub fn is_bean(&self, class: Class<'a>) -> bool {
        let is_scanned = || {
            self.scans
                .iter()
                .any(|scan| self.finds(scan, class).is_some())
                && self
                    .conditions(class, &class.decl.annotations, None)
                    .is_some()
        };
        self.made_classes.contains_key(&class)
            || self
                .visited
                .get(&class)
                .map_or_else(is_scanned, Option::is_some)
    }

    /// Conditions that the source does not settle, and that hold if the class is a bean.
    pub fn doubts_about(&self, class: Class<'a>) -> &[Unknown] {
        let visited = || self.visited.get(&class)?.as_ref();
        self.made_classes
            .get(&class)
            .or_else(visited)
            .map_or(&[], Vec::as_slice)
    }

    pub fn is_configurer(&self, bean: &Bean<'a>) -> bool {
        self.program.extends(&bean.declared, "AsyncConfigurer")
    }

    /// Whether the name of a library on the class path has this in it.
    pub fn uses_library(&self, part: &str) -> bool {
        self.libraries.iter().any(|library| library.contains(part))
    }

    pub fn surroundings(&self) -> Surroundings<'a, '_> {
        Surroundings {
            program: self.program,
            module: self.module,
            environment: &self.environment,
            beans: &self.beans,
            settings: None,
            has_virtual_threads: false,
            cpus: None,
        }
    }

    /// The value of a string constant in an annotation.
    pub fn text(&self, (class, expr): (Class<'a>, &'a Expr)) -> Settled<String> {
        Evaluator::new(self.surroundings()).text(class, expr)
    }

    fn texts(&self, items: Vec<(Class<'a>, &'a Expr)>) -> Settled<Vec<String>> {
        items.into_iter().map(|item| self.text(item)).collect()
    }

    /// Text with its placeholders expanded from what could be read.
    fn expand(&self, text: &str) -> Settled<String> {
        let resolved = self.environment.resolve_text(text);
        resolved
            .map(|resolved| resolved.text)
            .map_err(|unresolved| Unknown::because(unresolved.to_string()))
    }

    /// Whether one of Boot's switches that are off by default is on.
    fn is_on(&self, key: &str) -> bool {
        self.versions.has_boot
            && self
                .expand(&format!("${{{key}:false}}"))
                .is_ok_and(|flag| flag.trim().eq_ignore_ascii_case("true"))
    }

    fn cannot_see(&mut self, why: Unknown) {
        self.blind_spot.get_or_insert(why);
    }
}
