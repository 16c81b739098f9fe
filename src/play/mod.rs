//! `play`: pool scripts, which have one step a line and are played on the real executor.
//!
//! `parse` reads a script, and `player` carries its steps out. A call goes to the proxied `service`;
//! `caller` holds the script's transaction, and `rows` its table. Each `step_result` is compared with
//! its `prediction`, and `command` hands both, as a `played_step`, to the reports: text, `json` and `html`.

mod caller;
mod command;
mod html;
mod json;
mod options;
mod parse;
mod played_step;
mod player;
mod prediction;
mod rows;
mod service;
mod step_result;

pub use command::run;
pub use options::PlayOptions;
use parse::{Line, Step, parse};
use played_step::PlayedStep;
use player::Player;
