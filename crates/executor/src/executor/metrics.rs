//! Prometheus metrics. Counters and gauges are read from snapshots at each scrape, so only the two
//! histograms cost a task anything.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::hooks::{Event, Hooks, Moment, Outcome};
use crate::pool::{Capacity, Pool, SettingsError, Snapshot};

/// The metrics of every executor built with [`Builder::metrics`](crate::Builder::metrics), each
/// under the label `executor`. Serve [`render`](Self::render), or register a clone as a
/// `prometheus_client` collector. Other crates add their families with
/// [`collector`](Self::collector).
///
/// | Metric | Type |
/// | --- | --- |
/// | `executor_submitted_total`, `executor_ran_on_caller_total` | counter |
/// | `executor_ended_total`, by `outcome` | counter |
/// | `executor_running`, `executor_queued`, `executor_queue_length`, `executor_queue_capacity` | gauge |
/// | `executor_threads`, `executor_peak_threads`, `executor_core_threads`, `executor_max_threads` | gauge |
/// | `executor_wait_seconds`, `executor_run_seconds`: from 1 µs to 67 s, in steps of four | histogram |
///
/// ```
/// use bounded_executor::{Executor, Metrics};
///
/// let metrics = Metrics::new();
/// let pool = Executor::builder("orders").metrics(&metrics).build()?;
/// pool.submit(|| ())?.join()?;
/// assert!(metrics.render().contains(r#"executor_submitted_total{executor="orders"} 1"#));
/// # Ok::<(), anyhow::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Metrics {
    executors: Arc<Mutex<Watched>>,
    collectors: Arc<Mutex<Vec<Arc<dyn MetricFamilies>>>>,
}

/// Metric families that another crate adds to a [`Metrics`]: see [`Metrics::collector`].
///
/// It is `prometheus_client`'s `Collector` with a borrowed encoder, so that several can share one.
pub trait MetricFamilies: Any + Send + Sync {
    /// Called at each scrape. The encoder escapes label values, so pass them as they are.
    fn encode(&self, encoder: &mut DescriptorEncoder<'_>) -> fmt::Result;
}

type Watched = BTreeMap<Arc<str>, (Arc<Pool>, Timings)>;

#[derive(Clone)]
struct Timings {
    wait: Histogram,
    run: Histogram,
}

impl Timings {
    fn observe(&self, event: &Event<'_>) {
        match event.moment {
            Moment::Started => self.wait.observe(event.since_previous.as_secs_f64()),
            Moment::Ended(Outcome::Succeeded | Outcome::Failed) => {
                self.run.observe(event.since_previous.as_secs_f64())
            }
            Moment::Submitted | Moment::Ended(_) => {}
        }
    }
}

impl Metrics {
    /// The `Content-Type` of what [`render`](Self::render) returns.
    pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

    /// A set with no executors yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The text for a scrape.
    pub fn render(&self) -> String {
        let (mut registry, mut page) = (Registry::default(), String::new());
        registry.register_collector(Box::new(self.clone()));
        text::encode(&mut page, &registry).expect("writing to a string cannot fail");
        page
    }

    /// The one `T` of this set, which the first call makes and every scrape encodes. Everything that
    /// feeds the same families shares it, so that each family is described once.
    pub fn collector<T: MetricFamilies + Default>(&self) -> Arc<T> {
        // Made outside the lock, because `default` is the caller's code.
        let new = Arc::new(T::default());
        let mut collectors = lock(&self.collectors);
        let known = collectors.iter().find_map(|collector| {
            let collector: Arc<dyn Any + Send + Sync> = collector.clone();
            collector.downcast().ok()
        });
        known.unwrap_or_else(|| {
            collectors.push(new.clone());
            new
        })
    }

    fn watched(&self) -> MutexGuard<'_, Watched> {
        lock(&self.executors)
    }

