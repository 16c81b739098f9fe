//! The pool's Prometheus metrics. A scrape reads counts in memory, and takes no lease.

use std::collections::btree_map::{BTreeMap, Entry};
use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bounded_executor::{MetricFamilies, Metrics};
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};

use super::Pool;
use super::holders::Holders;
use super::idle::IdleCount;
use crate::sync::lock;

/// Lists one pool in a [`Metrics`] until dropped.
pub(super) struct PoolMetrics {
    metrics: Metrics,
    name: Arc<str>,
    readings: Arc<Readings>,
}

/// What a scrape reads of one pool. It owns neither the pool nor a connection.
struct Readings {
    holders: Holders,
    idle: IdleCount,
    max_connections: usize,
    waiters: AtomicUsize,
    waits: Histogram,
    timeouts: AtomicU64,
}

/// Counts as one waiter until dropped.
pub(super) struct Waiter<'a>(&'a AtomicUsize);

impl Pool {
    /// Lists the pool in `metrics`. False if another pool has that name there.
    pub fn export(&mut self, metrics: &Metrics, name: &str) -> bool {
        let (name, pools) = (Arc::from(name), metrics.collector::<Pools>());
        let mut pools = lock(&pools.0);
        let Entry::Vacant(entry) = pools.entry(Arc::clone(&name)) else {
            return false;
        };
        let readings = entry.insert(Arc::new(Readings {
            holders: self.holders.clone(),
            idle: self.idle.count(),
            max_connections: self.settings.max_connections,
            waiters: AtomicUsize::new(0),
            waits: Histogram::new(exponential_buckets(1e-6, 4.0, 14)),
            timeouts: AtomicU64::new(0),
        }));
        self.metrics = Some(PoolMetrics {
            metrics: metrics.clone(),
            name,
            readings: Arc::clone(readings),
        });
        true
    }

    /// Where the pool is exported, and its value for the label `database`.
    pub fn metrics(&self) -> Option<(&Metrics, &Arc<str>)> {
        let exported = self.metrics.as_ref()?;
        Some((&exported.metrics, &exported.name))
    }

    fn readings(&self) -> Option<&Readings> {
        Some(&self.metrics.as_ref()?.readings)
    }

    pub(super) fn count_waiter(&self) -> Option<Waiter<'_>> {
        let waiters = &self.readings()?.waiters;
        waiters.fetch_add(1, Relaxed);
        Some(Waiter(waiters))
    }

    pub(super) fn record_wait(&self, wait: Option<Duration>) {
        if let Some((readings, wait)) = self.readings().zip(wait) {
            readings.waits.observe(wait.as_secs_f64());
        }
    }

    pub(super) fn count_timeout(&self) {
        if let Some(readings) = self.readings() {
            readings.timeouts.fetch_add(1, Relaxed);
        }
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

impl Drop for PoolMetrics {
    fn drop(&mut self) {
        lock(&self.metrics.collector::<Pools>().0).remove(&self.name);
    }
}

/// Every pool of one [`Metrics`], by name.
#[derive(Default)]
struct Pools(Mutex<BTreeMap<Arc<str>, Arc<Readings>>>);

struct Scrape<'a, 'b> {
    encoder: &'a mut DescriptorEncoder<'b>,
    pools: BTreeMap<Arc<str>, Arc<Readings>>,
}

impl Scrape<'_, '_> {
    fn family<M: EncodeMetric>(
        &mut self,
        name: &str,
        help: &str,
        read: impl Fn(&Readings) -> M,
    ) -> fmt::Result {
        let values: Vec<M> = self.pools.values().map(|pool| read(pool)).collect();
        let Some(kind) = values.first().map(M::metric_type) else {
            return Ok(());
        };
        let mut family = self.encoder.encode_descriptor(name, help, None, kind)?;
        for (database, value) in self.pools.keys().zip(values) {
            value.encode(family.encode_family(&[("database", &**database)])?)?;
        }
        Ok(())
    }

    fn gauge(&mut self, name: &str, help: &str, read: fn(&Readings) -> usize) -> fmt::Result {
        self.family(name, help, |pool| ConstGauge::new(read(pool) as i64))
    }
}

impl MetricFamilies for Pools {
    fn encode(&self, encoder: &mut DescriptorEncoder<'_>) -> fmt::Result {
        let pools = lock(&self.0).clone();
        let mut scrape = Scrape { encoder, pools };
        scrape.gauge("database_leases", "Connections lent out.", |pool| {
            pool.holders.count()
        })?;
        scrape.gauge("database_idle_connections", "Idle connections.", |pool| {
            pool.idle.get()
        })?;
        scrape.gauge("database_max_connections", "The pool's size.", |pool| {
            pool.max_connections
        })?;
        scrape.gauge("database_waiters", "Callers waiting for a lease.", |pool| {
            pool.waiters.load(Relaxed)
        })?;
        scrape.family(
            "database_lease_wait_seconds",
            "From asking for a lease to having a connection.",
            |pool| pool.waits.clone(),
        )?;
        scrape.family(
            "database_lease_timeouts",
            "Waits for a lease that ran out of time.",
            |pool| ConstCounter::new(pool.timeouts.load(Relaxed)),
        )
    }
}
