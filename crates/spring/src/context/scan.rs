//! Component scans.

use regex::Regex;

use super::{Context, Inputs};
use crate::bean::Presence;
use crate::program::{Annotated, Class, Type};
use crate::settled::Unknown;
use crate::source::{Annotation, Expr};

pub struct Scan<'a> {
    /// The parts of each package's name. A part can be `*` or `**`.
    packages: Vec<Vec<String>>,
    includes: Vec<Filter<'a>>,
    excludes: Vec<Filter<'a>>,
    finds_components: bool,
    presence: Presence<'a>,
}

enum Filter<'a> {
    Annotation(Type<'a>),
    Assignable(Type<'a>),
    Name(Regex),
    Unknown(Unknown),
}

impl<'a> Scan<'a> {
    pub fn everything(presence: Presence<'a>) -> Self {
        Self::of_packages(&[String::new()], presence)
    }

    /// Each text may list several packages.
    pub fn of_packages(texts: &[String], presence: Presence<'a>) -> Self {
        let names = texts.iter().flat_map(|text| {
            text.trim()
                .split([',', ';', ' ', '\n', '\t'])
                .filter(|name| !name.is_empty() || text.is_empty())
        });
        let parts = |name: &str| {
            name.split('.')
                .filter(|part| !part.is_empty())
                .map(str::to_owned)
                .collect()
        };
        Self {
            packages: names.map(parts).collect(),
            includes: Vec::new(),
            excludes: Vec::new(),
            finds_components: true,
            presence,
        }
    }
}

/// Whether a package is the one that `pattern` names, or is below it.
fn is_within(package: &[&str], pattern: &[String]) -> bool {
    // For each length of the package's start: does the pattern so far match exactly that much?
    let mut matched = Vec::from_iter((0..=package.len()).map(|length| length == 0));
    for part in pattern {
        let fits = |name: &str| {
            part.split_once('*').map_or(name == part, |(start, end)| {
                name.starts_with(start) && name.ends_with(end)
            })
        };
        matched = Vec::from_iter((0..=package.len()).map(|length| match part.as_str() {
            "**" => matched[..=length].contains(&true),
            _ => length > 0 && matched[length - 1] && fits(package[length - 1]),
        }));
    }
    matched.contains(&true)
}

impl<'a> Context<'a> {
    pub(super) fn scan(&mut self, scan: Scan<'a>, inputs: &Inputs<'a, '_>, depth: usize) {
        let found = Vec::from_iter(
            inputs
                .candidates
                .iter()
                .filter_map(|class| Some((*class, self.finds(&scan, *class)?))),
        );
        self.scans.push(scan);
        for (class, presence) in found {
            self.register(class, &presence, inputs, depth);
        }
    }

    /// The scan that a `@ComponentScan` or `@SpringBootApplication` on `class` asks for.
    pub(super) fn scan_of(
        &self,
        class: Class<'a>,
        annotation: &Annotated<'a>,
        presence: &Presence<'a>,
    ) -> Scan<'a> {
        let written = self.texts(annotation.items(&["value", "basePackages", "scanBasePackages"]));
        let packages = written.and_then(|texts| {
            texts
                .iter()
                .map(|text| self.expand(text))
                .collect::<Result<Vec<_>, _>>()
        });
        let mut scan = match packages {
            Ok(mut packages) => {
                let markers = annotation.items(&["basePackageClasses", "scanBasePackageClasses"]);
                let has_markers = !markers.is_empty();
                packages.extend(markers.into_iter().filter_map(|marker| {
                    Some(self.class_literal(marker)?.class()?.unit.package.clone())
                }));
                if packages.is_empty() && !has_markers {
                    packages.push(class.unit.package.clone());
                }
                Scan::of_packages(&packages, presence.clone())
            }
            Err(why) => Scan::everything(presence.clone().doubting(why)),
        };
        let filters = |name| {
            let written = annotation.items(&[name]).into_iter();
            written
                .flat_map(|(owner, filter)| self.filters(owner, filter))
                .collect()
        };
        (scan.includes, scan.excludes) = (filters("includeFilters"), filters("excludeFilters"));
        scan.finds_components = annotation.flag("useDefaultFilters") != Some(false);
        scan
    }

    pub(super) fn class_literal(&self, (owner, literal): (Class<'a>, &Expr)) -> Option<Type<'a>> {
        match literal {
            Expr::ClassLiteral(name) => Some(self.program.resolve(owner, &name.name)),
            _ => None,
        }
    }

    fn filters(&self, owner: Class<'a>, filter: &'a Expr) -> Vec<Filter<'a>> {
        let unknown = || {
            Filter::Unknown(Unknown::because(format!(
                "a scan filter in {} is not followed",
                owner.name
            )))
        };
        let Expr::Annotation(filter) = filter else {
            return vec![unknown()];
        };
        let filter = self.as_annotated(owner, filter);
        let types = filter
            .items(&["value", "classes"])
            .into_iter()
            .filter_map(|literal| self.class_literal(literal));
        match filter.constant(&["type"]) {
            None | Some("ANNOTATION") => types.map(Filter::Annotation).collect(),
            Some("ASSIGNABLE_TYPE") => types.map(Filter::Assignable).collect(),
            Some("REGEX") => {
                let regex =
                    |pattern| Regex::new(&format!("^(?:{})$", self.text(pattern).ok()?)).ok();
                filter
                    .items(&["pattern"])
                    .into_iter()
                    .map(|pattern| regex(pattern).map_or_else(unknown, Filter::Name))
                    .collect()
            }
            // Boot's own two filters concern tests and auto-configuration classes.
            Some("CUSTOM") => types
                .filter(|filter| filter.known_name().is_none())
                .map(|_| unknown())
                .collect(),
            Some(_) => vec![unknown()],
        }
    }

    fn as_annotated(&self, owner: Class<'a>, annotation: &'a Annotation) -> Annotated<'a> {
        self.program
            .annotations(owner, std::slice::from_ref(annotation))
            .swap_remove(0)
    }

    /// Whether a scan makes the class a bean, before the class's own conditions.
    pub(super) fn finds(&self, scan: &Scan<'a>, class: Class<'a>) -> Option<Presence<'a>> {
        let package = Vec::from_iter(
            class
                .unit
                .package
                .split('.')
                .filter(|part| !part.is_empty()),
        );
        let is_independent = class.outer.is_none() || class.modifiers.is_static;
        if !(class.is_concrete()
            && is_independent
            && self.contains(class.file)
            && scan
                .packages
                .iter()
                .any(|pattern| is_within(&package, pattern)))
        {
            return None;
        }
        let mut presence = scan.presence.clone();
        let mut matches = |filter: &Filter<'a>| match filter {
            Filter::Annotation(wanted) => {
                let annotations = self.program.annotations(class, &class.decl.annotations);
                annotations
                    .iter()
                    .any(|annotation| self.program.is_assignable(&annotation.found, wanted))
            }
            Filter::Assignable(wanted) => self.program.is_assignable(&Type::Project(class), wanted),
            Filter::Name(pattern) => pattern.is_match(&class.qualified_name()),
            Filter::Unknown(why) => {
                presence.doubts.push(why.clone());
                false
            }
        };
        let is_included = scan.finds_components
            && self.program.on_class(class, "Component").is_some()
            || scan.includes.iter().any(&mut matches);
        (is_included && !scan.excludes.iter().any(matches) && !self.is_auto_configuration(class))
            .then_some(presence)
    }
}
