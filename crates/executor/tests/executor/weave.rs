use std::fmt::Display;
use std::num::ParseIntError;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};

use bounded_executor::{Executor, Executors, RegistryError, TaskError, weave};

use crate::support::*;

struct Service {
    executors: ServiceExecutors,
}

#[weave("io")]
impl Service {
    fn start(executors: &Executors) -> Result<Arc<Self>, RegistryError> {
        let executors = ServiceExecutors::new(executors)?;
        Ok(Arc::new(Self { executors }))
    }

    #[submit]
    fn inherited(self: &Arc<Self>) -> String {
        #![allow(clippy::unused_self)]
        thread_name()
    }

    #[submit("cpu")]
    fn target(self: Arc<Self>, (a, b): (u8, u8), executors: u8) -> (String, u8) {
        (thread_name(), a + b + executors)
    }

    fn unmarked(self: &Arc<Self>) -> [String; 2] {
        [thread_name(), self.inherited().unwrap().join().unwrap()]
    }

    #[submit]
    async fn parse(self: Arc<Self>, text: String) -> Result<u32, ParseIntError> {
        text.parse()
    }

    #[submit(detached, arguments)]
    async fn r#type(self: &Arc<Self>, order: u64, mut label: String) -> anyhow::Result<()> {
        label.push('!');
        anyhow::bail!("{order} {label}")
    }

    #[submit]
    fn descend(self: &Arc<Self>, depth: u8) -> anyhow::Result<Vec<String>> {
        let mut threads = vec![thread_name()];
        if depth > 0 {
            match self.descend(depth - 1)?.join() {
                Ok(below) => threads.extend(below),
                Err(TaskError::Deadlock { .. }) => threads.push("deadlock".into()),
                Err(other) => anyhow::bail!("{other}"),
            }
        }
        Ok(threads)
    }

    #[submit]
    async fn descend_async(self: &Arc<Self>, depth: u8) -> Vec<String> {
        let mut threads = vec![thread_name()];
        if depth > 0 {
            let below = self.descend_async(depth - 1).await.unwrap();
            threads.extend(below.await.unwrap());
        }
        threads
    }

    #[submit(detached)]
    fn count_down(self: &Arc<Self>, from: u8, start: Receiver<()>, counted: Sender<u8>) {
        start.recv().unwrap_err();
        counted.send(from).unwrap();
        if from > 0 {
            self.count_down(from - 1, start, counted).unwrap();
        }
    }

    #[cfg(false)]
    #[submit("absent")]
    fn inherited(self: &Arc<Self>) {}
}

fn executors(threads: usize) -> Executors {
    let pools = ["io", "cpu"].map(|name| Executor::builder(name).threads(threads).build().unwrap());
    Executors::new(pools).unwrap()
}

fn service(threads: usize) -> Arc<Service> {
    Service::start(&executors(threads)).unwrap()
}

#[test]
fn calls_from_outside_and_on_self_are_submitted() {
    let service = service(1);
    assert_eq!(service.inherited().unwrap().join().unwrap(), "io-1");
    assert_eq!(service.unmarked(), [thread_name(), "io-1".into()]);
    let overridden = service.target((1, 2), 3).unwrap();
    assert_eq!(overridden.join().unwrap(), ("cpu-1".into(), 6));
}

#[test]
fn each_object_has_its_own_executors() {
    let other = Executors::new([Executor::builder("other").build().unwrap()]).unwrap();
    let other = other.with_alias("io", "").unwrap().with_alias("cpu", "");
    let services = [service(1), Service::start(&other.unwrap()).unwrap()];
    let threads = services.map(|service| service.inherited().unwrap().join().unwrap());
    assert_eq!(threads, ["io-1", "other-1"]);
}

#[test]
fn an_unknown_executor_fails_before_the_object_exists() {
    let only_io = Executors::new([Executor::builder("io").build().unwrap()]).unwrap();
    let built = ServiceExecutors::new(&only_io);
    assert!(matches!(built, Err(RegistryError::Unknown { name, .. }) if name == "cpu"));
}

#[tokio::test]
async fn a_result_becomes_the_handles_value_and_error() {
    let parse = |text: &str| tokio::spawn(service(1).parse(text.into()));
    assert_eq!(parse("7").await.unwrap().unwrap().await.unwrap(), 7);
    let failed = parse("x").await.unwrap().unwrap().await;
    assert!(matches!(
        failed,
        Err(TaskError::Failed(ParseIntError { .. }))
    ));
}

#[tokio::test]
async fn a_detached_failure_has_the_name_as_written_and_a_refusal_reaches_the_caller() {
    let (io, failures) = with_failures(Executor::builder("io").threads(1));
    let executors = Executors::new([io.clone()]).unwrap();
    let service = Service::start(&executors.with_alias("cpu", "io").unwrap()).unwrap();
    service.r#type(31, "gift".into()).await.unwrap();
    finish(&io);
    assert_eq!(
        failures.try_recv().unwrap().to_string(),
        r#"type(order: 31, label: "gift") failed on executor "io": 31 gift!"#
    );
    let refusal = service.inherited().unwrap_err().to_string();
    assert!(refusal.contains("it is shut down"), "{refusal}");
}

#[tokio::test]
async fn each_recursive_call_is_a_task() {
    let threads = ["io-1", "io-2", "io-3"];
    assert_eq!(service(3).descend(2).unwrap().await.unwrap(), threads);
    let task = service(3).descend_async(2).await.unwrap();
    assert_eq!(task.await.unwrap(), threads);
}

#[test]
fn joining_deeper_than_the_pool_has_threads_is_reported_as_a_deadlock() {
    let threads = in_time(|| service(1).descend(1).unwrap().join().unwrap());
    assert_eq!(threads, ["io-1", "deadlock"]);
}

#[test]
fn tasks_keep_the_object_and_its_executors_alive() {
    let ((gate, start), (counted, numbers)) = (mpsc::channel(), mpsc::channel());
    service(1).count_down(2, start, counted).unwrap();
    drop(gate);
    assert_eq!(in_time(move || Vec::from_iter(numbers)), [2, 1, 0]);
}

mod generic {
    use super::*;

    pub struct Store<T, const N: usize> {
        pub items: [T; N],
        pub executors: Pools,
    }

    #[weave("cpu", name = Pools)]
    impl<T: Clone + Display, const N: usize> Store<T, N> {
        #[submit]
        pub fn get(self: &Arc<Self>, index: usize) -> Option<T> {
            self.items.get(index).cloned()
        }

        #[submit]
        pub fn convert<U: FromStr>(self: &Arc<Self>) -> Result<U, U::Err> {
            self.items[0].to_string().parse()
        }

        #[submit]
        pub async fn count(self: &Arc<Self>, from: usize, keep: impl Fn(&T) -> bool) -> usize {
            let Some(kept) = self.items.get(from).map(&keep) else {
                return 0;
            };
            let rest = self.count(from + 1, keep).await.unwrap();
            usize::from(kept) + rest.await.unwrap()
        }
    }
}

#[tokio::test]
async fn generic_types_and_methods_are_woven() {
    let store = Arc::new(generic::Store {
        items: ["1", "22"],
        executors: generic::Pools::new(&executors(3)).unwrap(),
    });
    let counted = store.count(0, |item| item.len() == 2).await.unwrap();
    assert_eq!(counted.await.unwrap(), 1);
    assert_eq!(store.get(1).unwrap().await.unwrap(), Some("22"));
    assert_eq!(store.convert::<f32>().unwrap().await.unwrap(), 1.0);
}
