//! Beans from XML files.

use glob::{MatchOptions, Pattern};

use super::{Context, Enabler, Inputs, MISSING_FILE, Scan};
use crate::bean::{Bean, Maker, Presence};
use crate::config::{Configurer, Origin};
use crate::program::Type;
use crate::settled::Unknown;
use crate::source::{Expr, XmlBean, XmlElement};

/// Imports nest far less deeply.
const MAX_DEPTH: usize = 64;

impl<'a> Context<'a> {
    pub(super) fn read_all_xml(&mut self, inputs: &Inputs<'a, '_>) {
        for path in self
            .program
            .other_files(self.module)
            .filter(|path| path.ends_with(".xml"))
        {
            self.read_xml_file(path, &Presence::default(), inputs, 0);
        }
    }

    /// A location with no prefix is beside the file that imports it, if there is one.
    pub(super) fn read_xml_at(
        &mut self,
        location: &str,
        importer: Option<&str>,
        presence: &Presence<'a>,
        inputs: &Inputs<'a, '_>,
        depth: usize,
    ) {
        let location = match self.expand(location) {
            Ok(location) => location,
            Err(why) => return self.cannot_see(why),
        };
        let (prefix, pattern) = location
            .trim()
            .split_once(':')
            .unwrap_or(("", location.trim()));
        let folders = match importer.filter(|_| prefix.is_empty()) {
            Some(importer) => vec![importer.rsplit_once('/').map_or("", |(folder, _)| folder)],
            None => {
                let modules = self.program.modules.class_path(self.module).into_iter();
                modules
                    .flat_map(|module| &self.program.modules.all[module].resource_dirs)
                    .map(String::as_str)
                    .collect()
            }
        };
        let mut found = Vec::new();
        for folder in folders {
            let options = MatchOptions {
                require_literal_separator: true,
                ..MatchOptions::new()
            };
            let glob = Pattern::new(&joined(&Pattern::escape(folder), pattern));
            let is_match = |path: &&str| {
                glob.as_ref()
                    .is_ok_and(|glob| glob.matches_with(path, options))
            };
            found.extend(self.program.other_files(self.module).filter(is_match));
            if prefix != "classpath*" && !found.is_empty() {
                break;
            }
        }
        if found.is_empty() && !pattern.contains('*') {
            self.cannot_see(Unknown::because(
                "an XML file that it imports is not in the project",
            ));
        }
        for path in found {
            self.read_xml_file(path, presence, inputs, depth);
        }
    }

    fn read_xml_file(
        &mut self,
        path: &'a str,
        reached: &Presence<'a>,
        inputs: &Inputs<'a, '_>,
        depth: usize,
    ) {
        if depth > MAX_DEPTH || !self.read_xml.insert(path) {
            return;
        }
        let Some(items) = self.program.sources.xml(path) else {
            if depth > 0 {
                self.cannot_see(Unknown::because(format!(
                    "{path} cannot be read as Spring's XML"
                )));
            }
            return;
        };
        for item in items {
            let origin = Origin::File {
                name: path.into(),
                line: item.line as usize,
            };
            if let Some(presence) = self.under_profiles(&item.profiles, reached, &origin) {
                self.read_element(&item.element, origin, presence, path, inputs, depth + 1);
            }
        }
    }

