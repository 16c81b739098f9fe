//! The effective values of `spring.task.execution.*`.

use super::description::{Executor, Kind, Policy, Pool};
use crate::config::{JavaDuration, Origin};
use crate::limit::Limit;
use crate::settled::{Sourced, Unknown};

/// One key's effective value, and where it came from.
#[derive(Debug, Clone)]
pub struct Setting<T> {
    /// The key, without any leading `spring.task.execution.`.
    pub key: &'static str,
    /// What Boot binds.
    pub value: T,
    /// Where it was set.
    pub origin: Origin,
    /// Boot cannot bind what was written, so `value` is only the nearest guess.
    pub is_invalid: bool,
}

impl<T> Setting<T> {
    pub(super) fn valid(key: &'static str, value: T, origin: Origin) -> Self {
        Self {
            key,
            value,
            origin,
            is_invalid: false,
        }
    }
}

impl<T: Copy> Setting<T> {
    fn sourced<U>(&self, convert: impl FnOnce(T) -> U) -> Sourced<U> {
        let invalid = || Unknown::because(format!("Boot cannot bind {}", self.key));
        Sourced {
            value: (!self.is_invalid)
                .then(|| convert(self.value))
                .ok_or_else(invalid),
            origin: self.origin.clone(),
        }
    }
}

/// The settings of the executor that Boot makes when the application defines none.
#[derive(Debug)]
pub struct Settings {
    /// `pool.core-size`: how many threads start before any task is queued.
    pub core: Setting<Limit<i32>>,
    /// `pool.max-size`: how far the pool grows once the queue is full.
    pub max: Setting<Limit<i32>>,
    /// `pool.queue-capacity`. With 0 or less there is no queue, and tasks go straight to a thread.
    pub queue: Setting<Limit<i32>>,
    /// `pool.keep-alive` as it was written. The pool gets [`Settings::keep_alive_seconds`].
    pub keep_alive: Setting<JavaDuration>,
    /// `pool.allow-core-thread-timeout`: whether idle core threads end too.
    pub core_timeout: Setting<bool>,
    /// `thread-name-prefix`. Any part that might be a secret is left unexpanded or cut off.
    pub prefix: Setting<String>,
    /// `shutdown.await-termination`: whether queued tasks still run at shutdown.
    pub await_termination: Setting<bool>,
    /// `shutdown.await-termination-period`: how long shutdown waits for them, if it is set.
    pub await_period: Setting<Option<JavaDuration>>,
    /// `pool.shutdown.accept-tasks-after-context-close`.
    pub accepts_after_close: Setting<bool>,
    /// Whether `mode` is `force`, so that Boot makes this executor beside the application's own.
    pub is_forced: Setting<bool>,
    /// `simple.concurrency-limit`, if it is set. It applies to virtual threads.
    pub concurrency_limit: Setting<Option<Limit<i32>>>,
    /// `simple.reject-tasks-when-limit-reached`. Otherwise the caller blocks at that limit.
    pub rejects_at_limit: Setting<bool>,
    /// `spring.threads.virtual.enabled`. If so, each task gets a thread and there is no pool.
    pub virtual_threads: Setting<bool>,
}

impl Settings {
    /// The executor that Boot makes from these, if no code of the project's changes it.
    pub fn executor(&self) -> Executor {
        let pool = Pool {
            core: self.core.sourced(|core| core),
            max: self.max.sourced(|max| max),
            queue: self.queue.sourced(|queue| queue.max(Limit::AtMost(0))),
            policy: Sourced::by_default(Policy::Abort),
            keep_alive_ms: self
                .keep_alive
                .sourced(|_| i64::from(self.keep_alive_seconds()) * 1000),
            core_timeout: self.core_timeout.sourced(|flag| flag),
        };
        let limit = self.concurrency_limit.sourced(|limit| {
            limit
                .filter(|limit| *limit >= Limit::AtMost(0))
                .unwrap_or(Limit::Unbounded)
        });
        Executor {
            name: "applicationTaskExecutor".into(),
            kind: if self.virtual_threads.value {
                Kind::Virtual(limit)
            } else {
                Kind::Pool(pool)
            },
            origin: Origin::Default,
        }
    }

    /// The keep-alive as the pool gets it: in whole seconds, cast to a Java `int`.
    pub fn keep_alive_seconds(&self) -> i32 {
        self.keep_alive.value.seconds() as i32
    }
}
