//! Pool scripts: one step a line, played on the real executor.

mod command;
mod html;
mod json;
mod options;
mod parse;
mod played;
mod stage;

pub use command::run;
pub use options::PlayOptions;
pub use parse::{Line, Step, parse};
pub use played::Played;
pub use stage::Stage;

/// The most threads that a script may start.
const MOST_THREADS: usize = 2000;
