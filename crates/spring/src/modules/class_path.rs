//! Follows the dependencies between modules.

use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use super::{Dependency, Modules};

/// A module on a class path, at the place where it was first reached.
struct Reached<'a> {
    module: usize,
    /// The exclusions of every dependency on the way to it.
    exclusions: Rc<Vec<&'a (String, String)>>,
    children: Vec<usize>,
}

impl Modules {
    /// `module`, then the modules that it depends on directly or not, in class-path order.
    pub fn class_path(&self, module: usize) -> Vec<usize> {
        self.in_order(module, &self.resolve(module, false, |_| {}))
    }

    /// The same with the modules that it is only compiled against, whose names its code can use.
    pub fn compile_path(&self, module: usize) -> Vec<usize> {
        self.in_order(module, &self.resolve(module, true, |_| {}))
    }

    fn in_order(&self, module: usize, tree: &[Reached<'_>]) -> Vec<usize> {
        if self.all[module].is_gradle {
            return tree.iter().map(|reached| reached.module).collect();
        }
        let (mut order, mut pending) = (Vec::new(), vec![0]);
        while let Some(next) = pending.pop() {
            order.push(tree[next].module);
            pending.extend(tree[next].children.iter().rev());
        }
        order
    }

    /// The libraries of `module`, and those that the modules on its class path pass on to it.
    pub fn class_path_libraries(&self, module: usize) -> BTreeSet<&str> {
        let mut libraries = BTreeSet::new();
        self.resolve(module, false, |library| {
            libraries.insert(library);
        });
        libraries
    }

    /// Searches breadth first, because the nearest declaration of a dependency wins.
    fn resolve<'a>(
        &'a self,
        module: usize,
        is_compiling: bool,
        mut on_library: impl FnMut(&'a str),
    ) -> Vec<Reached<'a>> {
        let mut tree = vec![Reached {
            module,
            exclusions: Rc::default(),
            children: Vec::new(),
        }];
        let mut seen = HashSet::from([module]);
        let mut at = 0;
        while at < tree.len() {
            let inherited = Rc::clone(&tree[at].exclusions);
            for dependency in &self.all[tree[at].module].declared {
                let is_excluded = inherited.iter().any(|(group, artifact)| {
                    // A Gradle project's group is not known, so its name has to do.
                    let is_named = dependency.group.is_empty() && artifact != "*";
                    (group == "*" || *group == dependency.group || is_named)
                        && (artifact == "*" || *artifact == dependency.artifact)
                });
                let is_absent = dependency.is_compile_only && !is_compiling;
                if is_excluded || is_absent || (at > 0 && !dependency.is_transitive) {
                    continue;
                }
                match self.target(dependency) {
                    None => on_library(&dependency.artifact),
                    Some(module) if seen.insert(module) => {
                        let mut exclusions = Rc::clone(&inherited);
                        if !dependency.exclusions.is_empty() {
                            Rc::make_mut(&mut exclusions).extend(&dependency.exclusions);
                        }
                        let child = tree.len();
                        tree[at].children.push(child);
                        tree.push(Reached {
                            module,
                            exclusions,
                            children: Vec::new(),
                        });
                    }
                    Some(_) => {}
                }
            }
            at += 1;
        }
        tree
    }

    fn target(&self, dependency: &Dependency) -> Option<usize> {
        self.by_dir.get(dependency.dir.as_ref()?).copied()
    }

    /// Fills in what each module has from the others.
    pub(super) fn link(&mut self) {
        for index in 0..self.all.len() {
            let (mut dependencies, mut libraries) = (Vec::new(), BTreeSet::new());
            let mut seen = HashSet::from([index]);
            for dependency in &self.all[index].declared {
                match self.target(dependency) {
                    Some(target) => dependencies.extend(seen.insert(target).then_some(target)),
                    None => drop(libraries.insert(dependency.artifact.clone())),
                }
            }
            self.all[index].dependencies = dependencies;
            self.all[index].libraries = libraries;
        }
        self.build_dependencies();
        self.pass_on_boot();
    }

    /// A module that no aggregator lists can be installed separately, if a built one needs it.
    fn build_dependencies(&mut self) {
        let mut pending: Vec<_> = (0..self.all.len())
            .filter(|&index| self.all[index].is_built)
            .collect();
        while let Some(index) = pending.pop() {
            for target in self.all[index].dependencies.clone() {
                if !std::mem::replace(&mut self.all[target].is_built, true) {
                    pending.push(target);
                }
            }
        }
    }

    /// Gives a module that states no version of Boot the one that its dependencies agree on.
    fn pass_on_boot(&mut self) {
        let mut dependents = vec![Vec::new(); self.all.len()];
        for (index, module) in self
            .all
            .iter()
            .enumerate()
            .filter(|(_, module)| !module.states_boot)
        {
            for &target in &module.dependencies {
                dependents[target].push(index);
            }
        }
        // Two versions already disagree, so no more are kept, and cycles come to an end.
        let mut versions: Vec<Vec<_>> = self
            .all
            .iter()
            .map(|module| Vec::from_iter(module.states_boot.then_some(module.boot)))
            .collect();
        let mut pending: Vec<_> = (0..self.all.len())
            .filter(|&index| self.all[index].has_boot)
            .collect();
        while let Some(source) = pending.pop() {
            for &index in &dependents[source] {
                let mut has_changed = !std::mem::replace(&mut self.all[index].has_boot, true);
                for version in versions[source].clone() {
                    if versions[index].len() < 2 && !versions[index].contains(&version) {
                        versions[index].push(version);
                        has_changed = true;
                    }
                }
                pending.extend(has_changed.then_some(index));
            }
        }
        for (module, versions) in self.all.iter_mut().zip(versions) {
            module.boot = if let [only] = versions[..] {
                only
            } else {
                None
            };
            module.framework = module.framework.filter(|_| !module.has_boot);
        }
    }
}
