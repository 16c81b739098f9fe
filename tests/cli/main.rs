//! The lab's commands, through the real binary.

mod catalogue;
mod chapter;
mod inspect;
mod lab;
mod limits;
mod load;
mod page_file;
mod play;
mod reports;
mod usage;
