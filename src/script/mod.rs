//! Pool scripts: one step a line, played on the real executor.

mod parse;
mod played;
mod stage;

pub use parse::{Line, Step, parse};
pub use played::Played;
pub use stage::Stage;

/// The most threads that a script may start.
const MOST_THREADS: usize = 2000;
