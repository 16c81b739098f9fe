//! What is known about the types of the JDK, Spring and a few libraries, which have no source here.

use super::Type;

/// A type from any other package is not taken for one of these by its name. MyBatis, for one, has
/// an `Executor`, and JetBrains an `@Async`.
const KNOWN_PACKAGES: &[&str] = &[
    "java.",
    "javax.",
    "jakarta.",
    "kotlin",
    "lombok",
    "org.springframework.",
    "tech.jhipster.",
    "io.github.jhipster.",
    "com.alibaba.ttl",
    "com.google.common.",
    "io.micrometer.",
];

impl Type<'_> {
    /// The simple name, if it is a type of the JDK, Spring or another library that is known here.
    pub fn known_name(&self) -> Option<&str> {
        let Self::Library { name, package } = self else {
            return None;
        };
        // A capital starts the name of an outer class, as in `ThreadPoolExecutor.AbortPolicy`.
        let is_known = !package.starts_with(char::is_lowercase)
            || KNOWN_PACKAGES
                .iter()
                .any(|known| package.starts_with(known));
        is_known.then_some(name)
    }

    /// Whether it is exactly the library type of this simple name.
    pub fn is(&self, name: &str) -> bool {
        self.known_name() == Some(name)
    }
}

/// Whether one library type is, extends or implements another. For annotations: is annotated with it.
pub(super) fn extends(name: &str, wanted: &str) -> bool {
    name == wanted || parents(name).iter().any(|parent| extends(parent, wanted))
}

fn parents(name: &str) -> &'static [&'static str] {
    match name {
        "ExecutorService"
        | "TaskExecutor"
        | "WrappingExecutor"
        | "DirectExecutor"
        | "LazyTraceExecutor"
        | "DelegatingSecurityContextExecutor" => &["Executor"],
        "ScheduledExecutorService"
        | "AbstractExecutorService"
        | "ThreadPoolExecutor"
        | "ForkJoinPool"
        | "ListeningExecutorService"
        | "ExecutorServiceAdapter"
        | "ThreadPoolExecutorFactoryBean"
        | "ThreadPerTaskExecutor"
        | "WrappingExecutorService"
        | "DelegatingSecurityContextExecutorService" => &["ExecutorService"],
        "ScheduledThreadPoolExecutor" => &["ThreadPoolExecutor", "ScheduledExecutorService"],
        "ListeningScheduledExecutorService"
        | "DelegatingSecurityContextScheduledExecutorService" => &["ScheduledExecutorService"],
        "AsyncTaskExecutor" | "SyncTaskExecutor" | "DelegatingSecurityContextTaskExecutor" => {
            &["TaskExecutor"]
        }
        "AsyncListenableTaskExecutor"
        | "SchedulingTaskExecutor"
        | "ThreadPoolTaskExecutor"
        | "SimpleAsyncTaskExecutor"
        | "ConcurrentTaskExecutor"
        | "DefaultManagedTaskExecutor"
        | "TaskExecutorAdapter"
        | "VirtualThreadTaskExecutor"
        | "DelegatingSecurityContextAsyncTaskExecutor"
        | "DelegatingSecurityContextSchedulingTaskExecutor"
        | "ExceptionHandlingAsyncTaskExecutor" => &["AsyncTaskExecutor"],
        "ThreadPoolTaskScheduler" | "ConcurrentTaskScheduler" | "SimpleAsyncTaskScheduler" => {
            &["AsyncTaskExecutor", "TaskScheduler"]
        }
        "AsyncConfigurerSupport" => &["AsyncConfigurer"],
        "CompletableFuture" | "ListenableFuture" | "FutureTask" | "RunnableFuture"
        | "ScheduledFuture" | "ForkJoinTask" => &["Future"],
        "AsyncResult" | "SettableListenableFuture" | "ListenableFutureTask" => {
            &["ListenableFuture"]
        }
        "DestructionAwareBeanPostProcessor" | "InstantiationAwareBeanPostProcessor" => {
            &["BeanPostProcessor"]
        }

        "Service" | "Repository" | "Controller" | "Configuration" | "ControllerAdvice"
        | "Named" | "ManagedBean" | "JsonComponent" | "MessageEndpoint" => &["Component"],
        "RestController" => &["Controller"],
        "RestControllerAdvice" => &["ControllerAdvice"],
        "AutoConfiguration" | "SpringBootConfiguration" | "EnableWebSecurity" => &["Configuration"],
        "SpringBootApplication" => &[
            "SpringBootConfiguration",
            "EnableAutoConfiguration",
            "ComponentScan",
        ],
        "SpringCloudApplication" => &["SpringBootApplication"],
        "TransactionalEventListener" => &["EventListener"],
        "ApplicationModuleListener" => &["Async", "Transactional", "TransactionalEventListener"],
        _ => &[],
    }
}
