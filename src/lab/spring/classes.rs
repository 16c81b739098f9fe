//! The list of the Java classes in tests/spring.

use super::JavaClass;

macro_rules! class {
    ($name:literal, $class:literal) => {
        class!($name, file concat!("tests/spring/src/main/java/chapter31/experiments/", $class, ".java"))
    };
    ($name:literal, file $file:expr) => {
        JavaClass {
            name: $name,
            file: $file,
            source: include_str!(concat!("../../../", $file)),
        }
    };
}

static CLASSES: &[JavaClass] = &[
    class!("qualified-executor", "QualifiedExecutor"),
    class!("self-invocation", "SelfInvocation"),
    class!("saturation", "Saturation"),
    class!("failures", "Failures"),
    class!("transaction", "Transaction"),
    class!("termination", "Termination"),
    class!("zero-queue", "ZeroQueue"),
    class!("caller-runs", "CallerRuns"),
    class!("independent-commit", "IndependentCommit"),
    class!("cancellation", "Cancellation"),
    class!("inner-future", "InnerFuture"),
    class!("connection-starvation", "ConnectionStarvation"),
    class!("outbox", "Outbox"),
    class!("executor-choice", "ExecutorChoice"),
    class!("growth", "Growth"),
    class!("unbounded-queue", "UnboundedQueue"),
    class!("policies", "Policies"),
    class!("unproxied-calls", "UnproxiedCalls"),
    class!("weaving", "Weaving"),
    class!("unread-failure", "UnreadFailure"),
    class!("context", "Context"),
    class!("composition", "Composition"),
    class!("isolation", "Isolation"),
    class!("graceful-shutdown", "GracefulShutdown"),
    class!("metrics", "Metrics"),
    class!("alternatives", "Alternatives"),
    // Spring only, in the order that `list` uses.
    class!("method-modifiers", "MethodModifiers"),
    class!("proxy-kinds", "ProxyKinds"),
    class!("not-enabled", "NotEnabled"),
    class!("return-types", "ReturnTypes"),
    class!("configurer-pool", "ConfigurerPool"),
    class!("request-context", "RequestContext"),
    class!("async-controller", "AsyncController"),
    class!("interrupts", "Interrupts"),
    class!("virtual-threads", "VirtualThreads"),
    class!("own-pool-deadlock", "OwnPoolDeadlock"),
];

pub fn classes() -> impl Iterator<Item = &'static JavaClass> {
    CLASSES.iter()
}

/// The Java of the experiment with this name.
pub fn class(name: &str) -> Option<&'static JavaClass> {
    classes().find(|class| class.name == name)
}
