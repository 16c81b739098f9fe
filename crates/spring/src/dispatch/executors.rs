//! Lists the executors among the beans, and those that are no beans.

use super::{CONFIGURER, Deployed, Dispatcher, FALLBACK, Lifecycle};
use crate::bean::Maker;
use crate::config::Origin;
use crate::evaluate::{Description, Value};
use crate::executor::{Executor, Kind};
use crate::limit::Limit;
use crate::program::Type;
use crate::settled::{Settled, Sourced};
use crate::source::SourceFile;

/// How Java and Kotlin set a pool's size.
const RESIZING: [&str; 4] = [
    "setCorePoolSize",
    "setMaxPoolSize",
    "setMaximumPoolSize",
    "PoolSize =",
];

/// A bean that is an executor. It has the same position as its entry in `Dispatch::executors`.
pub struct Candidate {
    pub bean: usize,
    /// Whether a look-up of `TaskExecutor` finds it.
    pub is_task_executor: Settled<bool>,
}

impl<'a> Dispatcher<'a, '_> {
    /// Starts the components that may resize a pool which another bean makes.
    pub(super) fn start_resizers(&mut self) {
        let context = self.context;
        let resizes = |file: &SourceFile| {
            context.contains(file) && RESIZING.iter().any(|text| file.text.contains(text))
        };
        for class in context
            .program
            .classes_mentioning(["ThreadPoolTaskExecutor", "ThreadPoolExecutor"], resizes)
        {
            if context.program.on_class(class, "Component").is_some()
                && context.is_bean(class)
                && context.doubts_about(class).is_empty()
            {
                self.evaluator.start_component(class);
            }
        }
    }

    pub(super) fn describe_executor_beans(&mut self) {
        let program = self.context.program;
        for (index, bean) in self.context.beans.iter().enumerate() {
            let is_declared = |name| program.extends(&bean.declared, name);
            if !is_declared("Executor") && !is_declared("TaskScheduler") {
                continue;
            }
            let value = self.evaluator.bean(index);
            let mut is = |name| match bean.maker {
                _ if is_declared(name) => Ok(true),
                // Spring knows a bean's real class only once it has made the bean.
                _ if bean.is_lazy => Ok(false),
                Maker::Library(_) => Ok(true),
                // Nothing is both.
                _ if is_declared("ExecutorService") => Ok(false),
                _ => self.evaluator.is_instance(&value, &Type::library(name)),
            };
            let is_task_executor = is("TaskExecutor");
            if is("Executor") == Ok(false) || matches!(value, Value::Null) {
                continue;
            }
            let description = self.evaluator.describe(value);
            let class = bean.class().map(|class| class.shown_name().to_owned());
            self.candidates.push(Candidate {
                bean: index,
                is_task_executor,
            });
            self.deploy(bean.name(), bean.origin.clone(), class, description);
        }
    }

    /// The position of the executor that an `AsyncConfigurer` returns, unless it returns null.
    pub(super) fn executor_of_configurer(&mut self, configurer: usize) -> Option<usize> {
        let value = self.evaluator.call_on_bean(configurer, "getAsyncExecutor");
        if matches!(value, Value::Null) {
            return None;
        }
        let bean = &self.context.beans[configurer];
        let method = bean.declared.class().and_then(|class| {
            self.context
                .program
                .methods_named(class, "getAsyncExecutor")
                .pop()
        });
        let as_bean = self.candidates.iter().position(|candidate| {
            let is_same_method = matches!(self.context.beans[candidate.bean].maker, Maker::Method { method: own, .. } if Some(own) == method);
            let same = self.evaluator.bean(candidate.bean).equals(&value);
            same == Some(true) || same.is_none() && is_same_method
        });
        as_bean.or_else(|| {
            let description = self.evaluator.describe(value);
            let class = method.map(|method| method.class).or(bean.class());
            let origin = method.map_or(bean.origin.clone(), |method| method.origin());
            Some(self.deploy(
                CONFIGURER,
                origin,
                class.map(|class| class.shown_name().to_owned()),
                description,
            ))
        })
    }

    pub(super) fn fallback(&mut self) -> usize {
        self.dispatch.executors.push(Deployed::managed(Executor {
            name: FALLBACK.into(),
            kind: Kind::ThreadPerTask(Sourced::by_default(Limit::Unbounded)),
            origin: Origin::Default,
        }));
        self.dispatch.executors.len() - 1
    }

    fn deploy(
        &mut self,
        name: &str,
        origin: Origin,
        class: Option<String>,
        description: Description,
    ) -> usize {
        let lifecycle = match description {
            Description {
                is_uninitialized: true,
                ..
            } => Lifecycle::Uninitialized,
            Description {
                is_never_shut_down: true,
                ..
            } => Lifecycle::NeverShutDown,
            _ => Lifecycle::Managed,
        };
        self.dispatch.executors.push(Deployed {
            executor: Executor {
                name: name.into(),
                kind: description.kind,
                origin,
            },
            is_bean: self.dispatch.executors.len() < self.candidates.len(),
            threads: description.identity,
            may_carry_context: description.may_change_tasks,
            lifecycle,
            class,
        });
        self.dispatch.executors.len() - 1
    }
}
