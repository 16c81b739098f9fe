//! Reduces a Spring `<beans>` file to facts.

mod bean;
mod document;
#[cfg(test)]
mod tests;

use std::path::Path;

use roxmltree::Node;
use rustc_hash::FxHashMap;

use super::facts::Line;
use super::file::read_text;
use super::xml_facts::{XmlElement, XmlItem};

/// How deep `<beans>`, inner beans and collections may nest, and how many parents a bean may have.
const MAX_NESTING: usize = 40;

const SCHEMAS: &str = "http://www.springframework.org/schema/";

/// The items of a file, `None` if it is not Spring's, or the reason to skip it.
pub type Outcome = Result<Option<Vec<XmlItem>>, String>;

pub fn read(path: &Path) -> Outcome {
    if path.extension().is_none_or(|it| it != "xml") || !document::starts_with_beans(path)? {
        return Ok(None);
    }
    parse(&read_text(path)?)
}

fn parse(text: &str) -> Outcome {
    let document = document::parse(text)?;
    let root = document.root_element();
    // Jakarta CDI has a `<beans>` too.
    if tag(root) != ("beans", "beans") {
        return Ok(None);
    }
    let mut reader = Reader {
        line_ends: memchr::memchr_iter(b'\n', text.as_bytes()).collect(),
        definitions: definitions(root),
        items: Vec::new(),
        depth: 0,
        bytes_left: 64 * text.len(),
    };
    reader.beans(root, &[], false)?;
    Ok(Some(reader.items))
}

struct Reader<'a> {
    line_ends: Vec<usize>,
    /// The `<bean>` of each name, or `None` if several have that name.
    definitions: FxHashMap<&'a str, Option<Node<'a, 'a>>>,
    items: Vec<XmlItem>,
    depth: usize,
    /// A parent is read once for each child. This keeps the total in proportion to the file.
    bytes_left: usize,
}

impl<'a> Reader<'a> {
    fn beans(
        &mut self,
        node: Node<'a, 'a>,
        profiles: &[&'a str],
        is_lazy: bool,
    ) -> Result<(), String> {
        let profiles = [profiles, attribute(node, "profile").as_slice()].concat();
        let is_lazy = flag(node, "default-lazy-init").unwrap_or(is_lazy);
        for child in elements(node) {
            if tag(child) == ("beans", "beans") {
                self.nested(child, |reader| reader.beans(child, &profiles, is_lazy))?;
                continue;
            }
            for element in self.element(child, is_lazy)? {
                self.spend(profiles.iter().map(|it| it.len()).sum())?;
                self.items.push(XmlItem {
                    profiles: profiles.iter().map(|&it| it.into()).collect(),
                    line: self.line(child.range().start),
                    element,
                });
            }
        }
        Ok(())
    }

    fn element(&mut self, node: Node<'a, 'a>, is_lazy: bool) -> Result<Vec<XmlElement>, String> {
        let text = |name| attribute(node, name).map(String::from);
        let element = match tag(node) {
            ("beans", "bean") if flag(node, "abstract") != Some(true) => {
                let bean = self.bean(node, is_lazy)?;
                let mut elements = Vec::from_iter(bean::configurer(&bean));
                elements.push(XmlElement::Bean(bean));
                return Ok(elements);
            }
            ("context", "property-placeholder") => Some(XmlElement::Placeholders {
                locations: locations(attribute(node, "location").unwrap_or_default()).collect(),
                order: text("order"),
                is_optional: flag(node, "ignore-resource-not-found") == Some(true),
                may_override: flag(node, "local-override") == Some(true),
                has_other_properties: attribute(node, "properties-ref").is_some(),
            }),
            ("context", "property-override") => Some(XmlElement::PropertyOverride),
            ("beans", "import") => text("resource").map(XmlElement::Import),
            ("beans", "alias") => {
                let names = text("name").zip(text("alias"));
                names.map(|(name, alias)| XmlElement::Alias { name, alias })
            }
            ("task", "executor") => text("id").map(|id| XmlElement::Executor {
                id,
                pool_size: text("pool-size"),
                queue_capacity: text("queue-capacity"),
                rejection_policy: text("rejection-policy"),
            }),
            ("task", "scheduler") => text("id").map(|id| XmlElement::Scheduler {
                id,
                pool_size: text("pool-size"),
            }),
            ("task", "annotation-driven") => Some(XmlElement::AnnotationDriven {
                executor: text("executor"),
                proxies_classes: flag(node, "proxy-target-class") == Some(true),
                is_aspectj: attribute(node, "mode") == Some("aspectj"),
            }),
            ("context", "component-scan") => Some(XmlElement::Scan {
                packages: list(node, "base-package").map(String::from).collect(),
                has_filters: elements(node).next().is_some()
                    || flag(node, "use-default-filters") == Some(false)
                    || attribute(node, "resource-pattern").is_some(),
            }),
            _ => None,
        };
        Ok(Vec::from_iter(element))
    }

    fn line(&self, offset: usize) -> Line {
        self.line_ends.partition_point(|&end| end < offset) as Line + 1
    }

    fn nested<T>(
        &mut self,
        node: Node<'a, 'a>,
        read: impl FnOnce(&mut Self) -> Result<T, String>,
    ) -> Result<T, String> {
        if self.depth == MAX_NESTING {
            return Err(self.too_deep(node));
        }
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }

    fn too_deep(&self, node: Node<'a, 'a>) -> String {
        let line = self.line(node.range().start);
        format!("line {line} is nested deeper than the limit of {MAX_NESTING} levels")
    }

    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        let left = self.bytes_left.checked_sub(bytes);
        self.bytes_left = left.ok_or("its beans inherit far more than the file holds")?;
        Ok(())
    }
}

