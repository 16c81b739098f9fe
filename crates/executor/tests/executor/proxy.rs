use std::fmt::Display;
use std::num::ParseIntError;
use std::str::FromStr;
use std::sync::Arc;

use bounded_executor::{BoxError, Executor, Executors, RegistryError, TaskError, proxy};

use crate::support::*;

type Parsed = Result<u32, ParseIntError>;

#[derive(Debug, PartialEq)]
struct Service;

#[proxy("io")]
impl Service {
    const WIDTH: usize = 2;

    #[submit]
    fn inherited(&self) -> String {
        thread_name()
    }

    #[submit("cpu")]
    fn overridden(self: &Arc<Self>) -> String {
        #![allow(clippy::unused_self)]
        thread_name()
    }

    #[submit("")]
    async fn reset(&self) -> String {
        thread_name()
    }

    fn unmarked(&self) -> String {
        self.inherited()
    }

    #[submit]
    async fn parse(&self, text: &'static str) -> Result<u32, ParseIntError> {
        text.parse()
    }

    #[submit]
    async fn boxed(
        &self,
        measure: Box<dyn Fn(&str) -> usize + Send>,
    ) -> Result<&'static str, BoxError> {
        Ok(["none", "one", "two"][measure("ab")])
    }

    #[submit(fallible)]
    fn aliased(&self) -> Parsed {
        "x".parse()
    }

    #[submit(infallible)]
    fn plain(&self) -> Result<(), u8> {
        Err(1)
    }

    #[submit(detached)]
    fn secret(&self, password: String) -> anyhow::Result<()> {
        anyhow::bail!("{} letters", password.len())
    }

    #[submit(detached, arguments)]
    async fn r#type(&self, order: u64, mut label: String) {
        label.push('!');
        panic!("{order} {label}");
    }

    #[submit]
    fn shapes(
        self: Arc<Self>,
        (a, b): (u8, u8),
        _: (),
        target: fn(&str) -> &str,
    ) -> (Arc<Self>, [u8; Self::WIDTH], String) {
        (self, [a, b], target(" x ").into())
    }

    #[cfg(false)]
    #[submit("absent")]
    fn compiled_out(&self) {}
}

fn executors() -> Executors {
    let pools = ["io", "cpu", "taskExecutor"]
        .map(|name| Executor::builder(name).threads(1).build().unwrap());
    Executors::new(pools).unwrap()
}

#[tokio::test]
async fn a_methods_executor_overrides_the_types_and_unmarked_methods_stay_on_the_caller() {
    let service = ServiceProxy::new(Service, &executors()).unwrap().clone();
    assert_eq!(service.inherited().unwrap().await.unwrap(), "io-1");
    assert_eq!(service.overridden().unwrap().await.unwrap(), "cpu-1");
    assert_eq!(
        service.reset().await.unwrap().await.unwrap(),
        "taskExecutor-1"
    );
    assert_eq!(
        [
            service.unmarked(),
            ServiceProxy::target(&service).inherited()
        ],
        [thread_name(), thread_name()]
    );
}

#[tokio::test]
async fn a_result_becomes_the_handles_value_and_error() {
    let service = ServiceProxy::new(Arc::new(Service), &executors()).unwrap();
    assert_eq!(service.parse("7").await.unwrap().await.unwrap(), 7);
    assert!(matches!(
        service.parse("x").await.unwrap().await,
        Err(TaskError::Failed(ParseIntError { .. }))
    ));
    assert!(matches!(
        service.aliased().unwrap().await,
        Err(TaskError::Failed(_))
    ));
    assert_eq!(service.plain().unwrap().await.unwrap(), Err(1));
    assert_eq!(
        service
            .shapes((1, 2), (), str::trim)
            .unwrap()
            .await
            .unwrap(),
        (Arc::new(Service), [1, 2], "x".into())
    );
}

