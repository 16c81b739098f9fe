//! From a YAML tree to flat keys, such as `a.b[0].c`.

use std::collections::HashSet;
use std::rc::Rc;

use anyhow::{Result, ensure};

use super::node::{Content, Node};
use super::{MAX_BYTES, NODE_BYTES, mistakes};
use crate::config::diagnostics::{Diagnostics, Problem};
use crate::config::document::Document;
use crate::config::property::{Origin, Property, Syntax, relaxed_name};

/// The keys under these set the executor, or choose the files that do.
const OUR_PREFIXES: [&str; 4] = [
    "spring.task",
    "spring.threads",
    "spring.profiles",
    "spring.config",
];

/// One document for each root.
pub fn documents(
    file: &str,
    roots: &[Node],
    diagnostics: &mut Diagnostics,
) -> Result<Vec<Document>> {
    let mut flattener = Flattener {
        name: file.into(),
        document: Document::default(),
        bytes: 0,
        templates: Vec::new(),
    };
    let documents = roots.iter().map(|root| {
        if let Some(cause) = mistakes::why_not_settings(root) {
            let problem = Problem::new(&flattener.origin(root.line), cause);
            diagnostics.not_settings.push(problem);
            return Ok(Document::default());
        }
        flattener.add("", root, root.line, false)?;
        Ok(std::mem::take(&mut flattener.document))
    });
    let documents = documents.collect();
    for (is_ours, origin) in flattener.templates {
        if is_ours {
            let message = format!("{}, and Boot takes no value from it", mistakes::TEMPLATE);
            diagnostics
                .not_settings
                .push(Problem::new(&origin, message + mistakes::RENDER));
        }
        diagnostics.templates.push(origin);
    }
    documents
}

struct Flattener {
    name: Rc<str>,
    document: Document,
    /// The size of all the documents so far.
    bytes: usize,
    /// Each `{{ value }}`, and whether its key can bear on the executor.
    templates: Vec<(bool, Origin)>,
}

impl Flattener {
    fn origin(&self, line: usize) -> Origin {
        Origin::File {
            name: self.name.clone(),
            line,
        }
    }

    fn insert(&mut self, key: &str, value: Rc<str>, syntax: Syntax, line: usize, via_alias: bool) {
        self.document.insert(Property {
            key: key.into(),
            value,
            syntax,
            may_hold_another_value: via_alias,
            origin: self.origin(line),
        });
    }

    fn add(&mut self, key: &str, node: &Node, line: usize, via_alias: bool) -> Result<()> {
        self.bytes += key.len() + NODE_BYTES;
        ensure!(
            self.bytes <= MAX_BYTES,
            "{}:{line}: its keys expand past the limit of {} MiB",
            self.name,
            MAX_BYTES >> 20
        );
        let via_alias = via_alias || node.is_alias;
        match &node.content {
            Content::Scalar(value, syntax) => {
                self.insert(key, value.clone(), *syntax, line, via_alias);
                Ok(())
            }
            Content::Sequence(items) if items.is_empty() => {
                self.insert(key, "".into(), Syntax::Text, line, via_alias);
                Ok(())
            }
            Content::Mapping(_) if mistakes::is_template(node) => {
                let name = relaxed_name(key);
                let is_ours = OUR_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
                self.templates.push((is_ours, self.origin(line)));
                Ok(())
            }
            Content::Sequence(items) => (0..).zip(items.iter()).try_for_each(|(index, item)| {
                self.add(&format!("{key}[{index}]"), item, item.line, via_alias)
            }),
            Content::Mapping(_) => self.add_entries(key, node, via_alias, &mut HashSet::new()),
        }
    }

    /// Adds a mapping's entries, then those that `<<` merges into it. The first to set a key wins,
    /// so `hidden` collects the keys that later merges must skip.
    fn add_entries<'a>(
        &mut self,
        key: &str,
        node: &'a Node,
        via_alias: bool,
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
                via_alias,
            )?;
        }
        hidden.extend(own.iter().map(|(name, ..)| *name));
        merges
            .into_iter()
            .try_for_each(|(_, _, merged)| self.add_entries(key, merged, true, hidden))
    }
}
