//! Source files, mutated from fixed seeds.

use std::panic::{RefUnwindSafe, catch_unwind};

use fastrand::Rng;

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "\n", " ", "{", "}", "(", ")", "<", ">", "[]", ";", ",", ".", "...", "::", "->", "?", "=", "@", "\"", "\"\"\"", "'", "\\",
    "\\u", "/*", "//", "<!--", "&", "0", "0x", "99999999999999999999", "-", "_", "$", "new ", "é", "汉", "😀", "\0", "\u{fffd}",
];

fn mutate(sample: &str, rng: &mut Rng) -> String {
    let mut text = sample.to_owned();
    for _ in 0..rng.usize(1..4) {
        let mut span = |longest| {
            let start = text.floor_char_boundary(rng.usize(..=text.len()));
            start..text.floor_char_boundary(start + rng.usize(..=longest))
        };
        let (target, copied) = (span(3), span(20));
        let replacement = match rng.bool() {
            true => FRAGMENTS[rng.usize(..FRAGMENTS.len())].to_owned(),
            false => text[copied].to_owned(),
        };
        text.replace_range(target, &replacement);
    }
    text
}

/// Gives `read` many mutations of a sample. It must not panic, and says if it accepted the file.
pub fn check(sample: &str, read: impl Fn(&str) -> bool + RefUnwindSafe) {
    let cases: u64 = std::env::var("PROPERTY_CASES").map_or(1000, |cases| cases.parse().unwrap());
    let is_accepted = |&seed: &u64| {
        let text = mutate(sample, &mut Rng::with_seed(seed));
        catch_unwind(|| read(&text)).unwrap_or_else(|_| panic!("seed {seed}:\n{text}"))
    };
    let accepted = (0..cases).filter(is_accepted).count() as u64;
    // Otherwise the mutations would test only the first error message.
    assert!(accepted > cases / 10, "{accepted} of {cases} were accepted");
}
