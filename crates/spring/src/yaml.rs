//! YAML files: a tree with shared nodes for aliases, measured before it is flattened.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use anyhow::{Result, anyhow, ensure};
use saphyr_parser::{Event, Parser, ScalarStyle};

use super::findings::Finding;
use super::source::{Document, Form, Origin, Property};
use crate::input::{Input, quote};

const DEEPEST: usize = 100;
/// The most that a file may come to, in bytes, once its aliases are expanded and its keys are
/// written out in full. Every key counts for at least `NODE_BYTES`.
const MOST_BYTES: usize = 64 << 20;
const NODE_BYTES: usize = 128;

/// YAML reserves `@`, but Maven's `@name@` is common. This stands in for it during the parse.
const AT_SIGN: &str = "\u{f8f0}";

#[derive(Clone)]
enum Content {
    Scalar(Rc<str>, Form),
    Sequence(Rc<[Node]>),
    /// Keys and values in turn.
    Mapping(Rc<[Node]>),
}

#[derive(Clone)]
struct Node {
    content: Content,
    line: usize,
    is_alias: bool,
    /// With aliases expanded: the levels below it, and the nodes in it.
    height: usize,
    size: usize,
}

impl Node {
    fn scalar(text: &str, form: Form, line: usize) -> Self {
        Self {
            content: Content::Scalar(text.replace(AT_SIGN, "@").into(), form),
            line,
            is_alias: false,
            height: 0,
            size: 1,
        }
    }

    fn text(&self) -> Option<&str> {
        if let Content::Scalar(text, _) = &self.content {
            Some(text)
        } else {
            None
        }
    }
}

struct Open {
    collect: fn(Rc<[Node]>) -> Content,
    anchor: usize,
    line: usize,
    children: Vec<Node>,
}

pub fn parse(input: &Input, findings: &mut Vec<Finding>) -> Result<Vec<Document>> {
    let name: Rc<str> = input.name.as_str().into();
    let text = input.text.replace('@', AT_SIGN);
    let (mut roots, mut open, mut anchors) = (
        Vec::new(),
        Vec::<Open>::new(),
        HashMap::<usize, Node>::new(),
    );
    let mut size = 0;
    for event in Parser::new_from_str(&text) {
        let (event, span) = event.map_err(|error| {
            anyhow!(
                "{name}:{}: invalid YAML: {}",
                error.marker().line(),
                odd_space(&input.text, error.marker().line()).unwrap_or(error.info())
            )
        })?;
        let line = span.start.line();
        let (node, anchor) = match event {
            Event::Scalar(text, ScalarStyle::Plain, anchor, None) => {
                (Node::scalar(&text, Form::Plain, line), anchor)
            }
            Event::Scalar(text, _, anchor, _) => (Node::scalar(&text, Form::Text, line), anchor),
            // An alias of a node that is still open would never end, and stands for nothing.
            Event::Alias(anchor) => {
                let target = anchors
                    .get(&anchor)
                    .cloned()
                    .unwrap_or_else(|| Node::scalar("", Form::Text, line));
                size += target.size;
                (
                    Node {
                        is_alias: true,
                        line,
                        ..target
                    },
                    0,
                )
            }
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                let collect = if matches!(event, Event::MappingStart(..)) {
                    Content::Mapping
                } else {
                    Content::Sequence
                };
                open.push(Open {
                    collect,
                    anchor,
                    line,
                    children: Vec::new(),
                });
                ensure!(
                    open.len() <= DEEPEST,
                    "{name}:{line}: nested deeper than the limit of {DEEPEST} levels"
                );
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(Open {
                    collect,
                    anchor,
                    line,
                    children,
                }) = open.pop()
                else {
                    continue;
                };
                let height = 1 + children.iter().map(|child| child.height).max().unwrap_or(0);
                let size = 1 + children.iter().map(|child| child.size).sum::<usize>();
                let content = collect(children.into());
                findings.extend(repeated_key(&content, &name));
                findings.extend(falsely_indented_key(&content, &name));
                (
                    Node {
                        content,
                        line,
                        is_alias: false,
                        height,
                        size,
                    },
                    anchor,
                )
            }
            _ => continue,
        };
        ensure!(
            size <= MOST_BYTES / NODE_BYTES,
            "{name}:{line}: its aliases expand past the limit of {} nodes",
            MOST_BYTES / NODE_BYTES
        );
        ensure!(
            open.len() + node.height <= DEEPEST,
            "{name}:{line}: aliases nest deeper than the limit of {DEEPEST} levels"
        );
        if anchor != 0 {
            anchors.insert(anchor, node.clone());
        }
        open.last_mut()
            .map_or(&mut roots, |parent| &mut parent.children)
            .push(node);
    }

    let mut flattener = Flattener {
        name,
        document: Document::default(),
        bytes: 0,
    };
    let documents = roots.iter().map(|root| {
        let is_settings = matches!(root.content, Content::Mapping(_))
            || root
                .text()
                .is_some_and(|text| ["", "~", "null"].contains(&text));
        ensure!(
            is_settings,
            "{}:{}: expected `key: value` lines; `key=value` belongs in a .properties file",
            input.name,
            root.line
        );
        flattener.add("", root, root.line, false)?;
        Ok(std::mem::take(&mut flattener.document))
    });
    documents.collect()
}

