//! A model of the library types that executors are made from.
//!
//! An object's state is a set of JavaBean properties, so most setters and getters need no code.

mod boot;
mod executors;
mod functions;
mod members;
mod xml_tasks;

pub use executors::{DELEGATE, RUNNING, is_wrapper};
pub use functions::constant;

use super::arithmetic::convert;
use super::calls::Invocation;
use super::{Evaluator, Value};
use crate::config::Origin;
use crate::settled::Unknown;

/// The numbers and flags that matter, with their types and defaults.
fn settings(class: &str) -> &'static [(&'static str, &'static str, &'static str)] {
    const UNBOUNDED: &str = "2147483647";
    match class {
        "ThreadPoolTaskExecutor" | "ThreadPoolExecutorFactoryBean" => &[
            ("corePoolSize", "int", "1"),
            ("maxPoolSize", "int", UNBOUNDED),
            ("queueCapacity", "int", UNBOUNDED),
            ("keepAliveSeconds", "int", "60"),
            ("allowCoreThreadTimeOut", "boolean", "false"),
        ],
        "ThreadPoolExecutor" | "ScheduledThreadPoolExecutor" => &[
            ("corePoolSize", "int", "0"),
            ("maximumPoolSize", "int", UNBOUNDED),
            ("allowCoreThreadTimeOut", "boolean", "false"),
        ],
        "ThreadPoolTaskScheduler" => &[("poolSize", "int", "1")],
        "SimpleAsyncTaskExecutor" | "SimpleAsyncTaskScheduler" => &[
            ("concurrencyLimit", "int", "-1"),
            ("virtualThreads", "boolean", "false"),
        ],
        _ => &[],
    }
}

pub fn settings_of(class: &str) -> impl Iterator<Item = &'static str> + use<> {
    settings(class).iter().map(|(name, ..)| *name)
}

/// Whether Kotlin code in a scope function can mean this property by its bare name.
pub fn is_property(class: &str, name: &str) -> bool {
    settings_of(class).any(|setting| setting == name)
        || is_class(class)
            && matches!(
                name,
                "rejectedExecutionHandler" | "taskDecorator" | "threadPoolExecutor"
            )
}

/// Whether this is a class, and no interface, that has a model here.
pub fn is_class(name: &str) -> bool {
    !settings(name).is_empty()
        || executors::is_wrapper(name)
        || executors::QUEUES.contains(&name)
        || matches!(
            name,
            "SyncTaskExecutor"
                | "VirtualThreadTaskExecutor"
                | "ThreadPerTaskExecutor"
                | "DirectExecutor"
        )
        || matches!(
            name,
            "AbortPolicy" | "CallerRunsPolicy" | "DiscardPolicy" | "DiscardOldestPolicy"
        )
}

/// Whether it is an interface that Kotlin code makes from a lambda, as in `Executor { … }`.
pub fn is_functional(name: &str) -> bool {
    name.ends_with("Customizer")
        || matches!(
            name,
            "Executor"
                | "TaskExecutor"
                | "Runnable"
                | "RejectedExecutionHandler"
                | "ThreadFactory"
                | "TaskDecorator"
        )
}

pub fn not_modelled(class: &str) -> Unknown {
    Unknown::because(format!(
        "it is a {class}, whose workings are not known here"
    ))
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn property(&self, id: usize, name: &str) -> Value<'a> {
        self.setting(id, name).0
    }

    /// A property's value, and the place that set it.
    pub(super) fn setting(&self, id: usize, name: &str) -> (Value<'a>, Origin) {
        let object = &self.objects[id];
        object.properties.get(name).cloned().unwrap_or_else(|| {
            let value = match settings(&object.library)
                .iter()
                .find(|(own, ..)| *own == name)
            {
                Some((_, ty, default)) => convert(ty, Value::Text((*default).into(), None)),
                None if is_class(&object.library) => Value::Null,
                None => Value::unknown(format!("it depends on {name} of a library's object")),
            };
            (value, Origin::Default)
        })
    }

    pub(super) fn set_property(&mut self, id: usize, name: &str, value: Value<'a>, origin: Origin) {
        let setting = settings(&self.objects[id].library)
            .iter()
            .find(|(own, ..)| *own == name);
        let value = convert(setting.map_or("", |(_, ty, _)| ty), value);
        let value = self.after_write(self.objects[id].born, &self.property(id, name), value);
        self.objects[id]
            .properties
            .insert(name.into(), (value.clone(), origin.clone()));
        self.resize_running_pool(id, name, value, origin);
    }

    /// A call that no source of the project's answers.
    pub(super) fn call_library(
        &mut self,
        target: Value<'a>,
        invocation: Invocation<'a, '_>,
    ) -> Value<'a> {
        self.check_call(&target, &invocation);
        let modelled = match &target {
            Value::Type(ty) => ty
                .known_name()
                .and_then(|owner| self.call_static(owner, &invocation)),
            Value::Object(id) => self
                .call_framework(*id, &invocation)
                .or_else(|| self.call_executor(*id, &invocation))
                .or_else(|| self.call_accessor(*id, &invocation)),
            value => functions::call_on_value(value, &invocation),
        };
        if let Some(value) = modelled {
            return value;
        }
        // A thread factory can be made in many ways, and only needs telling from a rejection handler.
        let owner = match &target {
            Value::Type(ty) => ty.simple_name(),
            _ => self.object(&target).map_or("", |object| &object.library),
        };
        if owner.contains("ThreadFactory")
            || invocation.name.contains("ThreadFactory")
            || invocation.name == "factory"
        {
            return self.new_library_object("ThreadFactory");
        }
        let unknown = self.not_followed(invocation);
        match target {
            Value::Unknown(why) => Value::unknown(why.reason),
            _ => unknown,
        }
    }

    fn call_accessor(&mut self, id: usize, invocation: &Invocation<'a, '_>) -> Option<Value<'a>> {
        let object = &self.objects[id];
        if object.library.contains("ThreadFactory") {
            return None;
        }
        match invocation.arguments.len() {
            // The object stands for its own `ObjectProvider`.
            0 if matches!(
                invocation.name,
                "getObject" | "getIfAvailable" | "getIfUnique"
            ) =>
            {
                Some(Value::Object(id))
            }
            0 => {
                let name = invocation.property("get").or(invocation.property("is"))?;
                let is_known =
                    object.properties.contains_key(&name) || is_property(&object.library, &name);
                is_known.then(|| self.property(id, &name))
            }
            1 if is_class(&object.library) => {
                self.set_property(
                    id,
                    &invocation.property("set")?,
                    invocation.argument(0),
                    invocation.origin.clone(),
                );
                Some(Value::Null)
            }
            _ => None,
        }
    }
}
