//! Takes each setting from its option, or else from the project, or else from its default, and
//! records which. A value that the project has, but that its source does not settle, is asked for.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use bounded_executor::{Capacity, Policy};
use humantime::format_duration;
use spring_reader::{Kind, Limit, Origin, Sourced, Unknown};

use super::configured::Configured;
use super::options::{
    DEFAULT_CALLERS, DEFAULT_CONNECTION_TIMEOUT, DEFAULT_CONNECTIONS, LoadOptions, MAX_CONNECTIONS,
};
use super::values::MAX_DURATION;
use super::{Pool, Threads, Traffic};
use crate::ui::limit::{queue_limit, thread_limit};

/// The values to sweep over. No list is empty, but `max` is if it follows `core`, and `connections` if there is no database.
pub struct Settings {
    pub core: Vec<usize>,
    pub max: Vec<usize>,
    pub queue: Vec<Capacity>,
    pub connections: Vec<usize>,
    /// It gives what the lists do not.
    pub pool: Pool,
    pub traffic: Traffic,
    pub sources: Vec<Source>,
}

#[derive(serde::Serialize)]
pub struct Source {
    /// The option's name.
    pub setting: &'static str,
    pub value: String,
    pub from: String,
}

#[derive(Default)]
struct Chooser {
    sources: Vec<Source>,
    /// Each option that has to be given, with the reason.
    missing: Vec<String>,
}

/// What the project says: `None` without one.
type Found<T> = Option<Sourced<T>>;

impl Chooser {
    fn list<T: Copy>(
        &mut self,
        setting: &'static str,
        given: &[T],
        found: Found<T>,
        default: T,
        show: impl Fn(T) -> String,
    ) -> Vec<T> {
        let (values, from) = match found {
            _ if !given.is_empty() => (given.to_vec(), format!("--{setting}")),
            None => (vec![default], "default".into()),
            Some(Sourced {
                value: Ok(value),
                origin: Origin::Default,
            }) => (vec![value], "Spring's default".into()),
            Some(Sourced {
                value: Ok(value),
                origin,
            }) => (vec![value], origin.to_string()),
            Some(Sourced {
                value: Err(why), ..
            }) => {
                self.missing.push(format!("--{setting}, because {why}"));
                return vec![default];
            }
        };
        let value = Vec::from_iter(values.iter().copied().map(show)).join(",");
        self.sources.push(Source {
            setting,
            value,
            from,
        });
        values
    }

    fn one<T: Copy>(
        &mut self,
        setting: &'static str,
        given: Option<T>,
        found: Found<T>,
        default: T,
        show: impl Fn(T) -> String,
    ) -> T {
        self.list(setting, given.as_slice(), found, default, show)[0]
    }
}

fn converted<T: Copy, U>(
    found: &Sourced<T>,
    convert: impl Fn(T) -> Result<U, &'static str>,
) -> Found<U> {
    let unknown = |reason: &str| Unknown {
        reason: reason.into(),
        formula: None,
    };
    let value = found
        .value
        .clone()
        .and_then(|value| convert(value).map_err(unknown));
    Some(Sourced {
        value,
        origin: found.origin.clone(),
    })
}

fn count(limit: Limit<i32>) -> Result<usize, &'static str> {
    Ok(usize::try_from(limit.to_java_int()).unwrap_or(0))
}

fn policy(policy: spring_reader::Policy) -> Result<Policy, &'static str> {
    policy
        .name()
        .parse()
        .map_err(|_| "the pool has a rejection handler of the project's own")
}

impl Settings {
    pub fn choose(options: &LoadOptions, configured: Option<&Configured>) -> Result<Self> {
        let mut settings = Self {
            core: vec![0],
            max: Vec::new(),
            queue: vec![Capacity::Bounded(0)],
            connections: Vec::new(),
            pool: Pool::fixed(1, Capacity::Bounded(1)),
            traffic: options.traffic.traffic(),
            sources: Vec::new(),
        };
        let mut chooser = Chooser::default();
        let kind = configured.map(|configured| &configured.executor.kind);
        settings.pool.threads = options.pool.threads.unwrap_or(match kind {
            Some(Kind::ThreadPerTask(_)) => Threads::PerTask,
            Some(Kind::Virtual(_)) => Threads::Virtual,
            _ => Threads::Pool,
        });
        match settings.pool.threads {
            Threads::Pool => settings.choose_pool(&mut chooser, options, kind),
            _ => settings.choose_limit(&mut chooser, options, configured)?,
        }
        settings.choose_surroundings(&mut chooser, options, configured)?;
        if !chooser.missing.is_empty() {
            bail!(
                "the project does not settle every value. Give\n  {}",
                chooser.missing.join("\n  ")
            );
        }
        Ok(Self {
            sources: chooser.sources,
            ..settings
        })
    }

