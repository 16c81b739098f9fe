//! `<task:executor>` and `<task:scheduler>`.

use crate::config::Origin;
use crate::evaluate::arithmetic::{binary, convert};
use crate::evaluate::{Evaluator, Value};
use crate::source::{Operator, XmlElement};

impl<'a> Evaluator<'a, '_> {
    pub(in crate::evaluate) fn xml_task(
        &mut self,
        element: &XmlElement,
        origin: &Origin,
    ) -> Value<'a> {
        let mut attribute = |text: &Option<String>| {
            text.as_deref()
                .filter(|text| !text.trim().is_empty())
                .map(|text| self.template(text))
        };
        let (class, properties) = match element {
            XmlElement::Executor {
                pool_size,
                queue_capacity,
                rejection_policy,
                ..
            } => {
                let (size, queue, policy) = (
                    attribute(pool_size),
                    attribute(queue_capacity),
                    attribute(rejection_policy),
                );
                let mut properties = size.map_or(Vec::new(), |size| sizes(size, queue.is_some()));
                properties.extend(queue.map(|queue| ("queueCapacity", queue)));
                properties.extend(
                    policy.map(|policy| ("rejectedExecutionHandler", self.xml_policy(policy))),
                );
                ("ThreadPoolTaskExecutor", properties)
            }
            XmlElement::Scheduler { pool_size, .. } => (
                "ThreadPoolTaskScheduler",
                Vec::from_iter(attribute(pool_size).map(|size| ("poolSize", size))),
            ),
            _ => return Value::Null,
        };
        let id = self.allocate_library(class, origin.clone());
        for (name, value) in properties {
            self.set_property(id, name, value, origin.clone());
        }
        Value::Object(id)
    }

    fn xml_policy(&mut self, policy: Value<'a>) -> Value<'a> {
        let Value::Text(name, _) = &policy else {
            return policy;
        };
        self.new_library_object(match &**name {
            "ABORT" => "AbortPolicy",
            "CALLER_RUNS" => "CallerRunsPolicy",
            "DISCARD" => "DiscardPolicy",
            "DISCARD_OLDEST" => "DiscardOldestPolicy",
            _ => return Value::unknown("Spring knows no such rejection-policy"),
        })
    }
}

/// `4` is four threads, and `5-25` is core and max. A range with no queue bound must start at 0,
/// and then means a fixed size whose threads can end.
fn sizes<'a>(size: Value<'a>, has_queue: bool) -> Vec<(&'static str, Value<'a>)> {
    let range = match &size {
        Value::Text(text, origin) => text.split_once('-').map(|(core, max)| {
            [core, max].map(|part| convert("int", Value::Text(part.into(), origin.clone())))
        }),
        _ => None,
    };
    let Some([core, max]) = range else {
        return vec![("corePoolSize", size.clone()), ("maxPoolSize", size)];
    };
    let core = match binary(Operator::Equal, core.clone(), Value::int(0)) {
        _ if has_queue => return vec![("corePoolSize", core), ("maxPoolSize", max)],
        Value::Bool(true) => max.clone(),
        _ => Value::unknown(
            "Spring refuses a pool-size range that starts above 0 and has no queue-capacity",
        ),
    };
    vec![
        ("corePoolSize", core),
        ("maxPoolSize", max),
        ("allowCoreThreadTimeOut", Value::Bool(true)),
    ]
}