    fn under_profiles(
        &mut self,
        attributes: &[String],
        reached: &Presence<'a>,
        origin: &Origin,
    ) -> Option<Presence<'a>> {
        let mut presence = reached.clone();
        for attribute in attributes {
            let names = Vec::from_iter(
                attribute
                    .split([',', ';', ' '])
                    .filter(|name| !name.is_empty())
                    .map(str::to_owned),
            );
            self.profiles_in_xml.extend(
                names
                    .iter()
                    .map(|name| name.trim_start_matches('!').to_owned()),
            );
            match self.accepts_any(&names) {
                Some(true) => {}
                Some(false) => return None,
                None => presence.doubts.push(Unknown::because(format!(
                    "it depends on the profile around {origin}"
                ))),
            }
        }
        Some(presence)
    }

    fn read_element(
        &mut self,
        element: &'a XmlElement,
        origin: Origin,
        presence: Presence<'a>,
        path: &str,
        inputs: &Inputs<'a, '_>,
        depth: usize,
    ) {
        let mut define_task = |id: &str, class| {
            let bean = Bean::new(
                id,
                Type::library(class),
                Maker::XmlTask(element),
                origin.clone(),
            );
            self.beans.push(Bean {
                presence: presence.clone(),
                ..bean
            });
        };
        match element {
            XmlElement::Executor { id, .. } => define_task(id, "ThreadPoolTaskExecutor"),
            XmlElement::Scheduler { id, .. } => define_task(id, "ThreadPoolTaskScheduler"),
            XmlElement::Bean(bean) => self.define_xml_bean(bean, origin, presence, inputs, depth),
            XmlElement::AnnotationDriven {
                executor,
                proxies_classes,
                is_aspectj,
            } => {
                self.enablers.push(Enabler {
                    doubts: presence.doubts.clone(),
                    proxies_classes: *proxies_classes,
                    is_aspectj: *is_aspectj,
                    is_xml: true,
                    executor: executor.clone().filter(|name| !name.is_empty()),
                });
                self.schedulings.push(presence);
            }
            XmlElement::Scan {
                packages,
                has_filters,
            } => {
                let mut presence = presence;
                presence.doubts.extend(has_filters.then(|| {
                    Unknown::because(format!(
                        "the filters of the scan at {origin} are not followed"
                    ))
                }));
                let scan = match packages
                    .iter()
                    .map(|package| self.expand(package))
                    .collect::<Result<Vec<_>, _>>()
                {
                    Ok(packages) => Scan::of_packages(&packages, presence),
                    Err(why) => Scan::everything(presence.doubting(why)),
                };
                self.scan(scan, inputs, depth);
            }
            XmlElement::Import(location) => {
                self.read_xml_at(location, Some(path), &presence, inputs, depth)
            }
            XmlElement::Placeholders {
                locations,
                order,
                is_optional,
                may_override,
                has_other_properties,
            } => {
                let configurer = Configurer {
                    order: order
                        .as_ref()
                        .map_or(Some(i32::MAX), |order| order.trim().parse().ok()),
                    file: path.into(),
                    may_override: *may_override,
                    values: Default::default(),
                };
                let is_found = self.environment.add_configurer(
                    configurer,
                    inputs.class_path,
                    locations,
                    &mut self.diagnostics,
                );
                if *has_other_properties {
                    self.environment
                        .cannot_read("a placeholder configurer's own properties", &origin);
                } else if !is_found && !is_optional {
                    self.environment.cannot_read(MISSING_FILE, &origin);
                }
            }
            XmlElement::PropertyOverride => self.xml_links.override_all(&origin),
            XmlElement::Alias { name, alias } => self.xml_links.add_alias(name, alias),
        }
    }

    fn define_xml_bean(
        &mut self,
        xml: &'a XmlBean,
        origin: Origin,
        presence: Presence<'a>,
        inputs: &Inputs<'a, '_>,
        depth: usize,
    ) {
        self.xml_links.note_invocations(&xml.value, &origin);
        let declared = match &xml.class {
            Some(class) => self.program.type_named(self.module, class),
            None if xml.value.any(&mut |expr| matches!(expr, Expr::Call(call) if call.name.contains("ThreadPool") || call.name.ends_with("Executor") && call.name.starts_with("new"))) => Type::library("ExecutorService"),
            None => Type::library("Object"),
        };
        if let Some(class) = declared.class() {
            if self.program.on_class(class, "Configuration").is_some() {
                return self.register(class, &presence, inputs, depth);
            }
            self.made_classes.insert(class, presence.doubts.clone());
        }
        let unnamed = format!("{}#0", xml.class.as_deref().unwrap_or("bean"));
        let mut bean = Bean::new(unnamed, declared, Maker::Xml(&xml.value), origin);
        if !xml.names.is_empty() {
            bean.names.clone_from(&xml.names);
        }
        self.beans.push(Bean {
            qualifiers: xml.qualifiers.clone(),
            is_primary: xml.is_primary,
            is_lazy: xml.is_lazy,
            presence,
            ..bean
        });
    }
}

/// A path below a folder, with any `.` and `..` worked out.
fn joined(folder: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
