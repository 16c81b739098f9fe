//! The beans that Spring and Boot provide: the environment, the builders and Boot's own executors.

use std::rc::Rc;

use crate::bean::{Bean, Maker};
use crate::config::Origin;
use crate::evaluate::arithmetic::convert;
use crate::evaluate::calls::Invocation;
use crate::evaluate::value::{Frame, Injection};
use crate::evaluate::{Evaluator, Value};
use crate::executor::Setting;
use crate::limit::Limit;

/// Each builder, with what it builds and the type of the customizer beans that the injected one has.
const BUILDERS: [(&str, &str, &str); 6] = [
    (
        "ThreadPoolTaskExecutorBuilder",
        "ThreadPoolTaskExecutor",
        "ThreadPoolTaskExecutorCustomizer",
    ),
    (
        "TaskExecutorBuilder",
        "ThreadPoolTaskExecutor",
        "TaskExecutorCustomizer",
    ),
    (
        "SimpleAsyncTaskExecutorBuilder",
        "SimpleAsyncTaskExecutor",
        "SimpleAsyncTaskExecutorCustomizer",
    ),
    (
        "ThreadPoolTaskSchedulerBuilder",
        "ThreadPoolTaskScheduler",
        "ThreadPoolTaskSchedulerCustomizer",
    ),
    (
        "TaskSchedulerBuilder",
        "ThreadPoolTaskScheduler",
        "TaskSchedulerCustomizer",
    ),
    (
        "SimpleAsyncTaskSchedulerBuilder",
        "SimpleAsyncTaskScheduler",
        "SimpleAsyncTaskSchedulerCustomizer",
    ),
];
/// A builder keeps its customizers as properties whose names start with this, in order.
const CUSTOMIZER: &str = "customizer ";

