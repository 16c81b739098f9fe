//! What the checks look at.

use super::{Finding, Rule};
use crate::calls::{AsyncCall, Calls};
use crate::config::{Diagnostics, Environment, Origin};
use crate::connections::Connections;
use crate::context::Context;
use crate::dispatch::{Deployed, Dispatch};
use crate::executor::{Binding, Kind, Pool, Settings};
use crate::limit::Limit;
use crate::program::Method;

/// For the checks of configuration and of pools.
pub struct Facts<'a> {
    pub environment: &'a Environment,
    pub diagnostics: &'a Diagnostics,
    pub binding: &'a Binding,
    /// The executors that get made, each with whether a method runs on it.
    pub executors: Vec<(&'a Deployed, bool)>,
}

/// For the checks of one application's code.
pub struct CodeFacts<'a, 'c> {
    pub context: &'c Context<'a>,
    pub dispatch: &'c Dispatch<'a>,
    pub calls: &'c Calls<'c, 'a>,
    pub connections: &'c Connections,
    pub settings: &'c Settings,
}

/// A pool, whether Boot makes it from keys or the project makes it in code.
pub struct PoolFacts<'a> {
    deployed: &'a Deployed,
    pub pool: &'a Pool,
    is_used: bool,
}

impl<'a> Facts<'a> {
    pub fn settings(&self) -> &Settings {
        &self.binding.settings
    }

    pub fn pools(&self) -> impl Iterator<Item = PoolFacts<'a>> {
        self.executors
            .iter()
            .filter_map(|&(deployed, is_used)| match &deployed.executor.kind {
                Kind::Pool(pool) => Some(PoolFacts {
                    deployed,
                    pool,
                    is_used,
                }),
                _ => None,
            })
    }

    pub fn used_pools(&self) -> impl Iterator<Item = PoolFacts<'a>> {
        self.pools().filter(|pool| pool.is_used)
    }
}

impl CodeFacts<'_, '_> {
    /// The first few, for a message.
    pub fn executor_bean_names(&self) -> Vec<&str> {
        let beans = self
            .dispatch
            .executors
            .iter()
            .filter(|deployed| deployed.is_bean);
        beans
            .map(|deployed| deployed.executor.name.as_str())
            .take(12)
            .collect()
    }
}

impl PoolFacts<'_> {
    pub fn is_boots(&self) -> bool {
        self.deployed.executor.origin == Origin::Default
    }

    /// Core, max and queue, if all are known.
    pub fn sizes(&self) -> Option<(Limit<i32>, Limit<i32>, Limit<i32>)> {
        Some((
            self.pool.core.known()?,
            self.pool.max.known()?,
            self.pool.queue.known()?,
        ))
    }

    /// What a message calls core, max and queue.
    pub fn setting_names(&self) -> [&'static str; 3] {
        match self.is_boots() {
            true => ["pool.core-size", "pool.max-size", "pool.queue-capacity"],
            false => ["corePoolSize", "maxPoolSize", "queueCapacity"],
        }
    }

    /// Boot's pool is fixed through its keys, which the message names, so it gets no Java.
    pub fn finding(
        &self,
        rule: &'static Rule,
        origin: &Origin,
        message: String,
        java: &str,
    ) -> Finding {
        if self.is_boots() {
            return rule.at(origin, message);
        }
        let message = format!("in {}, {message}", self.deployed.executor.name);
        rule.at_executor(self.deployed, origin, message)
            .with_fix(java)
    }
}

impl Rule {
    pub(super) fn at_call(&'static self, call: &AsyncCall<'_>, message: String) -> Finding {
        self.at(&call.class.origin(call.line), message)
            .in_class(call.class.shown_name())
    }

    /// A finding whose message is the method's name and then `predicate`.
    pub(super) fn at_method(&'static self, method: Method<'_>, predicate: &str) -> Finding {
        let class = method.class.shown_name();
        self.at(
            &method.origin(),
            format!("{class}.{} {predicate}", method.name),
        )
        .in_class(class)
    }

    /// A finding at one of an executor's settings or, where that is a default, at its definition.
    pub(super) fn at_executor(
        &'static self,
        deployed: &Deployed,
        setting: &Origin,
        message: String,
    ) -> Finding {
        let origin = if *setting == Origin::Default {
            &deployed.executor.origin
        } else {
            setting
        };
        Finding {
            class: deployed.class.clone(),
            ..self.at(origin, message)
        }
    }
}
