//! Profile expressions, such as `prod & !(eu | us)`.

use std::iter::Peekable;

use super::profiles::Profiles;

const MAX_DEPTH: usize = 32;

/// Whether the active profiles satisfy the expression, or `None` if it is malformed.
pub fn matches(expression: &str, profiles: &Profiles) -> Option<bool> {
    let is_operator = |c| "()&|!".contains(c);
    let pieces = expression.split_inclusive(is_operator).flat_map(|piece| {
        let name = piece.trim_end_matches(is_operator);
        [name.trim(), &piece[name.len()..]]
    });
    let mut tokens = pieces.filter(|token| !token.is_empty()).peekable();
    chain(profiles, &mut tokens, 0).filter(|_| tokens.next().is_none())
}

/// Operands joined by `&`, or by `|`. Spring needs parentheses to mix the two.
fn chain<'a>(
    profiles: &Profiles,
    tokens: &mut Peekable<impl Iterator<Item = &'a str>>,
    depth: usize,
) -> Option<bool> {
    let mut value = operand(profiles, tokens, depth)?;
    let operator = if tokens.peek() == Some(&"&") {
        "&"
    } else {
        "|"
    };
    while tokens.next_if_eq(&operator).is_some() {
        let next = operand(profiles, tokens, depth)?;
        value = if operator == "&" {
            value && next
        } else {
            value || next
        };
    }
    Some(value)
}

/// A name, a negation, or a chain in parentheses.
fn operand<'a>(
    profiles: &Profiles,
    tokens: &mut Peekable<impl Iterator<Item = &'a str>>,
    depth: usize,
) -> Option<bool> {
    match tokens.next().filter(|_| depth < MAX_DEPTH)? {
        "!" => Some(!operand(profiles, tokens, depth + 1)?),
        "(" => chain(profiles, tokens, depth + 1).filter(|_| tokens.next() == Some(")")),
        ")" | "&" | "|" => None,
        name => Some(profiles.is_active(name)),
    }
}
