//! The tree of documents that import one another, which gives them their precedence.
//!
//! Boot goes through it three times: with nothing known, with the cloud platform known, and with
//! the profiles known too. Each time, the documents that now apply read what they import. What a
//! document imports overrides it, and what it imports for a profile overrides the rest.

use std::collections::HashSet;
use std::rc::Rc;

use anyhow::{Result, ensure};

use super::activation::{self, Condition};
use super::class_path::ClassPath;
use super::diagnostics::Diagnostics;
use super::document::Document;
use super::environment::Environment;
use super::finder::Finder;
use super::location::{Folder, Resource, Source};
use super::profiles;
use super::property::Property;
use super::reader::Reader;

const MAX_DEPTH: usize = 32;
pub const IMPORT: &str = "spring.config.import";

/// A document, or a starting location, which has an empty one.
struct Node {
    document: Rc<Document>,
    folder: Folder,
    condition: Condition,
    applies: bool,
    is_in_profile_file: bool,
    /// See [`ImportTree::lift_profile_files`].
    was_lifted: bool,
    /// What each of its locations names, once they have been searched. A later one wins.
    imports: Option<Vec<Vec<Resource>>>,
    /// The nodes that it imported before the profiles were known, and after. The first one wins.
    children: [Option<Vec<usize>>; 2],
}

const BEFORE_PROFILES: usize = 0;
const AFTER_PROFILES: usize = 1;

impl Node {
    fn new(document: Document, folder: Folder) -> Self {
        Self {
            document: Rc::new(document),
            folder,
            condition: Condition::default(),
            applies: true,
            is_in_profile_file: false,
            was_lifted: false,
            imports: None,
            children: [None, None],
        }
    }

    /// From the one that wins.
    fn children(&self) -> Vec<usize> {
        self.children
            .iter()
            .rev()
            .flatten()
            .flatten()
            .copied()
            .collect()
    }
}

pub struct ImportTree<'a> {
    finder: Finder<'a>,
    reader: Reader<'a>,
    diagnostics: &'a mut Diagnostics,
    nodes: Vec<Node>,
    /// The starting locations. A later one wins.
    roots: Vec<usize>,
    /// Its files are brought up to date only when a placeholder needs them.
    environment: Environment,
    is_stale: bool,
    /// Spring Cloud's bootstrap documents. They lose to all others, except in choosing profiles.
    inherited: Vec<Rc<Document>>,
    platform: Option<String>,
    phase: usize,
    /// Whether to leave a note for each file that is read from disk.
    pub notes_each_file: bool,
}

impl<'a> ImportTree<'a> {
    /// In a folder, it reads the files with one of `names`.
    pub fn new(
        class_path: &'a ClassPath<'a>,
        names: Vec<String>,
        environment: Environment,
        diagnostics: &'a mut Diagnostics,
    ) -> Self {
        Self {
            finder: Finder::new(class_path, names),
            reader: Reader::new(class_path),
            diagnostics,
            nodes: Vec::new(),
            roots: Vec::new(),
            inherited: environment.files.documents().to_vec(),
            environment,
            is_stale: false,
            platform: None,
            phase: BEFORE_PROFILES,
            notes_each_file: false,
        }
    }

    /// Adds a starting point that overrides those before it.
    pub fn start_from(&mut self, resources: Vec<Resource>) {
        self.roots.push(self.nodes.len());
        self.nodes.push(Node {
            imports: Some(vec![resources]),
            ..Node::new(Document::default(), Folder::WORKING_DIR)
        });
    }

    /// Adds a starting point for each location in `list`.
    pub fn start_from_locations(&mut self, list: &[Property]) -> Result<()> {
        for resources in self.search(list, &Folder::WORKING_DIR)? {
            self.start_from(resources);
        }
        Ok(())
    }

    /// Whether the starting points name any file, for any profile.
    pub fn has_files(&self) -> bool {
        let mut imports = self.nodes.iter().flat_map(|node| &node.imports).flatten();
        imports.any(|resources| !resources.is_empty())
    }

    pub fn load(mut self, chosen_profiles: &[String]) -> Result<Environment> {
        self.import_all()?;
        self.refresh();
        self.platform = Some(activation::platform(&self.environment));
        self.import_all()?;

        self.refresh();
        let mut documents = Vec::new();
        let mut conditional = HashSet::new();
        for id in self.in_order() {
            documents.push(self.nodes[id].document.clone());
            conditional.extend((!self.nodes[id].applies).then_some(id));
        }
        documents.extend_from_slice(&self.inherited);
        profiles::activate(
            chosen_profiles,
            &documents,
            &mut self.environment,
            self.diagnostics,
        );
        self.phase = AFTER_PROFILES;
        self.import_all()?;

        self.refresh();
        for id in self.in_order() {
            let node = &self.nodes[id];
            if node.is_in_profile_file || conditional.contains(&id) {
                profiles::check_placement(
                    &node.document,
                    node.is_in_profile_file,
                    &mut self.environment,
                    self.diagnostics,
                );
            }
            if !node.applies {
                self.diagnostics
                    .inactive_documents
                    .extend(node.condition.why_left_out());
            }
            let mentioned = &mut self.environment.mentioned_profiles;
            mentioned.extend(node.condition.profile_names());
            let resources = node.imports.iter().flatten().flatten();
            mentioned.extend(resources.filter_map(|resource| resource.profile.clone()));
        }
        self.finder.find_services(&mut self.environment);
        Ok(self.environment)
    }

