//! Profile expressions, such as `prod & !(eu | us)`.
//!
//! Spring's grammar is loose: it collects the operands of a level, and joins them with the one
//! operator that it has seen there. So `a && b` is `a & b`, and a missing `)` does no harm.

use super::profiles::Profiles;

const MAX_DEPTH: usize = 32;
const OPERATORS: [char; 5] = ['(', ')', '&', '|', '!'];

/// The profiles that the expression names.
pub fn names(expression: &str) -> impl Iterator<Item = &str> {
    tokens(expression).filter(|token| !token.starts_with(OPERATORS))
}

/// Whether the active profiles satisfy the expression, or `None` if it is malformed.
pub fn matches(expression: &str, profiles: &Profiles) -> Option<bool> {
    evaluate(profiles, &mut tokens(expression), Level::Top, 0)
}

fn tokens(expression: &str) -> impl Iterator<Item = &str> {
    let pieces = expression.split_inclusive(OPERATORS).flat_map(|piece| {
        let name = piece.trim_end_matches(OPERATORS);
        [name.trim(), &piece[name.len()..]]
    });
    pieces.filter(|token| !token.is_empty())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Top,
    InParentheses,
    Negated,
}

fn evaluate<'a>(
    profiles: &Profiles,
    tokens: &mut impl Iterator<Item = &'a str>,
    level: Level,
    depth: usize,
) -> Option<bool> {
    if depth > MAX_DEPTH {
        return None;
    }
    let (mut operands, mut operator) = (Vec::new(), None);
    while let Some(token) = tokens.next() {
        let operand = match token {
            // Spring needs parentheses to mix the two.
            "&" | "|" if *operator.get_or_insert(token) != token => return None,
            "&" | "|" => continue,
            ")" if level == Level::InParentheses => break,
            ")" => join(&std::mem::take(&mut operands), operator.take())?,
            "(" => evaluate(profiles, tokens, Level::InParentheses, depth + 1)?,
            "!" => !evaluate(profiles, tokens, Level::Negated, depth + 1)?,
            name => profiles.is_active(name),
        };
        if level == Level::Negated {
            return Some(operand);
        }
        operands.push(operand);
    }
    join(&operands, operator)
}

fn join(operands: &[bool], operator: Option<&str>) -> Option<bool> {
    (!operands.is_empty()).then(|| match operator {
        Some("&") => !operands.contains(&false),
        _ => operands.contains(&true),
    })
}
