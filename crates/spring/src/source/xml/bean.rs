//! Turns a `<bean>` into the code that Spring would run for it.

use std::collections::BTreeMap;

use roxmltree::Node;

use super::{
    MAX_NESTING, Reader, SCHEMAS, attribute, elements, flag, locations, names, raw_attribute, tag,
};
use crate::source::{Argument, Call, Expr, Line, New, Scope, TypeName, XmlBean, XmlElement};

/// A `<property>` or a `<constructor-arg>`, or the attribute that stands for one.
struct Injection {
    name: Option<String>,
    index: Option<usize>,
    value: Expr,
    line: Line,
}

/// A bean and its parents, the furthest first.
struct Lineage<'a> {
    definitions: Vec<Node<'a, 'a>>,
    /// False if a parent is not in this file, and so may set anything.
    is_complete: bool,
}

impl<'a> Lineage<'a> {
    fn attribute(&self, name: &str) -> Option<&'a str> {
        let mut nearest_first = self.definitions.iter().rev();
        nearest_first
            .find_map(|it| attribute(*it, name))
            .map(str::trim)
    }

    fn qualifiers(&self) -> Vec<String> {
        let own = |bean: &Node<'a, 'a>| -> Vec<String> {
            let qualifiers = elements(*bean).filter(|it| tag(*it) == ("beans", "qualifier"));
            qualifiers
                .filter_map(|it| attribute(it, "value"))
                .map(String::from)
                .collect()
        };
        self.definitions
            .iter()
            .map(own)
            .rfind(|it| !it.is_empty())
            .unwrap_or_default()
    }
}

impl<'a> Reader<'a> {
    pub(super) fn bean(&mut self, node: Node<'a, 'a>, is_lazy: bool) -> Result<XmlBean, String> {
        let lineage = self.lineage(node)?;
        let line = self.line(node.range().start);
        let mut arguments = Vec::new();
        let mut properties = Vec::new();
        for &definition in &lineage.definitions {
            arguments.extend(self.injections(definition, "constructor-arg", "c")?);
            properties.extend(self.injections(definition, "property", "p")?);
        }
        let arguments = in_order(arguments);
        let class = lineage.attribute("class").map(|it| it.replace('$', "."));
        let factory_method = lineage.attribute("factory-method");
        let subject = match (factory_method, &class) {
            (Some(method), _) => {
                let target = match lineage.attribute("factory-bean") {
                    Some(bean) => Some(Expr::BeanRef(bean.into())),
                    None => class.as_deref().and_then(dotted),
                };
                call(
                    target.or(Some(Expr::Other(Vec::new()))),
                    method.into(),
                    arguments,
                    line,
                )
            }
            (None, Some(class)) => Expr::New(Box::new(New {
                class: TypeName::plain(class),
                arguments,
                body: None,
                line,
            })),
            (None, None) => Expr::Other(arguments.into_iter().map(|it| it.value).collect()),
        };
        let value = Expr::Scope(Box::new(Scope {
            subject,
            name: None,
            body: Expr::Block(properties.into_iter().map(setter).collect(), None),
            yields_subject: true,
        }));
        Ok(XmlBean {
            names: names(node).map(String::from).collect(),
            qualifiers: lineage.qualifiers(),
            class: class.filter(|_| factory_method.is_none()),
            is_primary: flag(node, "primary") == Some(true),
            is_lazy: flag(node, "lazy-init").unwrap_or(is_lazy),
            value: match lineage.is_complete {
                true => value,
                false => Expr::Other(vec![value]),
            },
        })
    }

    fn lineage(&mut self, bean: Node<'a, 'a>) -> Result<Lineage<'a>, String> {
        let mut definitions = Vec::new();
        let mut next = Some(bean);
        let mut is_complete = true;
        while let Some(definition) = next {
            if definitions.len() > MAX_NESTING {
                return Err(self.too_deep(bean));
            }
            self.spend(definition.range().len())?;
            definitions.push(definition);
            let parent = attribute(definition, "parent");
            next = parent.and_then(|name| *self.definitions.get(name)?);
            // A bean that is its own parent means the one of that name in the parent context.
            next = next.filter(|it| !definitions.contains(it));
            is_complete = parent.is_none() || next.is_some();
        }
        definitions.reverse();
        Ok(Lineage {
            definitions,
            is_complete,
        })
    }

    /// The children of this name, and then the attributes in the namespace that abbreviates them.
    fn injections(
        &mut self,
        bean: Node<'a, 'a>,
        element: &str,
        schema: &str,
    ) -> Result<Vec<Injection>, String> {
        let mut injections = Vec::new();
        for node in elements(bean).filter(|it| tag(*it) == ("beans", element)) {
            injections.push(Injection {
                name: attribute(node, "name").map(String::from),
                index: attribute(node, "index").and_then(|it| it.parse().ok()),
                value: self.injected_value(node)?,
                line: self.line(node.range().start),
            });
        }
        for short in bean.attributes() {
            if short.namespace().and_then(|it| it.strip_prefix(SCHEMAS)) != Some(schema) {
                continue;
            }
            let (name, value) = match short.name().strip_suffix("-ref") {
                Some(name) => (name, Expr::BeanRef(short.value().into())),
                None => (short.name(), Expr::Template(short.value().into())),
            };
            let index = name.strip_prefix('_').and_then(|it| it.parse().ok());
            injections.push(Injection {
                name: index.is_none().then(|| camel_case(name)),
                index,
                value,
                line: self.line(short.range().start),
            });
        }
        Ok(injections)
    }

    fn injected_value(&mut self, node: Node<'a, 'a>) -> Result<Expr, String> {
        if let Some(name) = attribute(node, "ref") {
            return Ok(Expr::BeanRef(name.into()));
        }
        if let Some(text) = raw_attribute(node, "value") {
            return Ok(Expr::Template(text.into()));
        }
        Ok(self
            .values_in(node)?
            .pop()
            .unwrap_or(Expr::Other(Vec::new())))
    }

    fn values_in(&mut self, node: Node<'a, 'a>) -> Result<Vec<Expr>, String> {
        elements(node)
            .filter(|it| !matches!(tag(*it), ("beans", "description" | "meta")))
            .map(|it| self.nested(it, |reader| reader.value(it)))
            .collect()
    }

    fn value(&mut self, node: Node<'a, 'a>) -> Result<Expr, String> {
        let bean_name = || {
            let name = ["bean", "local", "parent"]
                .iter()
                .find_map(|it| attribute(node, it));
            name.unwrap_or_default().into()
        };
        Ok(match tag(node) {
            ("beans", "bean") => self.bean(node, false)?.value,
            ("beans", "ref") => Expr::BeanRef(bean_name()),
            ("beans", "idref") => Expr::Template(bean_name()),
            ("beans", "null") => Expr::Null,
            ("beans", "value") => {
                let pieces = node.children().filter(Node::is_text);
                Expr::Template(pieces.filter_map(|it| it.text()).collect())
            }
            // With `merge`, the parent's items come first.
            ("beans", "list" | "set" | "array") if flag(node, "merge") != Some(true) => {
                Expr::Array(self.values_in(node)?)
            }
            _ => Expr::Other(self.values_in(node)?),
        })
    }
}

