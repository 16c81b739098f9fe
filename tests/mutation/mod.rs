//! Real files, mutated from fixed seeds, for the property tests of the binary and of the Spring reader.

use std::panic::{RefUnwindSafe, catch_unwind};

use fastrand::Rng;
use spring_reader::input::Input;

/// Each is a file's name and its text.
pub const SPRING_SAMPLES: [(&str, &str); 2] = [
    ("a.yml", include_str!("../samples/application.yml")),
    (
        "a.properties",
        include_str!("../samples/application.properties"),
    ),
];

/// What a mutation inserts: the formats' own syntax, extreme numbers and awkward characters.
#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "\n", "  ", "\t", ": ", "- ", "? ", "=", "=>", "#", "!", "\\", "\\u", "\\\n", "\"", "'", "[", "]", "{", "}", ",", "|", ">",
    "&a ", "*a", "*small", "<<: ", "---\n", "...\n", "#---\n", "${", "${a:", "${pool.size}", "@", "%", "(", ")", "&", ".",
    "-", "+", "0x", "0", "PT", "S", "1e999", "99999999999999999999", "9223372036854775807", "2147483647", "d",
    "é", "汉", "İ", "😀", "\u{a0}", "\u{85}", "\u{2028}", "\u{feff}", "\u{fffd}",
];

fn mutate(sample: &str, rng: &mut Rng) -> String {
    let mut text = sample.to_owned();
    for _ in 0..rng.usize(1..6) {
        let mut start = text.floor_char_boundary(rng.usize(..=text.len()));
        if rng.bool() {
            // Values are where most of the logic is.
            start += text[start..].find('\n').unwrap_or(0);
        }
        let end = text.floor_char_boundary(start + rng.usize(..4) * rng.usize(..4));
        text.replace_range(
            start..end,
            &FRAGMENTS[rng.usize(..FRAGMENTS.len())].repeat(rng.usize(..3)),
        );
    }
    text
}

/// How many mutations of each sample to try.
pub fn cases() -> u64 {
    std::env::var("PROPERTY_CASES").map_or(1000, |cases| cases.parse().unwrap())
}

/// Gives `read` that many mutations of a sample. It must not panic, and says if it accepted the file.
pub fn check(
    (name, sample): (&str, &str),
    cases: u64,
    read: impl Fn(Input) -> bool + RefUnwindSafe,
) {
    let mut accepted = 0;
    for seed in 0..cases {
        let text = mutate(sample, &mut Rng::with_seed(seed));
        let input = Input {
            name: name.into(),
            text: text.clone(),
        };
        let outcome = catch_unwind(|| read(input));
        accepted += u64::from(outcome.unwrap_or_else(|_| panic!("{name}, seed {seed}:\n{text}")));
    }
    // Otherwise the mutations would test only the first error message.
    assert!(
        accepted > cases / 10,
        "{name}: {accepted} of {cases} were accepted"
    );
}
