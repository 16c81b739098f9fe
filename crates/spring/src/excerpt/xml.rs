//! Masks Spring's XML: all text, and each attribute's value unless it is known to be harmless.

use super::masked::{Masked, is_bare, split_after};

/// Attributes that name a bean, a class or a policy.
const NAMES: [&str; 5] = ["id", "class", "executor", "scheduler", "rejection-policy"];
/// Attributes and properties that size a pool. Any other number could be a password.
const SIZES: [&str; 9] = [
    "pool-size",
    "queue-capacity",
    "keep-alive",
    "corePoolSize",
    "maxPoolSize",
    "poolSize",
    "queueCapacity",
    "keepAliveSeconds",
    "concurrencyLimit",
];

pub fn mask(text: &str, masked: &mut Masked) {
    let mut rest = text;
    while !rest.is_empty() {
        let piece;
        if rest.starts_with("<!--") {
            (piece, rest) = split_after(rest, 4, "-->");
            masked.comment(piece);
        } else if rest.starts_with("<![CDATA[") {
            (piece, rest) = split_after(rest, 0, "]]>");
            masked.hide(piece);
        } else if rest.starts_with("<?") {
            (piece, rest) = split_after(rest, 2, "?>");
            masked.hide(piece);
        } else if rest.starts_with('<') {
            rest = mask_tag(rest, masked);
        } else {
            (piece, rest) = rest.split_at(rest.find('<').unwrap_or(rest.len()));
            masked.hide(piece);
        }
    }
}

/// Masks the tag that `text` starts with, and returns what follows it.
fn mask_tag<'a>(text: &'a str, masked: &mut Masked) -> &'a str {
    let is_property = text.starts_with("<property");
    let (mut rest, mut property) = (text, "");
    // A document type's declarations start at `[`, and may have comments among them.
    while let Some(end) = rest.find(['"', '\'', '>', '[']) {
        let (markup, after) = rest.split_at(end + 1);
        masked.keep(markup);
        let (before, quote) = markup.split_at(end);
        if matches!(quote, ">" | "[") {
            return after;
        }
        let value;
        (value, rest) = after.split_once(quote).unwrap_or((after, ""));
        let is_harmless = match attribute_name(before) {
            "name" if is_property => {
                property = value;
                true
            }
            "value" => SIZES.contains(&property),
            name => NAMES.contains(&name) || SIZES.contains(&name.trim_start_matches("p:")),
        };
        if is_harmless && is_bare(value) {
            masked.keep(value);
        } else {
            masked.hide(value);
        }
        masked.keep(quote);
    }
    masked.hide(rest);
    ""
}

/// The name in markup that ends in `name=`.
fn attribute_name(markup: &str) -> &str {
    let before_equals = markup.trim_end().strip_suffix('=').unwrap_or_default();
    let name = before_equals.split_whitespace().next_back();
    name.unwrap_or_default()
}
