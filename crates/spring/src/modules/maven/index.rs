//! Finds a repository's POMs by directory and by coordinates.

use std::collections::{HashMap, HashSet};

use super::effective::Effective;
use super::pom::{Artifact, Pom};
use crate::modules::{MAX_NESTING, paths};

pub struct Index<'a> {
    pub poms: &'a [Pom],
    by_dir: HashMap<&'a str, usize>,
    by_coordinates: HashMap<(&'a str, &'a str), Vec<usize>>,
}

impl<'a> Index<'a> {
    pub fn new(poms: &'a [Pom]) -> Self {
        let mut by_coordinates = HashMap::<_, Vec<_>>::new();
        for (at, pom) in poms.iter().enumerate() {
            by_coordinates
                .entry((pom.group.as_str(), pom.artifact.as_str()))
                .or_default()
                .push(at);
        }
        let by_dir = poms.iter().map(|pom| pom.dir.as_str()).zip(0..).collect();
        Self {
            poms,
            by_dir,
            by_coordinates,
        }
    }

    /// The POM that a `<module>` or a `<relativePath>` of `from` names.
    fn at_path(&self, from: usize, relative: &str) -> Option<usize> {
        let dir = paths::join(&self.poms[from].dir, relative.trim_end_matches("pom.xml"))?;
        self.by_dir.get(dir.as_str()).copied()
    }

    /// The POM of `artifact`. Collections of examples reuse coordinates, so the nearest is taken.
    pub fn find(&self, from: usize, artifact: &Artifact) -> Option<usize> {
        let candidates = self
            .by_coordinates
            .get(&(artifact.group.as_str(), artifact.name.as_str()))?;
        let shared = |at: &usize| {
            let parts = self.poms[from]
                .dir
                .split('/')
                .zip(self.poms[*at].dir.split('/'));
            parts.take_while(|(ours, theirs)| ours == theirs).count()
        };
        // They are sorted by directory, so the nearest is a neighbour.
        let (before, after) = candidates.split_at(candidates.partition_point(|&at| at < from));
        after
            .first()
            .into_iter()
            .chain(before.last())
            .copied()
            .max_by_key(shared)
    }

    /// The POM, then its parents.
    pub fn chain(&self, start: usize) -> Vec<&'a Pom> {
        let parent = |&at: &usize| {
            let parent = self.poms[at].parent.as_ref()?;
            let by_path = self.at_path(at, &self.poms[at].parent_path);
            let by_path =
                by_path.filter(|&found| found != at && self.poms[found].artifact == parent.name);
            by_path.or_else(|| self.find(at, parent))
        };
        let mut seen = HashSet::new();
        let chain = std::iter::successors(Some(start), parent).take_while(|&at| seen.insert(at));
        chain.take(MAX_NESTING).map(|at| &self.poms[at]).collect()
    }

    /// The POMs with no aggregator above them, and all that those list.
    pub fn built(&self, effective: &[Effective]) -> HashSet<usize> {
        let is_aggregator = |dir| {
            self.by_dir
                .get(dir)
                .is_some_and(|&at| self.poms[at].is_aggregator)
        };
        let is_top = |&at: &usize| {
            !paths::ancestors(&self.poms[at].dir)
                .skip(1)
                .any(is_aggregator)
        };
        let mut pending: Vec<_> = (0..self.poms.len()).filter(is_top).collect();
        let mut built = HashSet::new();
        while let Some(at) = pending.pop() {
            if built.insert(at) {
                let listed = self.poms[at].modules.iter();
                pending.extend(
                    listed.filter_map(|path| self.at_path(at, &effective[at].expand(path))),
                );
            }
        }
        built
    }
}
