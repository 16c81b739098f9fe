//! Decides which projects a statement configures, from the blocks around it.

use super::script::Token::{self, Sign, Text, Word};
use super::script::{Statement, blocks};

/// How a statement bears on one project.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Applies,
    /// It configures only the script's own project, whose variables those below it see.
    Above,
    Elsewhere,
    /// The projects are picked in a way that we cannot follow.
    Unknown,
}

/// The scope for the project at `path`. `is_own` says whether the script is that project's.
pub fn of(script: &[Statement], statement: &Statement, path: &str, is_own: bool) -> Scope {
    let mut is_ruled_out = false;
    for block in blocks(script, statement) {
        let is_selected = match block.tokens[..] {
            [Word("allprojects")] => Some(true),
            [Word("subprojects")] => Some(!is_own),
            [Word("project"), Text(named)] => Some(named.trim_start_matches(':') == path),
            // Kotlin's `configure<Extension>` is another function.
            [Word("configure"), ref projects @ ..] if projects.first() != Some(&Sign('<')) => {
                selects(projects, path, is_own)
            }
            _ => {
                is_ruled_out |= rules_out(script, block, path);
                continue;
            }
        };
        return match is_selected {
            None => Scope::Unknown,
            Some(true) if !is_ruled_out => Scope::Applies,
            Some(_) => Scope::Elsewhere,
        };
    }
    match (is_own, is_ruled_out) {
        (true, false) => Scope::Applies,
        (true, true) => Scope::Elsewhere,
        (false, _) => Scope::Above,
    }
}

/// Whether the argument of `configure` takes in the project.
fn selects(projects: &[Token], path: &str, is_own: bool) -> Option<bool> {
    let (first, rest) = projects.split_first()?;
    let (source, method) = match first {
        Word(word) => word.split_once('.').unwrap_or((word, "")),
        _ => ("", ""),
    };
    let is_in_source = source == "allprojects" || !is_own;
    match (source, method, rest) {
        ("allprojects" | "subprojects", "", []) => Some(is_in_source),
        ("allprojects" | "subprojects", "", [Sign('-'), others @ ..]) => {
            Some(is_in_source && !lists(others, path)?)
        }
        (
            "allprojects" | "subprojects",
            "findAll" | "filter",
            [Sign('{'), test @ .., Sign('}')],
        ) => Some(is_in_source && holds(test, path)?),
        _ => lists(projects, path),
    }
}

/// Whether a list such as `[project(":a"), project(":b")]` has the project.
fn lists(tokens: &[Token], path: &str) -> Option<bool> {
    tokens.iter().try_fold(false, |found, token| match token {
        Text(named) => Some(found || named.trim_start_matches(':') == path),
        Word("rootProject") => Some(found || path.is_empty()),
        Word("project" | "listOf") | Sign('[' | ']' | ',') => Some(found),
        _ => None,
    })
}

/// Whether `block` is a branch that the project is known not to take.
fn rules_out(script: &[Statement], block: &Statement, path: &str) -> bool {
    let condition = |branch: &Statement| match branch.tokens[..] {
        [Word("if"), ref test @ ..] | [Word("else"), Word("if"), ref test @ ..] => {
            holds(test, path)
        }
        _ => None,
    };
    let earlier = |branch: &&Statement| {
        let previous = branch.previous.filter(|_| branch.name() == "else");
        previous.map(|at| &script[at])
    };
    condition(block) == Some(false)
        || std::iter::successors(earlier(&block), earlier)
            .take(crate::modules::MAX_NESTING)
            .any(|branch| condition(branch) == Some(true))
}

/// The result of a single test of the project's name or path.
fn holds(test: &[Token], path: &str) -> Option<bool> {
    let (is_negated, subject, operator, operand) = match *test {
        [
            Word(subject),
            Sign(sign @ ('=' | '!')),
            Sign('='),
            Text(operand),
        ] => (sign == '!', subject, "equals", operand),
        [Word(call), Text(operand)] | [Sign('!'), Word(call), Text(operand)] => {
            let (subject, method) = call.rsplit_once('.')?;
            (test.len() == 3, subject, method, operand)
        }
        _ => return None,
    };
    let value = match subject
        .trim_start_matches("it.")
        .trim_start_matches("project.")
    {
        "name" if !path.is_empty() => path.rsplit(':').next()?.to_owned(),
        "path" => format!(":{path}"),
        _ => return None,
    };
    let result = match operator {
        "equals" => value == operand,
        "startsWith" => value.starts_with(operand),
        "endsWith" => value.ends_with(operand),
        "contains" => value.contains(operand),
        _ => return None,
    };
    Some(result != is_negated)
}
