//! Builds a tree from the parser's events, within limits on its depth and its expanded size.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Result, anyhow, ensure};
use saphyr_parser::{Event, Parser, ScalarStyle};

use super::node::{Content, Node};
use super::{MAX_BYTES, NODE_BYTES, mistakes};
use crate::config::diagnostics::{Diagnostics, Problem};
use crate::config::property::{Origin, Syntax};
use crate::input::Input;

const MAX_DEPTH: usize = 100;
const MAX_ALIASED_NODES: usize = MAX_BYTES / NODE_BYTES;
/// The parser's anchor id for a node that has none.
const NO_ANCHOR: usize = 0;
/// YAML reserves `@`, but Maven's `@name@` is common. This stands in for it during the parse.
const AT_SIGN: &str = "\u{f8f0}";

/// The root of each document.
pub fn parse(input: &Input, diagnostics: &mut Diagnostics) -> Result<Vec<Node>> {
    let mut builder = TreeBuilder {
        file: input.name.as_str().into(),
        ..TreeBuilder::default()
    };
    for event in Parser::new_from_str(&input.text.replace('@', AT_SIGN)) {
        let (event, span) = event.map_err(|error| {
            let line = error.marker().line();
            let cause = mistakes::white_space_hint(&input.text, line).unwrap_or(error.info());
            let cause = mistakes::template_hint(&input.text, line).unwrap_or(cause.into());
            anyhow!("{}:{line}: invalid YAML: {cause}", input.name)
        })?;
        builder.handle(event, span.start.line(), diagnostics)?;
    }
    Ok(builder.roots)
}

/// A sequence or mapping whose end has not been reached.
struct OpenCollection {
    into_content: fn(Rc<[Node]>) -> Content,
    anchor: usize,
    line: usize,
    children: Vec<Node>,
}

#[derive(Default)]
struct TreeBuilder {
    file: Rc<str>,
    roots: Vec<Node>,
    /// Outermost first.
    open: Vec<OpenCollection>,
    anchors: HashMap<usize, Node>,
    /// How many nodes the aliases so far stand for.
    aliased_nodes: usize,
}

impl TreeBuilder {
    fn handle(
        &mut self,
        event: Event<'_>,
        line: usize,
        diagnostics: &mut Diagnostics,
    ) -> Result<()> {
        let scalar = |text: &str, syntax| {
            Node::new(
                Content::Scalar(text.replace(AT_SIGN, "@").into(), syntax),
                line,
            )
        };
        if let Event::Scalar(text, style, _, tag) = &event
            && let Some(cause) = mistakes::why_refused(
                &text.replace(AT_SIGN, "@"),
                *style == ScalarStyle::Plain,
                tag.as_deref(),
            )
        {
            let name = self.file.clone();
            diagnostics
                .problems
                .push(Problem::new(&Origin::File { name, line }, cause));
        }
        match event {
            Event::Scalar(text, ScalarStyle::Plain, anchor, None) => {
                self.add(scalar(&text, Syntax::UnquotedYaml), anchor, line)
            }
            Event::Scalar(text, _, anchor, _) => {
                self.add(scalar(&text, Syntax::Text), anchor, line)
            }
            Event::Alias(anchor) => {
                // An alias inside its own target would expand for ever. That target is not in
                // `anchors` yet, so such an alias is read as empty.
                let target = self.anchors.get(&anchor).cloned();
                let target = target.unwrap_or_else(|| scalar("", Syntax::Text));
                self.aliased_nodes += target.size;
                self.add(
                    Node {
                        is_alias: true,
                        line,
                        ..target
                    },
                    NO_ANCHOR,
                    line,
                )
            }
            Event::SequenceStart(anchor, _) => self.start(Content::Sequence, anchor, line),
            Event::MappingStart(anchor, _) => self.start(Content::Mapping, anchor, line),
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(ended) = self.open.pop() else {
                    return Ok(());
                };
                let node = Node::new((ended.into_content)(ended.children.into()), ended.line);
                mistakes::check_keys(&node, &self.file, diagnostics);
                self.add(node, ended.anchor, line)
            }
            _ => Ok(()),
        }
    }

    fn start(
        &mut self,
        into_content: fn(Rc<[Node]>) -> Content,
        anchor: usize,
        line: usize,
    ) -> Result<()> {
        self.open.push(OpenCollection {
            into_content,
            anchor,
            line,
            children: Vec::new(),
        });
        ensure!(
            self.open.len() <= MAX_DEPTH,
            "{}:{line}: nested deeper than the limit of {MAX_DEPTH} levels",
            self.file
        );
        Ok(())
    }

    /// Gives a complete node to the innermost open collection, or makes it a root.
    fn add(&mut self, node: Node, anchor: usize, line: usize) -> Result<()> {
        let file = &self.file;
        ensure!(
            self.aliased_nodes <= MAX_ALIASED_NODES,
            "{file}:{line}: its aliases expand past the limit of {MAX_ALIASED_NODES} nodes"
        );
        ensure!(
            self.open.len() + node.height <= MAX_DEPTH,
            "{file}:{line}: aliases nest deeper than the limit of {MAX_DEPTH} levels"
        );
        if anchor != NO_ANCHOR {
            self.anchors.insert(anchor, node.clone());
        }
        match self.open.last_mut() {
            Some(parent) => parent.children.push(node),
            None => self.roots.push(node),
        }
        Ok(())
    }
}
