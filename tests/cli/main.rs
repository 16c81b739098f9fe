//! The lab's commands, through the real binary.

mod catalogue;
mod chapter;
mod inspect;
mod lab;
mod load;
mod play;
mod reports;
mod usage;
