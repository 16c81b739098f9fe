//! What real Spring does: the experiments in Java, and the evidence that they printed.
//!
//! Both are embedded as text and read only on demand, so the lab needs no JDK.

mod classes;
mod evidence;
mod java;

pub use classes::{class, classes};
pub use evidence::{Entry, Kind, differences, entries, entry, results};
pub use java::JavaClass;

/// What `scripts/spring` runs on.
pub const VERSIONS: &str = "Spring Framework 6.2.11 and JDK 21";
