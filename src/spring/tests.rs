//! No input makes a parser panic. The inputs are real files, mutated from a fixed seed.

use fastrand::Rng;

use super::environment::Environment;
use super::{Ladder, examine};
use crate::input::Input;
use crate::script;

const SAMPLES: [(&str, &str); 3] = [
    ("a.yml", include_str!("../../tests/samples/application.yml")),
    (
        "a.properties",
        include_str!("../../tests/samples/application.properties"),
    ),
    ("a.pool", include_str!("../../exercises/6-resize.pool")),
];

#[rustfmt::skip]
const SPLINTERS: &[&str] = &[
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
            &SPLINTERS[rng.usize(..SPLINTERS.len())].repeat(rng.usize(..3)),
        );
    }
    text
}

#[test]
fn no_input_makes_a_parser_panic() {
    let cases = std::env::var("PROPERTY_CASES").map_or(3000, |cases| cases.parse().unwrap());
    let mut accepted = [0; SAMPLES.len()];
    for seed in 0..cases {
        let (kind, mut rng) = (seed as usize % SAMPLES.len(), Rng::with_seed(seed));
        let input = Input {
            name: SAMPLES[kind].0.into(),
            text: mutate(SAMPLES[kind].1, &mut rng),
        };
        let read = || {
            if input.name.ends_with("pool") {
                return script::parse(&input).is_ok();
            }
            let inspection = Environment::of(
                std::slice::from_ref(&input),
                &["prod".into()],
                Default::default(),
            )
            .map(examine);
            if let Some(startable) = inspection
                .as_ref()
                .ok()
                .filter(|inspection| seed % 16 == 0 && !inspection.boot_would_fail())
            {
                Ladder::of(&startable.settings).unwrap();
            }
            inspection.is_ok()
        };
        accepted[kind] += u64::from(
            std::panic::catch_unwind(read)
                .unwrap_or_else(|_| panic!("seed {seed}:\n{}", input.text)),
        );
    }
    // Otherwise the mutations would test only the first error message.
    assert!(
        accepted.iter().all(|count| *count > cases / 30),
        "{accepted:?}"
    );
}
