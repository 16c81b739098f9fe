//! The JDK's and Spring's executors: their constructors, factories and life cycle.

use crate::config::Origin;
use crate::evaluate::calls::{Arguments, Invocation};
use crate::evaluate::value::Closure;
use crate::evaluate::{Evaluator, Value};
use crate::program::Type;

/// The property that holds what a wrapper wraps. `ConcurrentTaskExecutor` has a setter of this name.
pub const DELEGATE: &str = "concurrentExecutor";
/// The property that holds the JDK pool inside one of Spring's, once it is initialized.
pub const RUNNING: &str = "threadPoolExecutor";
pub const QUEUES: [&str; 7] = [
    "LinkedBlockingQueue",
    "LinkedBlockingDeque",
    "ArrayBlockingQueue",
    "SynchronousQueue",
    "PriorityBlockingQueue",
    "LinkedTransferQueue",
    "DelayQueue",
];
const SECOND: Value<'static> = Value::Duration(1_000_000_000);

pub fn is_wrapper(name: &str) -> bool {
    name.starts_with("DelegatingSecurityContext") && name.contains("Executor")
        || matches!(
            name,
            "ConcurrentTaskExecutor"
                | "ConcurrentTaskScheduler"
                | "TaskExecutorAdapter"
                | "ExecutorServiceAdapter"
                | "ExceptionHandlingAsyncTaskExecutor"
                | "LazyTraceExecutor"
                | "WrappingExecutor"
                | "WrappingExecutorService"
        )
}