fn definitions<'a>(root: Node<'a, 'a>) -> FxHashMap<&'a str, Option<Node<'a, 'a>>> {
    let mut definitions = FxHashMap::default();
    let top_level = |name| {
        let is_in_beans = |it: &Node| it.parent().map(tag) == Some(("beans", "beans"));
        root.descendants()
            .filter(move |it| tag(*it) == ("beans", name) && is_in_beans(it))
    };
    for bean in top_level("bean") {
        for name in names(bean) {
            let known = definitions.entry(name).or_insert(Some(bean));
            *known = known.filter(|it| *it == bean);
        }
    }
    for node in top_level("alias") {
        if let Some((name, alias)) = attribute(node, "name").zip(attribute(node, "alias")) {
            let bean = definitions.get(name).copied().flatten();
            definitions
                .entry(alias)
                .and_modify(|it| *it = None)
                .or_insert(bean);
        }
    }
    definitions
}

/// The last part of an element's Spring namespace, and its name. A file with a DTD has no namespaces.
fn tag<'a>(node: Node<'a, 'a>) -> (&'a str, &'a str) {
    let name = node.tag_name();
    let schema = match name.namespace() {
        None | Some("") => "beans",
        Some(uri) => uri.strip_prefix(SCHEMAS).unwrap_or_default(),
    };
    (schema, name.name())
}

fn elements<'a>(node: Node<'a, 'a>) -> impl Iterator<Item = Node<'a, 'a>> {
    node.children().filter(Node::is_element)
}

/// An attribute without a prefix, so that `p:name` is not taken for `name`.
fn raw_attribute<'a>(node: Node<'a, 'a>, name: &str) -> Option<&'a str> {
    let found = node
        .attributes()
        .find(|it| it.name() == name && it.namespace().is_none());
    found.map(|it| it.value())
}

/// Spring takes a blank attribute for an absent one.
fn attribute<'a>(node: Node<'a, 'a>, name: &str) -> Option<&'a str> {
    raw_attribute(node, name).filter(|it| !it.trim().is_empty())
}

fn flag(node: Node<'_, '_>, name: &str) -> Option<bool> {
    attribute(node, name)?.trim().parse().ok()
}

fn list<'a>(node: Node<'a, 'a>, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let items = attribute(node, name)
        .unwrap_or_default()
        .split([',', ';', ' ', '\t', '\n']);
    items.filter(|it| !it.is_empty())
}

fn names<'a>(bean: Node<'a, 'a>) -> impl Iterator<Item = &'a str> {
    attribute(bean, "id").into_iter().chain(list(bean, "name"))
}

fn locations(text: &str) -> impl Iterator<Item = String> {
    let locations = text.split(',').map(str::trim).filter(|it| !it.is_empty());
    locations.map(String::from)
}