impl<'a> Evaluator<'a, '_> {
    /// The bean of this library type that every application has.
    pub(in crate::evaluate) fn framework_bean(&mut self, name: &str) -> Option<Value<'a>> {
        match name {
            "Environment" | "ConfigurableEnvironment" => {
                Some(self.new_library_object("Environment"))
            }
            "ApplicationContext" | "ConfigurableApplicationContext" | "BeanFactory" => {
                Some(self.new_library_object("BeanFactory"))
            }
            "TaskExecutionProperties" => {
                let names = [
                    "coreSize",
                    "maxSize",
                    "queueCapacity",
                    "keepAlive",
                    "allowCoreThreadTimeout",
                ];
                let values = self.pool_keys()?;
                let pool = self.object_with("Pool", names.into_iter().zip(values));
                Some(self.object_with(name, [("pool", pool)]))
            }
            _ => self.injected_builder(name),
        }
    }

    fn object_with(
        &mut self,
        class: &str,
        properties: impl IntoIterator<Item = (&'static str, Value<'a>)>,
    ) -> Value<'a> {
        let id = self.allocate_library(class, Origin::Default);
        for (name, value) in properties {
            self.set_property(id, name, value, Origin::Default);
        }
        Value::Object(id)
    }

    fn bound<T>(&self, setting: &Setting<T>, value: Value<'a>) -> Value<'a> {
        let invalid = || Value::unknown(format!("Boot cannot bind {}", setting.key));
        self.unread()
            .or(setting.is_invalid.then(invalid))
            .unwrap_or(value)
    }

    /// Core, max, queue, keep-alive and core timeout, from `spring.task.execution.pool`.
    fn pool_keys(&self) -> Option<[Value<'a>; 5]> {
        let settings = self.around.settings?;
        let count = |setting: &Setting<Limit<i32>>| {
            self.bound(
                setting,
                Value::Int(
                    setting.value.to_java_int().into(),
                    Some(setting.origin.clone()),
                ),
            )
        };
        Some([
            count(&settings.core),
            count(&settings.max),
            count(&settings.queue),
            self.bound(
                &settings.keep_alive,
                Value::Duration(settings.keep_alive.value.nanos),
            ),
            self.bound(
                &settings.core_timeout,
                Value::Bool(settings.core_timeout.value),
            ),
        ])
    }

    fn injected_builder(&mut self, name: &str) -> Option<Value<'a>> {
        let (_, product, _) = BUILDERS.iter().find(|(builder, ..)| *builder == name)?;
        let settings = self.around.settings?;
        let properties = match *product {
            "ThreadPoolTaskExecutor" => {
                let names = [
                    "corePoolSize",
                    "maxPoolSize",
                    "queueCapacity",
                    "keepAlive",
                    "allowCoreThreadTimeOut",
                ];
                names.into_iter().zip(self.pool_keys()?).collect()
            }
            "ThreadPoolTaskScheduler" => vec![(
                "poolSize",
                self.configured("spring.task.scheduling.pool.size")
                    .unwrap_or(Value::int(1)),
            )],
            _ => {
                let limit = &settings.concurrency_limit;
                let count = limit
                    .value
                    .filter(|_| *product == "SimpleAsyncTaskExecutor")
                    .map_or(-1, Limit::to_java_int);
                let count = self.bound(limit, Value::Int(count.into(), Some(limit.origin.clone())));
                vec![
                    ("concurrencyLimit", count),
                    (
                        "virtualThreads",
                        Value::Bool(self.around.has_virtual_threads),
                    ),
                ]
            }
        };
        let builder = self.object_with(name, properties);
        let Value::Object(id) = builder else {
            return None;
        };
        let mut ordered = Vec::new();
        for (index, bean) in self.around.beans.iter().enumerate() {
            let mut customizers = BUILDERS.iter().filter(|(_, built, _)| built == product);
            if self.program.extends(&bean.declared, "TaskDecorator") {
                self.set_property(id, "taskDecorator", Value::Bool(true), bean.origin.clone());
            } else if customizers
                .any(|(.., customizer)| self.program.extends(&bean.declared, customizer))
            {
                let customizer = bean
                    .presence
                    .doubts
                    .first()
                    .cloned()
                    .map_or_else(|| self.bean(index), Value::Unknown);
                ordered.push((self.order(bean, &customizer), customizer));
            }
        }
        ordered.sort_by_key(|(order, _)| *order);
        if let [(None, first), _, ..] = &mut ordered[..] {
            *first = Value::unknown("the order of the customizers is not settled");
        }
        for (_, customizer) in ordered {
            self.add_customizer(id, customizer);
        }
        Some(builder)
    }

    /// A bean's place among those of its type, from `Ordered` or `@Order`. Without either it is last.
    fn order(&mut self, bean: &Bean<'a>, value: &Value<'a>) -> Option<i64> {
        let program = self.program;
        let class = self.object(value).and_then(|object| object.class);
        let on_method = match bean.maker {
            Maker::Method { method, .. } => program.on_method(method, "Order"),
            _ => None,
        };
        let annotation = on_method.or_else(|| program.on_hierarchy(class?, "Order"));
        let order = match annotation.and_then(|order| order.attribute(&["value"])) {
            _ if class
                .is_some_and(|class| !program.methods_named(class, "getOrder").is_empty()) =>
            {
                self.call_on(value.clone(), Invocation::by_spring("getOrder", []))
            }
            Some((owner, order)) => self.eval(&mut Frame::new(Some(owner), Value::Null), order),
            None => Value::int(i32::MAX),
        };
        match order {
            Value::Int(order, _) => Some(order),
            _ => None,
        }
    }

    fn add_customizer(&mut self, builder: usize, customizer: Value<'a>) {
        let name = format!("{CUSTOMIZER}{:012}", self.tick());
        self.objects[builder]
            .properties
            .insert(name, (customizer, Origin::Default));
    }

    pub(in crate::evaluate) fn boot_executor(&mut self) -> Value<'a> {
        self.built_by_boot("SimpleAsyncTaskExecutor", "ThreadPoolTaskExecutor")
    }

    pub(in crate::evaluate) fn boot_scheduler(&mut self) -> Value<'a> {
        self.built_by_boot("SimpleAsyncTaskScheduler", "ThreadPoolTaskScheduler")
    }

    /// The project can put a builder of its own in place of Boot's.
    fn built_by_boot(&mut self, with_virtual_threads: &str, otherwise: &str) -> Value<'a> {
        let product = if self.around.has_virtual_threads {
            with_virtual_threads
        } else {
            otherwise
        };
        let builders = Vec::from_iter(
            BUILDERS
                .iter()
                .filter(|(_, built, _)| *built == product)
                .map(|(builder, ..)| *builder),
        );
        let own = self
            .around
            .beans
            .iter()
            .position(|bean| builders.iter().any(|builder| bean.declared.is(builder)));
        let builder = match own {
            Some(index) => self.bean(index),
            None => self.injected_builder(builders[0]).unwrap_or(Value::Null),
        };
        self.call_on(builder, Invocation::by_spring("build", []))
    }

    pub(super) fn call_framework(
        &mut self,
        id: usize,
        call: &Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        let class = self.objects[id].library.as_str();
        match (class, call.name, call.argument(0)) {
            ("Runtime", "availableProcessors", _) => Some(self.processors()),
            ("Environment", "getProperty" | "getRequiredProperty", Value::Text(key, _)) => {
                let (ty, default) = match call.argument(1) {
                    Value::Type(ty) => (
                        ty.simple_name()
                            .replace("Int", "int")
                            .replace("integer", "int"),
                        call.argument(2),
                    ),
                    default => (String::new(), default),
                };
                Some(convert(&ty, self.configured(&key).unwrap_or(default)))
            }
            ("BeanFactory", "getBean", wanted) => {
                let (wanted, qualifier) = match wanted {
                    Value::Type(ty) => (Some(ty), None),
                    Value::Text(name, None) => (None, Some(name.to_string())),
                    _ => return None,
                };
                let name = "the result of getBean".into();
                Some(Value::Injected(Rc::new(Injection {
                    wanted,
                    qualifier,
                    name,
                })))
            }
            _ => {
                let (_, product, _) = BUILDERS.iter().find(|(builder, ..)| *builder == class)?;
                Some(self.call_builder(id, product, call))
            }
        }
    }

    fn call_builder(&mut self, id: usize, product: &str, call: &Invocation<'a, '_>) -> Value<'a> {
        let product = match (call.name, call.argument(0)) {
            ("getObject" | "getIfAvailable" | "getIfUnique", _) => return Value::Object(id),
            ("build", Value::Type(subclass)) => {
                let made = self.allocate(&subclass, call.origin.clone());
                self.construct(made, subclass.class(), Vec::new());
                Value::Object(made)
            }
            ("build", _) => Value::Object(self.allocate_library(product, call.origin.clone())),
            ("configure", given) => given,
            _ => return self.changed_builder(id, call),
        };
        let Value::Object(made) = product else {
            return product;
        };
        self.objects[made].holders.extend(call.caller);
        let mut properties = Vec::from_iter(self.objects[id].properties.clone());
        // Customizers come last, and so override the rest.
        properties.sort_by_key(|(name, _)| (name.starts_with(CUSTOMIZER), name.clone()));
        for (name, (value, origin)) in properties {
            if name == "keepAlive" {
                let seconds = self.call_on(value, Invocation::by_spring("toSeconds", []));
                self.set_property(made, "keepAliveSeconds", seconds, origin);
            } else if !name.starts_with(CUSTOMIZER) {
                self.set_property(made, &name, value, origin);
            } else {
                self.call_on(value, Invocation::by_spring("customize", [product.clone()]));
            }
        }
        product
    }

    /// A builder never changes. Each of its methods gives a new one.
    fn changed_builder(&mut self, id: usize, call: &Invocation<'a, '_>) -> Value<'a> {
        let copy = self.allocate_library(&self.objects[id].library.clone(), call.origin.clone());
        self.objects[copy].properties = self.objects[id].properties.clone();
        if call.name == "customizers" {
            self.objects[copy]
                .properties
                .retain(|name, _| !name.starts_with(CUSTOMIZER));
        }
        if matches!(call.name, "customizers" | "additionalCustomizers") {
            for (_, customizer) in &call.arguments {
                self.add_customizer(copy, customizer.clone());
            }
        } else if call.is_from_kotlin() && !super::members::is_writable(call.name) {
            return self.not_followed(call.clone());
        } else {
            self.set_property(copy, call.name, call.argument(0), call.origin.clone());
        }
        Value::Object(copy)
    }
}
