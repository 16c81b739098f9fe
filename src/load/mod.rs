//! Offers the real executor open-loop traffic, and measures what becomes of it.

mod backlog;
mod command;
mod generator;
mod meter;
mod options;
mod report;
mod run;
mod trial;
mod work;

pub use backlog::{MOST_QUEUED, MOST_THREADS};
pub use command::run;
pub use meter::Percentiles;
pub use options::LoadOptions;
pub use run::{Ending, Run};
pub use trial::Trial;
pub use work::{Body, Work};
