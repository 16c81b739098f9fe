//! `load`: offers the real executor open-loop traffic, and measures what becomes of it.
//!
//! `command` makes an `active_run` for each rate. In it, the `generator` submits `work` on a
//! schedule, the `meter` times the tasks, and the `pool_watcher` follows the queue and the threads.
//! The figures end up in a `run`, and `report` prints those as text, JSON or HTML.

mod active_run;
mod command;
mod generator;
mod meter;
mod options;
mod pool_watcher;
mod report;
mod run;
mod work;

use active_run::ActiveRun;
pub use command::run;
use meter::Percentiles;
pub use options::LoadOptions;
use pool_watcher::{MAX_QUEUE_LEN, MAX_THREADS};
use run::{Run, StopReason};
use work::{PreparedWork, Work};
