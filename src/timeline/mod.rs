//! What happened during an experiment or a script, in order, and the picture that is drawn from it.
//!
//! `recorder` turns the executors' events into the `entries` of a [`Timeline`]. `chart` lays a
//! timeline out in lanes and columns, and `html` draws that. The lab and `play` both use them.

mod chart;
mod entries;
mod html;
mod recorder;

pub use entries::Timeline;
use entries::{Entry, EntryKind, TaskId, ThreadKind};
pub use html::picture;
use recorder::MAX_EVENTS;
pub use recorder::Recorder;