impl<'a> Evaluator<'a, '_> {
    pub(in crate::evaluate) fn construct_library(&mut self, id: usize, arguments: Arguments<'a>) {
        let (class, origin) = (
            self.objects[id].library.clone(),
            self.objects[id].origin.clone(),
        );
        let mut values = Vec::from_iter(arguments.into_iter().map(|(_, value)| value));
        let set =
            |this: &mut Self, name: &str, value| this.set_property(id, name, value, origin.clone());
        let positional: &[&str] = match class.as_str() {
            "ThreadPoolExecutor" => &[
                "corePoolSize",
                "maximumPoolSize",
                "keepAliveTime",
                "keepAliveUnit",
                "queue",
            ],
            "ScheduledThreadPoolExecutor" => &["corePoolSize"],
            "LinkedBlockingQueue" | "LinkedBlockingDeque" | "ArrayBlockingQueue"
                if !values.is_empty() =>
            {
                return set(self, "capacity", values.remove(0));
            }
            "SynchronousQueue" => return set(self, "capacity", Value::int(0)),
            queue if QUEUES.contains(&queue) => return set(self, "capacity", Value::int(i32::MAX)),
            wrapper if is_wrapper(wrapper) => {
                let delegate = match values.is_empty() {
                    true => self.jdk_pool(Value::int(1), Value::int(1), i32::MAX, &origin),
                    false => self.executor_among(values),
                };
                return set(self, DELEGATE, delegate);
            }
            _ => return,
        };
        let rest = values.split_off(positional.len().min(values.len()));
        for (name, value) in positional.iter().zip(values) {
            set(self, name, value);
        }
        // A thread factory, a handler, or both in that order.
        if let Some(last) = rest.last().map(|last| self.force(last.clone()))
            && (rest.len() == 2 || !self.is_thread_factory(&last))
        {
            let is_unclear = rest.len() == 1
                && matches!(&last, Value::Closure(closure) if matches!(**closure, Closure::MethodRef(..)));
            let unclear = || {
                Value::unknown("a method reference can be a thread factory or a rejection handler")
            };
            set(
                self,
                "rejectedExecutionHandler",
                if is_unclear { unclear() } else { last },
            );
        }
    }

    fn is_thread_factory(&self, value: &Value<'a>) -> bool {
        match value {
            Value::Closure(closure) => match &**closure {
                Closure::Lambda(lambda, _) => lambda.parameters.len() == 1,
                Closure::MethodRef(call, ..) => matches!(call.name.as_str(), "new" | "newThread"),
            },
            _ => self.object(value).is_some_and(|object| match object.class {
                Some(class) => !self.program.methods_named(class, "newThread").is_empty(),
                None => object.library.contains("Factory"),
            }),
        }
    }

    /// The argument that a wrapper wraps.
    fn executor_among(&mut self, values: Vec<Value<'a>>) -> Value<'a> {
        let executor = Type::library("Executor");
        let found = values
            .iter()
            .find(|value| self.is_instance(value, &executor) == Ok(true));
        found.unwrap_or(&values[0]).clone()
    }

    fn new_with(&mut self, class: &str, origin: &Origin, arguments: Vec<Value<'a>>) -> Value<'a> {
        let id = self.allocate_library(class, origin.clone());
        self.construct_library(
            id,
            arguments.into_iter().map(|value| (None, value)).collect(),
        );
        Value::Object(id)
    }

    fn jdk_pool(
        &mut self,
        core: Value<'a>,
        max: Value<'a>,
        capacity: i32,
        origin: &Origin,
    ) -> Value<'a> {
        let queue = self.new_with("LinkedBlockingQueue", origin, vec![Value::int(capacity)]);
        self.new_with(
            "ThreadPoolExecutor",
            origin,
            vec![core, max, Value::int(60), SECOND, queue],
        )
    }

    /// The static methods that make or wrap an executor.
    pub(super) fn call_executor_factory(
        &mut self,
        owner: &str,
        call: &Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        let (first, one, origin) = (call.argument(0), Value::int(1), &call.origin);
        let wrap = |this: &mut Self, class: &str| {
            let arguments = Vec::from_iter(call.arguments.iter().map(|(_, value)| value.clone()));
            (!arguments.is_empty()).then(|| this.new_with(class, origin, arguments))
        };
        let made = match (owner, call.name) {
            ("Executors", "newFixedThreadPool") => {
                self.jdk_pool(first.clone(), first, i32::MAX, origin)
            }
            ("Executors", "newSingleThreadExecutor") => {
                self.jdk_pool(one.clone(), one, i32::MAX, origin)
            }
            ("Executors", "newCachedThreadPool") => {
                self.jdk_pool(Value::int(0), Value::int(i32::MAX), 0, origin)
            }
            ("Executors", "newScheduledThreadPool") => {
                self.new_with("ScheduledThreadPoolExecutor", origin, vec![first])
            }
            ("Executors", "newSingleThreadScheduledExecutor") => {
                self.new_with("ScheduledThreadPoolExecutor", origin, vec![one])
            }
            ("Executors", "newVirtualThreadPerTaskExecutor") => {
                self.new_with("ThreadPerTaskExecutor", origin, Vec::new())
            }
            ("Executors", "newWorkStealingPool") | ("ForkJoinPool", "commonPool") => {
                self.new_with("ForkJoinPool", origin, Vec::new())
            }
            ("MoreExecutors", "directExecutor" | "newDirectExecutorService") => {
                self.new_with("DirectExecutor", origin, Vec::new())
            }
            ("TtlExecutors", "getTtlExecutor") => wrap(self, "WrappingExecutor")?,
            ("TtlExecutors", "getTtlExecutorService" | "getTtlScheduledExecutorService")
            | ("Executors", "unconfigurableExecutorService")
            | ("MoreExecutors", "listeningDecorator")
            | ("ContextExecutorService", "wrap")
            | ("ExecutorServiceMetrics", "monitor") => wrap(self, "WrappingExecutorService")?,
            _ => return None,
        };
        if let Some(caller) = call.caller {
            self.hold(&made, caller);
        }
        Some(made)
    }

    pub(super) fn call_executor(
        &mut self,
        id: usize,
        call: &Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        let class = self.objects[id].library.as_str();
        match (class, call.name) {
            (
                "ThreadPoolTaskExecutor"
                | "ThreadPoolExecutorFactoryBean"
                | "ThreadPoolTaskScheduler",
                "initialize" | "afterPropertiesSet",
            ) => {
                self.initialize(id, &call.origin);
            }
            // JHipster's wrapper passes the container's callbacks on.
            ("ExceptionHandlingAsyncTaskExecutor", "afterPropertiesSet") => {
                let delegate = self.force(self.property(id, DELEGATE));
                self.start(&delegate);
            }
            ("ThreadPoolExecutor" | "ScheduledThreadPoolExecutor", "allowCoreThreadTimeOut") => {
                self.set_property(
                    id,
                    "allowCoreThreadTimeOut",
                    call.argument(0),
                    call.origin.clone(),
                );
            }
            ("ThreadPoolExecutor", "setKeepAliveTime") => {
                self.set_property(id, "keepAliveTime", call.argument(0), call.origin.clone());
                self.set_property(id, "keepAliveUnit", call.argument(1), call.origin.clone());
            }
            (
                "ThreadPoolTaskScheduler",
                "getScheduledExecutor" | "getScheduledThreadPoolExecutor",
            ) => return Some(self.property(id, RUNNING)),
            ("Runnable", "run") | ("Thread", "start") | (_, "execute" | "submit") => {
                self.submissions.push((id, self.doubt.is_none()))
            }
            _ => return None,
        }
        Some(Value::Null)
    }

    /// Makes the JDK pool from the settings as they are now.
    fn initialize(&mut self, id: usize, origin: &Origin) {
        let is_scheduler = self.objects[id].library == "ThreadPoolTaskScheduler";
        let class = if is_scheduler {
            "ScheduledThreadPoolExecutor"
        } else {
            "ThreadPoolExecutor"
        };
        let pool = self.allocate_library(class, self.objects[id].origin.clone());
        if !is_scheduler {
            let (capacity, set_at) = self.setting(id, "queueCapacity");
            let queue = self.new_with("LinkedBlockingQueue", &set_at, vec![capacity]);
            self.set_property(pool, "queue", queue, set_at);
            self.set_property(pool, "keepAliveUnit", SECOND, Origin::Default);
        }
        for name in
            super::settings_of(&self.objects[id].library).chain(["rejectedExecutionHandler"])
        {
            let (value, set_at) = self.setting(id, name);
            self.set_property(pool, jdk_name(name).unwrap_or(name), value, set_at);
        }
        self.set_property(id, RUNNING, Value::Object(pool), origin.clone());
    }

    /// A new size reaches a pool that is running. A new queue or policy does not.
    pub(super) fn resize_running_pool(
        &mut self,
        id: usize,
        name: &str,
        value: Value<'a>,
        origin: Origin,
    ) {
        if let (Value::Object(pool), Some(name)) = (self.property(id, RUNNING), jdk_name(name)) {
            self.set_property(pool, name, value, origin);
        }
    }
}

/// The JDK pool's name for one of Spring's settings that can change while it runs.
fn jdk_name(name: &str) -> Option<&'static str> {
    match name {
        "corePoolSize" | "poolSize" => Some("corePoolSize"),
        "maxPoolSize" => Some("maximumPoolSize"),
        "keepAliveSeconds" => Some("keepAliveTime"),
        _ => None,
    }
}