/// Puts each argument with an index in its place, and the others in the places left. Of two with the
/// same index or name the later counts, as a child's does over its parent's.
fn in_order(injections: Vec<Injection>) -> Vec<Argument> {
    let mut indexed = BTreeMap::new();
    let mut others = Vec::new();
    let mut position_of_name = BTreeMap::new();
    for Injection {
        name, index, value, ..
    } in injections
    {
        let position = match (index, &name) {
            (None, Some(name)) => *position_of_name.entry(name.clone()).or_insert(others.len()),
            _ => others.len(),
        };
        let argument = Argument { name, value };
        match (index, others.get_mut(position)) {
            (Some(index), _) => drop(indexed.insert(index, argument)),
            (None, Some(earlier)) => *earlier = argument,
            (None, None) => others.push(argument),
        }
    }
    let count = indexed.len() + others.len();
    let mut others = others.into_iter();
    let missing = || Argument {
        name: None,
        value: Expr::Other(Vec::new()),
    };
    let at = |index| {
        indexed
            .remove(&index)
            .or_else(|| others.next())
            .unwrap_or_else(missing)
    };
    (0..count).map(at).collect()
}

fn setter(property: Injection) -> Expr {
    match property.name {
        // A path such as `a.b` sets a property of another object.
        Some(name) if !name.contains(['.', '[']) => {
            let argument = Argument {
                name: None,
                value: property.value,
            };
            call(
                None,
                camel_case(&format!("set-{name}")),
                vec![argument],
                property.line,
            )
        }
        _ => Expr::Other(vec![property.value]),
    }
}

fn call(target: Option<Expr>, name: String, arguments: Vec<Argument>, line: Line) -> Expr {
    Expr::Call(Box::new(Call {
        target,
        name,
        type_arguments: Vec::new(),
        arguments,
        line,
    }))
}

/// A class's name as Java code has it.
fn dotted(class: &str) -> Option<Expr> {
    let mut parts = class.splitn(MAX_NESTING, '.').map(String::from);
    let first = Expr::Name(parts.next()?);
    Some(parts.fold(first, |target, name| Expr::Field(Box::new(target), name)))
}

fn camel_case(name: &str) -> String {
    let mut words = name.split('-');
    let mut joined = String::from(words.next().unwrap_or_default());
    for word in words {
        let mut letters = word.chars();
        joined.extend(letters.next().map(|it| it.to_ascii_uppercase()));
        joined.push_str(letters.as_str());
    }
    joined
}

/// What a bean such as `PropertySourcesPlaceholderConfigurer` does to the other beans.
pub fn configurer(bean: &XmlBean) -> Option<XmlElement> {
    let (Some(class), Expr::Scope(scope)) = (&bean.class, &bean.value) else {
        return None;
    };
    if !class.ends_with("PlaceholderConfigurer") {
        return class
            .ends_with("PropertyOverrideConfigurer")
            .then_some(XmlElement::PropertyOverride);
    }
    let last_set = |setters: &[&str]| {
        scope
            .body
            .children()
            .into_iter()
            .rev()
            .find_map(|it| match it {
                Expr::Call(call) if setters.contains(&&*call.name) => {
                    Some(&call.arguments.first()?.value)
                }
                _ => None,
            })
    };
    let text = |value: &Expr| match value {
        Expr::Template(text) => Some(text.trim().to_owned()),
        _ => None,
    };
    let is_on = |setter| last_set(&[setter]).and_then(text).as_deref() == Some("true");
    let values = match last_set(&["setLocation", "setLocations"]) {
        Some(Expr::Array(items)) => items.iter().collect(),
        only => Vec::from_iter(only),
    };
    let texts = Vec::from_iter(values.iter().copied().filter_map(text));
    Some(XmlElement::Placeholders {
        locations: texts.iter().flat_map(|text| locations(text)).collect(),
        order: last_set(&["setOrder"]).map(|order| text(order).unwrap_or_default()),
        is_optional: is_on("setIgnoreResourceNotFound"),
        // The older `PropertyPlaceholderConfigurer` looks in its own files first.
        may_override: is_on("setLocalOverride") || !class.contains("PropertySources"),
        has_other_properties: texts.len() < values.len()
            || last_set(&["setProperties", "setPropertiesArray"]).is_some(),
    })
}
