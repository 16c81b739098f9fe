//! No configuration file makes the reader panic.

#[path = "../../../tests/mutation/mod.rs"]
mod mutation;

use spring_reader::{Inspection, Ladder};

#[test]
fn no_mutated_file_makes_the_reader_panic() {
    for sample in mutation::SPRING_SAMPLES {
        mutation::check(sample, mutation::cases(), |input| {
            let Ok(inspection) = Inspection::of(&[input], &["prod".into()], Default::default())
            else {
                return false;
            };
            if !inspection.boot_would_fail() {
                assert_eq!(Ladder::of(&inspection.settings).steps[0].first, 1);
            }
            true
        });
    }
}
