//! The real members of the modelled pools. Kotlin can add others from a file that is not read, so a
//! pool on which any other is used becomes unknown.

use crate::evaluate::calls::{Invocation, call_not_followed};
use crate::evaluate::{Evaluator, Value};
use crate::settled::Unknown;

/// The writable properties of the pools and of Boot's builders.
const PROPERTIES: &str = "acceptTasksAfterContextClose allowCoreThreadTimeOut applicationContext \
    awaitTermination awaitTerminationMillis awaitTerminationPeriod awaitTerminationSeconds beanName \
    cancelRemainingTasksOnClose clock concurrencyLimit continueExistingPeriodicTasksAfterShutdownPolicy \
    corePoolSize daemon errorHandler executeExistingDelayedTasksAfterShutdownPolicy \
    exposeUnconfigurableExecutor keepAlive keepAliveSeconds maxPoolSize maximumPoolSize phase poolSize \
    prestartAllCoreThreads queueCapacity rejectTasksWhenLimitReached rejectedExecutionHandler \
    removeOnCancelPolicy strictEarlyShutdown targetTaskExecutor taskDecorator taskTerminationTimeout \
    threadFactory threadGroup threadGroupName threadNamePrefix threadPriority virtualThreads \
    waitForTasksToCompleteOnShutdown";
/// Their other methods, by the number of arguments. Each has a model, or changes no setting.
const METHODS: [&str; 5] = [
    "afterPropertiesSet allowsCoreThreadTimeOut close destroy hashCode initialize initiateShutdown \
        prestartAllCoreThreads prestartCoreThread purge shutdown shutdownNow start stop toString",
    "allowCoreThreadTimeOut createThread equals execute invokeAll invokeAny newThread remove stop \
        submit submitCompletable submitListenable",
    "awaitTermination execute schedule scheduleAtFixedRate scheduleWithFixedDelay setKeepAliveTime submit",
    "invokeAll invokeAny schedule scheduleAtFixedRate scheduleWithFixedDelay",
    "scheduleAtFixedRate scheduleWithFixedDelay",
];
/// Kotlin's own functions. Inside `apply`, a call of one looks like a call on the pool.
const KOTLIN_FUNCTIONS: &str = "assert check checkNotNull error listOf mapOf max maxOf min minOf print \
    println repeat require requireNotNull runCatching setOf";

fn lists(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

pub fn is_writable(property: &str) -> bool {
    lists(PROPERTIES, property)
}

impl<'a> Evaluator<'a, '_> {
    fn pool_id(&self, value: &Value<'a>) -> Option<usize> {
        match value {
            Value::Object(id) if !super::settings(&self.objects[*id].library).is_empty() => {
                Some(*id)
            }
            _ => None,
        }
    }

    pub(in crate::evaluate) fn is_pool_method(
        &self,
        target: &Value<'a>,
        call: &Invocation<'a, '_>,
    ) -> bool {
        let count = call.arguments.len();
        let is_setter = count == 1 && call.property("set").is_some_and(|name| is_writable(&name));
        self.pool_id(target).is_some()
            && (is_setter
                || METHODS
                    .get(count)
                    .is_some_and(|names| lists(names, call.name)))
    }

    /// Makes the value's settings unknown, if it is a pool.
    pub(in crate::evaluate) fn may_change_pool(&mut self, value: &Value<'a>, why: Unknown) {
        let value = self.force(value.clone());
        if let Some(id) = self.pool_id(&value) {
            self.objects[id].escaped = Some(why);
        }
    }

    /// Checks a call that no source answers. Java can call only real methods, so there the one
    /// danger is an overload in a subclass that could not be chosen.
    pub(super) fn check_call(&mut self, target: &Value<'a>, call: &Invocation<'a, '_>) {
        let is_getter =
            call.arguments.is_empty() && call.property("get").or(call.property("is")).is_some();
        let is_harmless =
            is_getter || self.is_pool_method(target, call) || lists(KOTLIN_FUNCTIONS, call.name);
        if !is_harmless && (call.is_from_kotlin() || !self.methods_of(target, call.name).is_empty())
        {
            self.may_change_pool(target, call_not_followed(call.name));
        }
    }

    /// Checks an assignment to a property that no source declares. Kotlin calls `daemon` `isDaemon`.
    pub(in crate::evaluate) fn check_setter(&mut self, id: usize, name: &str) {
        let flag = Invocation::by_spring(name, []).property("is");
        if !is_writable(flag.as_deref().unwrap_or(name)) {
            let why = Unknown::because(format!("the setter of {name} is not followed"));
            self.may_change_pool(&Value::Object(id), why);
        }
    }
}