    /// Adds the observer for the histograms to `hooks`, builds the pool and lists it. An executor
    /// that has been shut down stays listed until another takes its name.
    pub(super) fn watch(
        &self,
        mut hooks: Hooks,
        build: impl FnOnce(Hooks) -> Arc<Pool>,
    ) -> Result<Arc<Pool>, SettingsError> {
        let histogram = || Histogram::new(exponential_buckets(1e-6, 4.0, 14));
        let timings = Timings {
            wait: histogram(),
            run: histogram(),
        };
        let observed = timings.clone();
        hooks
            .observers
            .push(Box::new(move |event| observed.observe(event)));
        let pool = build(hooks);
        let mut watched = self.watched();
        if watched
            .get(&pool.name)
            .is_some_and(|(other, _)| !other.is_shut_down())
        {
            return Err(SettingsError::NameInMetrics(pool.name.to_string()));
        }
        let replaced = watched.insert(Arc::clone(&pool.name), (Arc::clone(&pool), timings));
        // Dropping the replaced pool may drop the user's hooks, so release the lock first.
        drop((watched, replaced));
        Ok(pool)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Scrape<'a> {
    encoder: DescriptorEncoder<'a>,
    executors: Vec<(Arc<str>, Snapshot, Timings)>,
}

impl Scrape<'_> {
    fn family<M: EncodeMetric>(
        &mut self,
        name: &str,
        help: &str,
        read: impl Fn(&Snapshot, &Timings) -> M,
    ) -> fmt::Result {
        let Some((_, snapshot, timings)) = self.executors.first() else {
            return Ok(());
        };
        let mut family = self.encoder.encode_descriptor(
            name,
            help,
            None,
            read(snapshot, timings).metric_type(),
        )?;
        self.executors
            .iter()
            .try_for_each(|(executor, snapshot, timings)| {
                read(snapshot, timings).encode(family.encode_family(&[("executor", &**executor)])?)
            })
    }

    fn gauge(&mut self, name: &str, help: &str, read: fn(&Snapshot) -> f64) -> fmt::Result {
        self.family(name, help, |snapshot, _| ConstGauge::new(read(snapshot)))
    }

    fn outcomes(&mut self) -> fmt::Result {
        let mut family = self.encoder.encode_descriptor(
            "executor_ended",
            "Submissions by outcome.",
            None,
            MetricType::Counter,
        )?;
        for (executor, counts, _) in &self.executors {
            for (outcome, count) in [
                (Outcome::Succeeded, counts.succeeded),
                (Outcome::Failed, counts.failed),
                (Outcome::Refused, counts.refused),
                (Outcome::Discarded, counts.discarded),
                (Outcome::Cancelled, counts.cancelled),
                (Outcome::Abandoned, counts.abandoned),
                (Outcome::TimedOut, counts.timed_out),
            ] {
                let labels = [("executor", &**executor), ("outcome", outcome.as_str())];
                ConstCounter::new(count).encode(family.encode_family(&labels)?)?;
            }
        }
        Ok(())
    }
}

impl Collector for Metrics {
    fn encode(&self, encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let read = |(pool, timings): &(Arc<Pool>, Timings)| {
            (Arc::clone(&pool.name), pool.snapshot(), timings.clone())
        };
        let executors = self.watched().values().map(read).collect();
        let mut scrape = Scrape { encoder, executors };
        scrape.family("executor_submitted", "Submissions.", |now, _| {
            ConstCounter::new(now.submitted)
        })?;
        scrape.outcomes()?;
        scrape.family(
            "executor_ran_on_caller",
            "Tasks run by their caller.",
            |now, _| ConstCounter::new(now.ran_on_caller),
        )?;
        scrape.gauge("executor_running", "Tasks inside their body.", |now| {
            now.running as f64
        })?;
        scrape.gauge("executor_queued", "Tasks waiting to start.", |now| {
            now.queued as f64
        })?;
        scrape.gauge("executor_queue_length", "Filled queue slots.", |now| {
            now.queue_len as f64
        })?;
        scrape.gauge("executor_queue_capacity", "Queue slots.", |now| {
            match now.queue {
                Capacity::Bounded(slots) => slots as f64,
                Capacity::Unbounded => f64::INFINITY,
            }
        })?;
        scrape.gauge("executor_threads", "Threads in the pool.", |now| {
            now.threads as f64
        })?;
        scrape.gauge("executor_peak_threads", "Most threads at once.", |now| {
            now.peak_threads as f64
        })?;
        scrape.gauge("executor_core_threads", "The core size.", |now| {
            now.core as f64
        })?;
        scrape.gauge("executor_max_threads", "The maximum size.", |now| {
            now.max as f64
        })?;
        scrape.family(
            "executor_wait_seconds",
            "From submission to start.",
            |_, timings| timings.wait.clone(),
        )?;
        scrape.family(
            "executor_run_seconds",
            "From start to end.",
            |_, timings| timings.run.clone(),
        )?;
        let collectors = lock(&self.collectors).clone();
        collectors
            .iter()
            .try_for_each(|collector| collector.encode(&mut scrape.encoder))
    }
}

impl fmt::Debug for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.watched().keys()).finish()
    }
}
