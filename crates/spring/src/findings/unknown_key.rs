use super::{Code, Facts, Finding, Rule, Severity};
use crate::config::{Property, is_below, relaxed_name};
use crate::executor::PREFIX;
use crate::input::quote;
use crate::suggest;

pub const RULE: Rule = Rule {
    id: "unknown-key",
    severity: Severity::Warning,
    summary: "A key looks meant for the executor, but is none of Boot's.",
    why: "Boot ignores it in silence, and uses the default in its place.",
    example: Code::Properties("spring.task.execution.pool.core-pool-size=4"),
    advice: "Use the real key, which the message names.",
    fixed: Code::Properties("spring.task.execution.pool.core-size=4"),
    experiment: None,
};
/// How many characters a misspelt key may differ by.
const MAX_EDITS: usize = 5;

pub fn check(facts: &Facts<'_>, findings: &mut Vec<Finding>) {
    for (property, key) in misspelt_prefixes(facts) {
        findings.push(RULE.at(&property.origin, ignored(&property.key, key)));
    }
    for property in &facts.binding.unknown_keys {
        let message = explain_unknown(&property.key, &facts.binding.known_keys);
        findings.push(RULE.at(&property.origin, message));
    }
}

/// A YAML key that only looks indented is not under its parent, so Boot ignores it too.
pub fn check_indentation(facts: &Facts<'_>, findings: &mut Vec<Finding>) {
    let message = "this key is indented with no-break or wide spaces, which YAML does not count: retype them as plain ones";
    for origin in &facts.diagnostics.misindented_keys {
        findings.push(RULE.at(origin, message));
    }
    // Nor does Boot find any key of its own in a template's value, or inside a ConfigMap.
    for ignored in &facts.diagnostics.not_settings {
        findings.push(RULE.at(&ignored.origin, &ignored.message));
    }
}

fn ignored(key: &str, nearest: &str) -> String {
    format!(
        "Boot ignores {}; the nearest real key is {nearest}",
        quote(key)
    )
}

/// Keys outside the prefix that are nearly a real one, such as `spring.task.executor.pool.core-size`,
/// each with that real key.
fn misspelt_prefixes<'a>(facts: &Facts<'a>) -> Vec<(&'a Property, &'a str)> {
    // `mode` is left out, because many unrelated keys end in that word.
    let candidates = facts
        .binding
        .known_keys
        .iter()
        .filter(|key| key.starts_with(PREFIX) && !key.ends_with(".mode"));
    let candidates = Vec::from_iter(candidates.map(|key| (relaxed_name(key), key.as_str())));
    let prefix = relaxed_name(PREFIX);
    let mut found = Vec::new();
    for (name, property) in facts.environment.file_properties() {
        if !name.starts_with(&prefix)
            && let Some((_, key)) = candidates.iter().find(|(real, _)| is_typo_of(name, real))
        {
            found.push((property, *key));
        }
    }
    found.sort_by_key(|(property, key)| (&property.origin, *key));
    found
}

fn is_typo_of(name: &str, real: &str) -> bool {
    // Comparing the lengths first keeps a huge key away from the slow edit distance.
    last_element(name) == last_element(real)
        && name.len() < 2 * real.len()
        && (1..=MAX_EDITS).contains(&strsim::levenshtein(name, real))
}

/// The message for an unknown key under the prefix.
fn explain_unknown(key: &str, known_keys: &[String]) -> String {
    let short_key = key.get(PREFIX.len() + 1..).unwrap_or(key);
    let short_known = || {
        known_keys
            .iter()
            .filter_map(|known| known.strip_prefix(PREFIX)?.strip_prefix('.'))
    };
    let name = relaxed_name(key);
    let last = relaxed_name(last_element(short_key));
    // A key with the right last word is probably at the wrong level, unless it extends a real key.
    let extends_real_key = known_keys
        .iter()
        .any(|known| is_below(&name, &relaxed_name(known)));
    let nearest = short_known()
        .find(|known| !extends_real_key && relaxed_name(last_element(known)) == last)
        .or_else(|| suggest::nearest(&short_key.replace('_', "-"), short_known()))
        .unwrap_or_default();
    let mut message = ignored(short_key, &format!("{PREFIX}.{nearest}"));
    if last.contains("policy") || last.contains("handler") {
        message += ", and none sets the rejection policy";
    }
    message
}

fn last_element(key: &str) -> &str {
    key.rsplit('.').next().unwrap_or(key)
}