#[tokio::test]
async fn a_detached_failure_has_the_method_the_cause_and_only_opted_in_arguments() {
    let (io, failures) = with_failures(Executor::builder("io").threads(1));
    let service = ServiceProxy::new(
        Service,
        &Executors::new([io.clone()])
            .unwrap()
            .with_alias("cpu", "io")
            .unwrap(),
    )
    .unwrap();
    service.secret("hunter2".into()).unwrap();
    service.r#type(31, "gift".into()).await.unwrap();
    finish(&io);
    let failures: Vec<_> = failures
        .try_iter()
        .map(|failure| failure.to_string())
        .collect();
    let typed = r#"type(order: 31, label: "gift") failed on executor "io": panicked: 31 gift!"#;
    assert_eq!(
        failures,
        [r#"secret failed on executor "io": 7 letters"#, typed]
    );
    assert!(
        service
            .inherited()
            .unwrap_err()
            .to_string()
            .contains("it is shut down")
    );
}

#[test]
fn an_unknown_executor_fails_when_the_proxy_is_built() {
    let only_io = Executors::new([Executor::builder("io").build().unwrap()]).unwrap();
    assert!(
        matches!(ServiceProxy::new(Service, &only_io), Err(RegistryError::Unknown { name, .. }) if name == "cpu")
    );
}

#[tokio::test]
async fn the_same_proxy_targets_a_thread_per_task_and_tokio() {
    let threads = Executor::builder("io").thread_per_task(1).build().unwrap();
    let tasks = Executor::builder("cpu")
        .tokio_tasks(tokio::runtime::Handle::current(), 1)
        .build()
        .unwrap();
    let service = ServiceProxy::new(
        Service,
        &Executors::new([threads, tasks])
            .unwrap()
            .with_default("cpu")
            .unwrap(),
    )
    .unwrap();
    assert_eq!(
        [
            service.inherited().unwrap().await.unwrap(),
            service.inherited().unwrap().await.unwrap()
        ],
        ["io-1", "io-2"]
    );
    assert_eq!(service.reset().await.unwrap().await.unwrap(), thread_name());
    assert_ne!(service.overridden().unwrap().await.unwrap(), thread_name());
}

mod generic {
    use super::*;

    pub struct Store<T, const N: usize>(pub [T; N]);

    impl<T, const N: usize> AsRef<[T]> for Store<T, N> {
        fn as_ref(&self) -> &[T] {
            &self.0
        }
    }

    #[proxy(name = Remote)]
    impl<T: Clone, const N: usize> Store<T, N>
    where
        T: Display,
        Self: AsRef<[T]>,
    {
        #[submit]
        pub fn get(&self, index: usize) -> Option<T> {
            self.0.get(index).cloned()
        }

        #[submit]
        pub fn convert<U: FromStr>(&self) -> Result<U, U::Err> {
            self.0[0].to_string().parse()
        }

        #[submit]
        pub async fn count(&self, keep: impl Fn(&T) -> bool) -> usize {
            self.0.iter().filter(|item| keep(item)).count()
        }
    }
}

#[tokio::test]
async fn generic_types_and_methods_are_proxied() {
    let store = generic::Remote::new(generic::Store(["1", "22"]), &executors()).unwrap();
    assert_eq!(store.get(1).unwrap().await.unwrap(), Some("22"));
    assert_eq!(store.convert::<f32>().unwrap().await.unwrap(), 1.0);
    assert_eq!(
        store
            .count(|item| item.len() == 2)
            .await
            .unwrap()
            .await
            .unwrap(),
        1
    );
}

#[test]
#[cfg_attr(miri, ignore = "runs the compiler")]
fn misuse_says_what_to_write() {
    let cases = trybuild::TestCases::new();
    cases.compile_fail("tests/ui/*.rs");
    cases.pass("tests/ui/accepted/*.rs");
}

#[tokio::test]
async fn an_async_call_can_be_made_from_a_spawned_task() {
    let service = ServiceProxy::new(Service, &executors()).unwrap();
    let calls = async move {
        (
            service.parse("7").await.unwrap().await.unwrap(),
            service.boxed(Box::new(str::len)).await.unwrap().await,
        )
    };
    assert!(matches!(tokio::spawn(calls).await.unwrap(), (7, Ok("two"))));
}
