//! One task, from the work that the user passes in to the result that its handle yields.
//!
//! [`work`] splits what was submitted into a label and a body. [`entry`] stores those until the
//! task starts. [`run`] wraps an entry in a job for the pool, and runs the body when a thread calls
//! that job; [`future`] does the same for futures. [`completion`] then passes the result to the
//! [`handle`], or a failure to the failure handler. [`deadline`](mod@deadline) ends a task whose
//! time has run out.

mod completion;
mod deadline;
mod deadlock;
mod entry;
mod error;
mod future;
mod handle;
mod label;
mod run;
mod stop;
mod work;

pub use deadlock::Deadlock;
pub(crate) use entry::{Delivery, Detached, Payload, WithHandle};
pub use error::{TaskError, TimedOut};
pub(crate) use future::{AcceptedFuture, dispatch_future};
pub use handle::{Cancellation, Canceller, Task, TaskState};
pub use label::Method;
pub(crate) use run::dispatch_closure;
pub use stop::{stop_requested, stop_signal};
pub use work::{
    AsyncWork, Deadline, Fallible, FallibleTask, Named, Split, Work, deadline, fallible, labelled,
    named,
};
