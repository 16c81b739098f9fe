//! The lab's commands, through the real binary.

mod catalogue;
mod chapter;
mod explain;
mod inspect;
mod lab;
mod limits;
mod load;
mod page_file;
mod play;
mod project;
mod reports;
mod search;
mod spring;
mod usage;
