//! The lab's commands, through the real binary.

mod chapter;
mod lab;
mod play;
mod usage;