    fn choose_pool(&mut self, chooser: &mut Chooser, options: &LoadOptions, kind: Option<&Kind>) {
        let (given, found) = (&options.pool, kind.map(pool_of));
        let found = found.as_ref();
        let capacity = |limit| {
            if limit == Limit::Unbounded {
                Ok(Capacity::Unbounded)
            } else {
                count(limit).map(Capacity::Bounded)
            }
        };
        self.core = chooser.list(
            "core",
            &given.core,
            found.and_then(|pool| converted(&pool.core, count)),
            1,
            |core| core.to_string(),
        );
        if found.is_some() || !given.max.is_empty() {
            self.max = chooser.list(
                "max",
                &given.max,
                found.and_then(|pool| converted(&pool.max, count)),
                1,
                |max| thread_limit(max).to_string(),
            );
        }
        let queue = found.and_then(|pool| converted(&pool.queue, capacity));
        self.queue = chooser.list(
            "queue",
            &given.queue,
            queue,
            Capacity::Bounded(1),
            |queue| queue_limit(queue).to_string(),
        );
        let found_policy = found.and_then(|pool| converted(&pool.policy, policy));
        self.pool.policy = Some(chooser.one(
            "policy",
            given.policy,
            found_policy,
            Policy::Abort,
            |policy| policy.to_string(),
        ));
        // Threads end only when they are idle, so this cannot turn an overload into health.
        if let Some((millis @ 1.., core_timeout)) =
            found.and_then(|pool| pool.keep_alive_ms.known().zip(pool.core_timeout.known()))
        {
            (self.pool.keep_alive, self.pool.core_timeout) =
                (Duration::from_millis(millis as u64), core_timeout);
        }
    }

    /// For a thread for each task.
    fn choose_limit(
        &mut self,
        chooser: &mut Chooser,
        options: &LoadOptions,
        configured: Option<&Configured>,
    ) -> Result<()> {
        let given = &options.pool;
        ensure!(
            given.core.is_empty() && given.queue.is_empty(),
            "with a thread for each task there is no --core or --queue; --threads pool gives a pool"
        );
        let limit = configured.and_then(|configured| match &configured.executor.kind {
            Kind::ThreadPerTask(limit) | Kind::Virtual(limit) => converted(limit, count),
            _ => None,
        });
        self.max = chooser.list("max", &given.max, limit, i32::MAX as usize, |max| {
            thread_limit(max).to_string()
        });
        let rejects = configured.is_some_and(|configured| {
            configured.executor.origin == Origin::Default
                && configured.application.settings.rejects_at_limit.value
        });
        self.pool.policy = given.policy.or(rejects.then_some(Policy::Abort));
        Ok(())
    }

    /// The connections and the callers, each only if the traffic depends on it.
    fn choose_surroundings(
        &mut self,
        chooser: &mut Chooser,
        options: &LoadOptions,
        configured: Option<&Configured>,
    ) -> Result<()> {
        let (given, application) = (
            &options.traffic,
            configured.map(|configured| &configured.application),
        );
        let connections = Vec::from_iter(options.pool.connections.iter().copied().map(usize::from));
        if self.traffic.needs_database() {
            let hikari = application.map(|application| &application.connections);
            let size = |size: i32| {
                Some(size as usize)
                    .filter(|size| *size <= MAX_CONNECTIONS.into())
                    .ok_or("the project has more than can be opened here")
            };
            self.connections = chooser.list(
                "connections",
                &connections,
                hikari.and_then(|hikari| converted(&hikari.size, size)),
                DEFAULT_CONNECTIONS,
                |size| size.to_string(),
            );
            let timeout = hikari.and_then(|hikari| {
                converted(&hikari.timeout_ms, |millis| {
                    Ok(Duration::from_millis(millis as u64).min(MAX_DURATION))
                })
            });
            self.traffic.connection_timeout = chooser.one(
                "connection-timeout",
                given.connection_timeout,
                timeout,
                DEFAULT_CONNECTION_TIMEOUT,
                |timeout| format_duration(timeout).to_string(),
            );
        } else {
            ensure!(
                connections.is_empty(),
                "--connections applies to db: work and --caller-in-transaction, and the work is {}",
                given.work
            );
        }
        let smallest = Pool {
            max: self.max.iter().copied().min().unwrap_or(1),
            ..self.pool
        };
        if self.traffic.can_block_callers(&smallest) {
            let threads = application.map(|application| &application.request_threads);
            let found =
                threads.and_then(|threads| converted(&threads.count, |count| Ok(count as usize)));
            self.traffic.callers = chooser.one(
                "callers",
                given.callers.map(usize::from),
                found,
                DEFAULT_CALLERS,
                |callers| callers.to_string(),
            );
            self.traffic.has_virtual_callers =
                given.callers.is_none() && threads.is_some_and(|threads| threads.are_virtual);
        }
        Ok(())
    }
}

/// A pool's settings. For any other executor, each is unknown.
fn pool_of(kind: &Kind) -> spring_reader::Pool {
    kind.pool().cloned().unwrap_or_else(|| {
        let reason = match kind {
            Kind::Unknown(why) => why.reason.clone(),
            other => format!("the executor is {}, and no pool", other.name()),
        };
        spring_reader::Pool::unknown(&Unknown {
            reason,
            formula: None,
        })
    })
}
