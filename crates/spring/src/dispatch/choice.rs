//! Spring's choice of an executor, with a qualifier and without.
//!
//! Some beans exist only under conditions that the source does not settle. The choice is then made
//! for every combination of those, and counts only if it is always the same.

use std::collections::{BTreeSet, HashSet};

use super::executors::Candidate;
use super::{Dispatcher, Route};
use crate::bean::{Bean, Maker};
use crate::settled::{Settled, Unknown};

/// With more unsettled conditions than this, the answer is not looked for.
const MAX_DOUBTS: usize = 10;

#[derive(Clone, Copy, PartialEq)]
enum Choice {
    /// A position among the candidates.
    Executor(usize),
    /// A position among the beans.
    Configurer(usize),
    Several,
    Nothing,
}

/// One combination: the doubts that turn out true, and the beans that then exist.
struct Case<'c> {
    holds: Vec<&'c Unknown>,
    /// Only those that the choice depends on are listed.
    exists: HashSet<usize>,
}

impl<'a> Dispatcher<'a, '_> {
    /// The route for a qualifier, which is empty for the default executor.
    pub(super) fn route_for(&mut self, qualifier: &str) -> Route {
        if let Some(known) = self.routes.get(qualifier) {
            return known.clone();
        }
        let route = if qualifier.is_empty() {
            self.default_route()
        } else {
            self.qualified_route(qualifier)
        };
        let route = route.unwrap_or_else(Route::Unknown);
        self.routes.insert(qualifier.into(), route.clone());
        route
    }

    fn qualified_route(&self, qualifier: &str) -> Settled<Route> {
        let beans = self.evaluator.beans_matching(qualifier);
        // The candidates are in the order of their beans.
        let position = |bean: &usize| {
            self.candidates
                .binary_search_by_key(bean, |candidate| candidate.bean)
                .ok()
        };
        let matching = Vec::from_iter(beans.iter().filter_map(position));
        let involved = matching.iter().map(|at| self.candidates[*at].bean);
        let choice = self.in_every_case(involved, Vec::new(), |case| {
            only(
                matching
                    .iter()
                    .copied()
                    .filter(|at| case.exists.contains(&self.candidates[*at].bean)),
            )
        })?;
        Ok(match choice {
            Choice::Executor(executor) => Route::Executor(executor),
            Choice::Several => {
                let mut names = HashSet::new();
                let several = "several beans have that name or qualifier";
                // Of two beans with one name, one may replace the other.
                if !matching
                    .iter()
                    .all(|at| names.insert(self.context.beans[self.candidates[*at].bean].name()))
                {
                    return Err(Unknown::because(several));
                }
                Route::NoSuchExecutor(several.into())
            }
            _ => {
                self.require_all_visible()?;
                let named = beans
                    .iter()
                    .map(|bean| &self.context.beans[*bean])
                    .find(|bean| bean.is_named(qualifier));
                if named.is_some_and(|bean| {
                    bean.declared
                        .known_name()
                        .is_none_or(|name| name == "Object")
                        && bean.declared.class().is_none()
                }) {
                    return Err(Unknown::because(
                        "the type of the bean of that name is not known here",
                    ));
                }
                Route::NoSuchExecutor(
                    if named.is_some() {
                        "the bean of that name is no executor"
                    } else {
                        "no bean has that name or qualifier"
                    }
                    .into(),
                )
            }
        })
    }

    fn default_route(&mut self) -> Settled<Route> {
        let context = self.context;
        let is_xml = context.enablers.iter().all(|enabler| enabler.is_xml);
        if let Some(name) = context
            .enablers
            .iter()
            .find_map(|enabler| enabler.executor.as_ref())
        {
            return self.qualified_route(name);
        }
        let configurers = Vec::from_iter(
            (0..context.beans.len())
                .filter(|index| !is_xml && self.context.is_configurer(&context.beans[*index])),
        );
        let configurer = self.in_every_case(configurers.iter().copied(), Vec::new(), |case| {
            match only(
                configurers
                    .iter()
                    .copied()
                    .filter(|index| case.exists.contains(index)),
            ) {
                Choice::Executor(bean) => Choice::Configurer(bean),
                other => other,
            }
        })?;
        let prefers_boot = match configurer {
            Choice::Several => return Ok(Route::MultipleConfigurers),
            Choice::Configurer(bean) => match self.executor_of_configurer(bean) {
                Some(executor) => return Ok(Route::Executor(executor)),
                None => context.versions.wraps_configurer(),
            },
            _ => !is_xml && context.versions.prefers_boot_executor(),
        };
        self.require_all_visible()?;
        let involved = self.candidates.iter().map(|candidate| candidate.bean);
        let doubts = self
            .candidates
            .iter()
            .filter_map(|candidate| candidate.is_task_executor.as_ref().err());
        match self.in_every_case(involved, doubts.collect(), |case| {
            self.default_bean(case, prefers_boot)
        })? {
            Choice::Executor(executor) => Ok(Route::Executor(executor)),
            Choice::Several => Err(Unknown::because("several beans are named taskExecutor")),
            // Only the proxy has the fallback.
            _ if self.dispatch.is_woven => Err(Unknown::because(
                "no executor qualifies as the default, and AspectJ then runs it on its caller",
            )),
            _ => Ok(Route::Executor(self.fallback())),
        }
    }

    fn default_bean(&self, case: &Case<'_>, prefers_boot: bool) -> Choice {
        let is_task_executor = |candidate: &Candidate| match &candidate.is_task_executor {
            Ok(is) => *is,
            Err(doubt) => case.holds.contains(&doubt),
        };
        let task_executor = |test: &dyn Fn(&Bean<'a>) -> bool| {
            only(
                self.existing(case)
                    .filter(|(_, candidate, bean)| is_task_executor(candidate) && test(bean))
                    .map(|(at, ..)| at),
            )
        };
        let has_primary = task_executor(&|bean| bean.is_primary) != Choice::Nothing;
        let preferences: [&dyn Fn(&Bean<'a>) -> bool; 5] = [
            &|bean| prefers_boot && matches!(bean.maker, Maker::BootExecutor),
            &|_| true,
            &|bean| bean.is_primary,
            &|bean| !has_primary && !bean.is_fallback,
            &|bean| {
                !has_primary
                    && bean.is_default_candidate
                    && self.context.versions.prefers_default_candidate()
            },
        ];
        let by_type = preferences
            .into_iter()
            .map(task_executor)
            .find(|choice| matches!(choice, Choice::Executor(_)));
        by_type.unwrap_or_else(|| {
            only(
                self.existing(case)
                    .filter(|(.., bean)| bean.is_named("taskExecutor"))
                    .map(|(at, ..)| at),
            )
        })
    }

    fn require_all_visible(&self) -> Settled<()> {
        let why = self
            .context
            .blind_spot
            .as_ref()
            .or(self.context.hidden_executors.as_ref());
        why.cloned().map_or(Ok(()), Err)
    }

    fn existing(&self, case: &Case<'_>) -> impl Iterator<Item = (usize, &Candidate, &Bean<'a>)> {
        let candidates = self.candidates.iter().enumerate();
        candidates
            .filter(|(_, candidate)| case.exists.contains(&candidate.bean))
            .map(|(at, candidate)| (at, candidate, &self.context.beans[candidate.bean]))
    }

    /// What `choose` gives however `doubts`, and those about the beans that it looks at, turn out.
    fn in_every_case<'s>(
        &'s self,
        looked_at: impl Iterator<Item = usize>,
        mut doubts: Vec<&'s Unknown>,
        choose: impl Fn(&Case<'_>) -> Choice,
    ) -> Settled<Choice> {
        let beans = &self.context.beans;
        let (mut involved, mut pending) = (BTreeSet::new(), Vec::from_iter(looked_at));
        while let Some(index) = pending.pop() {
            if involved.insert(index) {
                doubts.extend(&beans[index].presence.doubts);
                pending.extend(&beans[index].presence.unless);
            }
        }
        doubts.sort_by_key(|doubt| &doubt.reason);
        doubts.dedup();
        if doubts.len() > MAX_DOUBTS {
            return Err(doubts[0].clone());
        }
        let choices = Vec::from_iter((0..1usize << doubts.len()).map(|bits| {
            let holds = Vec::from_iter(
                doubts
                    .iter()
                    .enumerate()
                    .filter(|(at, _)| bits >> at & 1 == 1)
                    .map(|(_, doubt)| *doubt),
            );
            // A bean gives way only to earlier ones, so one pass settles them all.
            let mut exists = HashSet::new();
            for &index in &involved {
                let presence = &beans[index].presence;
                if presence.doubts.iter().all(|doubt| holds.contains(&doubt))
                    && !presence
                        .unless
                        .iter()
                        .any(|earlier| exists.contains(earlier))
                {
                    exists.insert(index);
                }
            }
            choose(&Case { holds, exists })
        }));
        let decides =
            |at: &usize| (0..choices.len()).any(|bits| choices[bits] != choices[bits ^ 1 << at]);
        (0..doubts.len())
            .find(decides)
            .map_or(Ok(choices[0]), |at| {
                Err(Unknown::because(&doubts[at].reason))
            })
    }
}

fn only(mut positions: impl Iterator<Item = usize>) -> Choice {
    match (positions.next(), positions.next()) {
        (None, _) => Choice::Nothing,
        (Some(only), None) => Choice::Executor(only),
        _ => Choice::Several,
    }
}
