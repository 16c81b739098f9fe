//! From a value to the executor that it is, through any wrappers.

use super::calls::Invocation;
use super::library::{self, DELEGATE, RUNNING};
use super::{Evaluator, Value};
use crate::config::Origin;
use crate::executor::{Kind, Policy, Pool};
use crate::limit::Limit;
use crate::program::Class;
use crate::settled::{Settled, Sourced, Unknown};
use crate::source::Expr;

/// Real executors have two or three.
const MAX_WRAPPERS: usize = 16;
/// Overriding one of these changes what a pool's sizes mean.
const POOL_INTERNALS: [&str; 4] = [
    "createQueue",
    "initializeExecutor",
    "createExecutor",
    "offer",
];

pub struct Description {
    pub kind: Kind,
    /// Where the innermost executor is made.
    pub origin: Origin,
    /// It is the same for a wrapper and for what it wraps.
    pub identity: Option<usize>,
    /// It has a task decorator, a subclass or a wrapper that can change each task.
    pub may_change_tasks: bool,
    pub is_uninitialized: bool,
    pub is_never_shut_down: bool,
}

impl<'a> Evaluator<'a, '_> {
    pub fn describe(&mut self, value: Value<'a>) -> Description {
        let mut description = Description {
            kind: Kind::Unknown(Unknown::because("it has too many wrappers")),
            origin: Origin::Default,
            identity: None,
            may_change_tasks: false,
            is_uninitialized: false,
            is_never_shut_down: false,
        };
        let (mut value, mut is_shut_down) = (value, false);
        for _ in 0..MAX_WRAPPERS {
            value = self.force(value);
            let class = self
                .object(&value)
                .map_or(String::new(), |object| object.library.clone());
            is_shut_down |= self.is_shut_down(&value);
            description.may_change_tasks |= self.may_change_tasks(&value);
            value = match value {
                Value::Object(id) if library::is_wrapper(&class) => self.property(id, DELEGATE),
                Value::Object(id) if !class.is_empty() => {
                    description.kind = self
                        .kind(id, &mut description.is_uninitialized)
                        .unwrap_or_else(Kind::Unknown);
                    description.origin = self.objects[id].origin.clone();
                    description.identity = Some(id);
                    description.is_never_shut_down = description.kind.pool().is_some()
                        && !is_shut_down
                        && !description.is_uninitialized;
                    break;
                }
                Value::Object(_) | Value::Closure(_) => self.destination_of_tasks(value),
                other => {
                    description.kind = Kind::Unknown(other.into_unknown());
                    break;
                }
            };
        }
        description
    }

    /// Gives a task to an executor of the project's own, and sees where it goes.
    fn destination_of_tasks(&mut self, executor: Value<'a>) -> Value<'a> {
        self.afresh(|this| {
            this.submissions.clear();
            let task = this.allocate_library("Runnable", Origin::Default);
            this.call_on(
                executor,
                Invocation::by_spring("execute", [Value::Object(task)]),
            );
            let is_certain = this.submissions.iter().any(|(_, is_certain)| *is_certain);
            // Several branches may hand it to one executor, if none can have sent it elsewhere.
            let is_only = |first: &usize| {
                this.submissions.iter().all(|(other, _)| other == first)
                    && (is_certain || *first != task && this.objects[task].escaped.is_none())
            };
            match this
                .submissions
                .first()
                .map(|(first, _)| *first)
                .filter(is_only)
            {
                Some(destination) => Value::Object(destination),
                None => Value::unknown("it is not clear what its execute method does with a task"),
            }
        })
    }

    fn may_change_tasks(&self, value: &Value<'a>) -> bool {
        self.object(value).is_none_or(|object| {
            let is_adapter = object.library.starts_with("ConcurrentTask")
                || object.library.ends_with("Adapter")
                || object.library.starts_with("ExceptionHandling");
            object.class.is_some()
                || object.escaped.is_some()
                || object.properties.contains_key("taskDecorator")
                || library::is_wrapper(&object.library) && !is_adapter
        })
    }

    /// Whether the container or the project shuts this down, and with it whatever it wraps.
    fn is_shut_down(&mut self, value: &Value<'a>) -> bool {
        let Value::Object(id) = value else {
            return false;
        };
        let object = &self.objects[*id];
        let class = &object.library;
        let has_shutdown = !class.is_empty() && !library::is_wrapper(class)
            || class.ends_with("Service")
            || class.starts_with("ExceptionHandling");
        let runs_it = |bean: &usize| self.property(*bean, RUNNING).equals(value) == Some(true);
        let is_managed = || {
            self.bean_objects.contains(id)
                || class.ends_with("ThreadPoolExecutor") && self.bean_objects.iter().any(runs_it)
        };
        has_shutdown && is_managed()
            || object.escaped.is_some()
            || object.holders.iter().any(|holder| {
                *self
                    .stopping_files
                    .entry(holder.file.index)
                    .or_insert_with(|| shuts_something_down(*holder))
            })
    }

    fn kind(&mut self, id: usize, is_uninitialized: &mut bool) -> Settled<Kind> {
        let object = &self.objects[id];
        self.require_standard(object.class)?;
        Ok(match object.library.as_str() {
            "ThreadPoolTaskExecutor"
            | "ThreadPoolExecutorFactoryBean"
            | "ThreadPoolTaskScheduler" => {
                let escaped = object.escaped.clone();
                if matches!(self.property(id, RUNNING), Value::Null) {
                    // Its settings are still worth showing.
                    *is_uninitialized = escaped.is_none();
                    self.call_library(Value::Object(id), Invocation::by_spring("initialize", []));
                    let running = self.objects[id].properties.remove(RUNNING);
                    return self
                        .running_kind(running.map_or(Value::Null, |(pool, _)| pool), escaped);
                }
                return self.running_kind(self.property(id, RUNNING), escaped);
            }
            "ThreadPoolExecutor" | "ScheduledThreadPoolExecutor" => {
                return self.running_kind(Value::Object(id), None);
            }
            "SimpleAsyncTaskExecutor" | "SimpleAsyncTaskScheduler" => {
                let limit = self.sourced(id, "concurrencyLimit", |value| {
                    count(value).map(|limit| {
                        if limit < Limit::AtMost(0) {
                            Limit::Unbounded
                        } else {
                            limit
                        }
                    })
                });
                match self.sourced(id, "virtualThreads", flag).value? {
                    true => Kind::Virtual(limit),
                    false => Kind::ThreadPerTask(limit),
                }
            }
            "VirtualThreadTaskExecutor" | "ThreadPerTaskExecutor" => {
                Kind::Virtual(Sourced::by_default(Limit::Unbounded))
            }
            "Thread" => Kind::ThreadPerTask(Sourced::by_default(Limit::Unbounded)),
            // The task itself is where it went, if its `run` was called.
            "SyncTaskExecutor" | "DirectExecutor" | "Runnable" => Kind::Synchronous,
            other => return Err(library::not_modelled(other)),
        })
    }

    fn require_standard(&self, subclass: Option<Class<'a>>) -> Settled<()> {
        let overridden = |class: Class<'a>| {
            let name = POOL_INTERNALS
                .iter()
                .find(|name| !self.program.methods_named(class, name).is_empty())?;
            Some(Unknown::because(format!(
                "{} overrides {name}",
                class.shown_name()
            )))
        };
        subclass.and_then(overridden).map_or(Ok(()), Err)
    }

    /// The kind of a JDK pool.
    fn running_kind(&mut self, pool: Value<'a>, escaped: Option<Unknown>) -> Settled<Kind> {
        let Value::Object(id) = pool else {
            return Err(pool.into_unknown());
        };
        self.objects[id].escaped = self.objects[id].escaped.take().or(escaped);
        let core = self.sourced(id, "corePoolSize", count);
        let handler = self.force(self.property(id, "rejectedExecutionHandler"));
        let mut pool = Pool {
            max: core.clone(),
            core,
            queue: Sourced::by_default(Limit::Unbounded),
            policy: self.sourced(id, "rejectedExecutionHandler", |_| self.policy(handler)),
            keep_alive_ms: Sourced::by_default(60_000),
            core_timeout: self.sourced(id, "allowCoreThreadTimeOut", flag),
        };
        if self.objects[id].library == "ScheduledThreadPoolExecutor" {
            return Ok(Kind::Scheduler(pool));
        }
        pool.max = self.sourced(id, "maximumPoolSize", count);
        pool.keep_alive_ms = self.sourced(id, "keepAliveTime", |time| {
            match (time, self.property(id, "keepAliveUnit")) {
                (Value::Int(time, _), Value::Duration(unit)) => {
                    Ok(time.saturating_mul((unit / 1_000_000) as i64))
                }
                (Value::Int(..), other) | (other, _) => Err(other.into_unknown()),
            }
        });
        pool.queue = match self.force(self.property(id, "queue")) {
            Value::Object(queue) => {
                self.objects[queue].escaped = self.objects[id].escaped.clone();
                self.sourced(queue, "capacity", |capacity| {
                    self.require_standard(self.objects[queue].class)?;
                    Ok(count(capacity)?.max(Limit::AtMost(0)))
                })
            }
            other => self.sourced(id, "queue", |_| Err(other.into_unknown())),
        };
        Ok(Kind::Pool(pool))
    }

    fn sourced<T>(
        &self,
        id: usize,
        name: &str,
        read: impl FnOnce(Value<'a>) -> Settled<T>,
    ) -> Sourced<T> {
        let (value, set_at) = self.setting(id, name);
        let origin = match &value {
            Value::Int(_, Some(key)) if *key != Origin::Default => key.clone(),
            _ => set_at,
        };
        let value = self.objects[id]
            .escaped
            .clone()
            .map_or_else(|| read(value), Err);
        Sourced { value, origin }
    }

    fn policy(&self, handler: Value<'a>) -> Settled<Policy> {
        let Some(object) = self.object(&handler) else {
            return match handler {
                Value::Null => Ok(Policy::Abort),
                Value::Closure(_) => Ok(Policy::Custom),
                other => Err(other.into_unknown()),
            };
        };
        Ok(match object.library.as_str() {
            _ if object.class.is_some() => Policy::Custom,
            "AbortPolicy" => Policy::Abort,
            "CallerRunsPolicy" => Policy::CallerRuns,
            "DiscardPolicy" => Policy::Discard,
            "DiscardOldestPolicy" => Policy::DiscardOldest,
            _ => Policy::Custom,
        })
    }
}

fn count(value: Value<'_>) -> Settled<Limit<i32>> {
    match value {
        Value::Int(number, _) => i32::try_from(number)
            .map(Limit::from_java_int)
            .map_err(|_| Unknown::because("it does not fit in an int")),
        other => Err(other.into_unknown()),
    }
}

fn flag(value: Value<'_>) -> Settled<bool> {
    match value {
        Value::Bool(flag) => Ok(flag),
        other => Err(other.into_unknown()),
    }
}

/// Whether any code in the class's file stops an executor. Which one is not worked out, because a
/// false alarm costs more than a miss.
fn shuts_something_down(class: Class<'_>) -> bool {
    let is_stop = &mut |expr: &Expr| {
        matches!(expr, Expr::Call(call) | Expr::MethodRef(call)
            if call.name.starts_with("shutdown") || matches!(call.name.as_str(), "destroy" | "close" | "addShutdownHook"))
    };
    Class::all_in(class.file).any(|class| {
        let methods = class.decl.methods.iter().chain(&class.decl.constructors);
        let mut code = methods
            .filter_map(|method| method.body.as_ref())
            .chain(&class.decl.static_initializers);
        code.any(|body| body.any(is_stop))
    })
}
