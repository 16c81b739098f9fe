//! `play`: pool scripts, which have one step a line and are played on the real executor.
//!
//! `parse` reads a script, and `player` carries its steps out. `command` hands each result, as a
//! `played_step`, to the reports: text, `json` and `html`.

mod command;
mod html;
mod json;
mod options;
mod parse;
mod played_step;
mod player;

pub use command::run;
pub use options::PlayOptions;
use parse::{Line, Step, parse};
use played_step::PlayedStep;
use player::Player;
