//! Boot's own task executor: its settings, and what it does with each submission.

mod binder;
mod binding;
mod description;
mod ladder;
mod settings;
mod thread_name_prefix;

pub use binder::PREFIX;
pub use binding::{Binding, bind};
pub use description::{Executor, Kind, Policy, Pool};
pub use ladder::{Admission, Ladder, Step};
pub use settings::{Setting, Settings};