    /// All nodes. A later one wins.
    fn in_order(&self) -> Vec<usize> {
        let (mut order, mut pending) = (Vec::new(), self.roots.clone());
        pending.reverse();
        while let Some(id) = pending.pop() {
            order.push(id);
            pending.extend(self.nodes[id].children());
        }
        order
    }

    fn refresh(&mut self) {
        if std::mem::take(&mut self.is_stale) {
            let nodes = self.in_order().into_iter().map(|id| &self.nodes[id]);
            let own = nodes.filter(|node| node.applies).map(|node| &node.document);
            self.environment.files = self.inherited.iter().chain(own).cloned().collect();
        }
    }

    fn refresh_for(&mut self, properties: &[Property]) {
        if properties.iter().any(|found| found.value.contains("${")) {
            self.refresh();
        }
    }

    fn import_all(&mut self) -> Result<()> {
        self.apply_conditions(0);
        let mut roots = self.roots.clone().into_iter().rev();
        roots.try_for_each(|root| self.import_below(root, 0))
    }

    /// Decides which of the nodes from `first` on apply, by what is known now.
    fn apply_conditions(&mut self, first: usize) {
        let profiles = (self.phase == AFTER_PROFILES).then_some(&self.environment.profiles);
        for node in &mut self.nodes[first..] {
            let applies = node.condition.holds(self.platform.as_deref(), profiles);
            self.is_stale |= applies != node.applies;
            node.applies = applies;
        }
    }

    /// Goes from the node that wins to the one that loses, so that a file that is imported twice
    /// takes the higher of its two places.
    fn import_below(&mut self, id: usize, depth: usize) -> Result<()> {
        for child in self.nodes[id].children() {
            self.import_below(child, depth + 1)?;
        }
        let node = &self.nodes[id];
        if !node.applies || node.children[self.phase].is_some() {
            return Ok(());
        }
        if node.imports.is_none() {
            let (list, folder) = (node.document.list(IMPORT), node.folder.clone());
            if let Some(Property { origin, .. }) = list.first() {
                ensure!(
                    depth <= MAX_DEPTH,
                    "{origin}: imports nest deeper than the limit of {MAX_DEPTH} files"
                );
            }
            self.nodes[id].imports = Some(self.search(&list, &folder)?);
        }

        let first = self.nodes.len();
        for resource in self.due_imports(id).iter().rev() {
            self.read(resource)?;
        }
        let new = first..self.nodes.len();
        let mut children = self.lift_profile_files(id);
        children.extend(new.clone());
        self.nodes[id].children[self.phase] = Some(children);
        self.is_stale |= !new.is_empty();
        for child in new.clone() {
            let document = self.nodes[child].document.clone();
            self.refresh_for(&Vec::from_iter(activation::written_conditions(&document)));
            self.nodes[child].condition =
                Condition::of(&document, &self.environment, self.diagnostics);
        }
        self.apply_conditions(first);
        new.into_iter()
            .try_for_each(|child| self.import_below(child, depth + 1))
    }

    fn search(&mut self, list: &[Property], folder: &Folder) -> Result<Vec<Vec<Resource>>> {
        self.refresh_for(list);
        (self.finder).search(list, folder, &mut self.environment, self.diagnostics)
    }

    /// What a node imports in this phase. A later one wins.
    fn due_imports(&self, id: usize) -> Vec<Resource> {
        let rank = |resource: &Resource| match &resource.profile {
            None => Some(0),
            Some(_) if self.phase == BEFORE_PROFILES => None,
            Some(name) => Some(1 + self.environment.profiles.position(name)?),
        };
        let mut due = Vec::new();
        for resources in self.nodes[id].imports.iter().flatten() {
            let first = due.len();
            due.extend(
                resources
                    .iter()
                    .filter(|found| rank(found).is_some())
                    .cloned(),
            );
            due[first..].sort_by_key(rank);
        }
        due
    }

    /// Adds a node for each document, from the one that wins.
    fn read(&mut self, resource: &Resource) -> Result<()> {
        let Some(documents) = self.reader.read(&resource.source, self.diagnostics)? else {
            return Ok(());
        };
        if self.notes_each_file
            && let Source::File(path, _) | Source::ConfigTree(path) = &resource.source
        {
            let reason = match resource.profile {
                Some(_) => "for its profile",
                None => "which is imported",
            };
            let note = format!("also read {}, {reason}", path.display());
            self.diagnostics.notes.push(note);
        }
        for document in documents
            .into_iter()
            .rev()
            .filter(|found| !found.is_empty())
        {
            let applies = activation::written_conditions(&document).next().is_none();
            self.nodes.push(Node {
                applies,
                is_in_profile_file: resource.profile.is_some(),
                ..Node::new(document, resource.folder.clone())
            });
        }
        Ok(())
    }

    /// Takes the profile files that a node's children have imported. Boot moves them up one level,
    /// so that they override all of those children, and the node's own profile files too.
    fn lift_profile_files(&mut self, id: usize) -> Vec<usize> {
        let mut lifted = Vec::new();
        for child in self.nodes[id].children() {
            let below = self.nodes[child].children[AFTER_PROFILES].take();
            let Some(below) = below else { continue };
            let (rising, staying): (Vec<_>, _) = below
                .into_iter()
                .partition(|id| self.nodes[*id].is_in_profile_file && !self.nodes[*id].was_lifted);
            self.nodes[child].children[AFTER_PROFILES] = Some(staying);
            lifted.extend(rising);
        }
        for id in &lifted {
            self.nodes[*id].was_lifted = true;
        }
        self.is_stale |= !lifted.is_empty();
        lifted
    }
}
