//! `load` offers the real executor open-loop traffic, and measures what becomes of it. `size`
//! proposes settings for such traffic, and confirms them in the same way.
//!
//! `command` turns the options, and what `configured` finds in a project, into a `sweep` of
//! `scenario`s. Each becomes an `active_run`. In it the `generator` follows the `arrivals`, each
//! `request` submits a `task` that does the `work`, and both share the `connections`. The `meter`
//! times them, and the `pool_watcher` follows the queue and the threads. The figures end up in a
//! `run`, which is judged for its `bottleneck` and against a `goal`, and `report` prints them.

mod active_run;
mod arrivals;
mod bottleneck;
mod command;
mod configured;
mod connections;
mod gate;
mod generator;
mod goal;
mod histogram;
mod meter;
mod options;
mod pool_watcher;
mod report;
mod request;
mod run;
mod scenario;
mod settings;
pub mod size;
mod sweep;
mod task;
mod values;
mod work;

pub use command::run;
use histogram::Percentiles;
pub use options::LoadOptions;
use pool_watcher::{MAX_QUEUE_LEN, MAX_THREADS, MAX_VIRTUAL_THREADS};
use run::{Run, StopReason};
use scenario::{Pool, Scenario, Threads, Traffic};
use work::Work;