fn is_odd_space(c: char) -> bool {
    c.is_whitespace() && !c.is_ascii()
}

/// What pasted text often brings, which the parser's own message would not point to.
fn odd_space(text: &str, line: usize) -> Option<&'static str> {
    let near = text
        .lines()
        .take(line)
        .skip(line.saturating_sub(2))
        .filter_map(|line| line.split('#').next());
    near.filter_map(|line| match line.trim_start_matches(' ') {
        rest if rest.starts_with('\t') => Some("a tab is used for indentation: use spaces"),
        rest if rest.contains(is_odd_space) => {
            Some("there is a no-break or wide space here: retype it as a plain one")
        }
        _ => None,
    })
    .next()
}

fn falsely_indented_key(content: &Content, name: &Rc<str>) -> Option<Finding> {
    let Content::Mapping(entries) = content else {
        return None;
    };
    let key = entries.iter().step_by(2).find(|key| {
        key.text()
            .is_some_and(|text| text.starts_with(is_odd_space))
    })?;
    let message = "this key is indented with no-break or wide spaces, which YAML does not count: retype them as plain ones";
    Some(Finding::warning(
        "unknown-key",
        Origin::File {
            name: name.clone(),
            line: key.line,
        },
        message,
    ))
}

fn repeated_key(content: &Content, name: &Rc<str>) -> Option<Finding> {
    let Content::Mapping(entries) = content else {
        return None;
    };
    let mut seen = HashSet::new();
    let repeat = entries.iter().step_by(2).find(|key| {
        key.text()
            .is_some_and(|text| text != "<<" && !seen.insert(text))
    })?;
    let message = format!(
        "the key {} stands twice in one mapping, which Boot refuses: merge the two",
        quote(repeat.text()?)
    );
    Some(Finding::invalid(
        Origin::File {
            name: name.clone(),
            line: repeat.line,
        },
        message,
    ))
}

struct Flattener {
    name: Rc<str>,
    document: Document,
    bytes: usize,
}

impl Flattener {
    fn add(&mut self, key: &str, node: &Node, line: usize, is_shared: bool) -> Result<()> {
        self.bytes += key.len() + NODE_BYTES;
        ensure!(
            self.bytes <= MOST_BYTES,
            "{}:{line}: its keys expand past the limit of {} MiB",
            self.name,
            MOST_BYTES >> 20
        );
        let is_shared = is_shared || node.is_alias;
        match &node.content {
            Content::Scalar(value, form) => {
                let origin = Origin::File {
                    name: self.name.clone(),
                    line,
                };
                self.document.insert(Property {
                    key: key.into(),
                    value: value.clone(),
                    form: *form,
                    is_shared,
                    origin,
                });
                Ok(())
            }
            Content::Sequence(items) => (0..).zip(items.iter()).try_for_each(|(index, item)| {
                self.add(&format!("{key}[{index}]"), item, item.line, is_shared)
            }),
            Content::Mapping(_) => self.add_entries(key, node, is_shared, &mut HashSet::new()),
        }
    }

    /// A mapping's own keys hide those that `<<` merges in, and earlier merges hide later ones.
    fn add_entries<'a>(
        &mut self,
        key: &str,
        node: &'a Node,
        is_shared: bool,
        hidden: &mut HashSet<&'a str>,
    ) -> Result<()> {
        let entries = match &node.content {
            Content::Mapping(entries) => entries
                .chunks_exact(2)
                .filter_map(|entry| Some((entry[0].text()?, entry[0].line, &entry[1]))),
            Content::Sequence(merged) => {
                return merged
                    .iter()
                    .try_for_each(|node| self.add_entries(key, node, true, hidden));
            }
            Content::Scalar(..) => return Ok(()),
        };
        let (merges, own): (Vec<_>, Vec<_>) = entries.partition(|(name, ..)| *name == "<<");
        for (name, line, value) in own.iter().filter(|(name, ..)| !hidden.contains(name)) {
            self.add(
                &if key.is_empty() {
                    (*name).to_owned()
                } else {
                    format!("{key}.{name}")
                },
                value,
                *line,
                is_shared,
            )?;
        }
        hidden.extend(own.iter().map(|(name, ..)| *name));
        merges
            .into_iter()
            .try_for_each(|(_, _, merged)| self.add_entries(key, merged, true, hidden))
    }
}
