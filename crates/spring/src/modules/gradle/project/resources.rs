//! Whether a script gives a project resources from outside its usual folder.

use crate::modules::DEFAULT_RESOURCES;
use crate::modules::gradle::script::Token::{Sign, Text, Word};
use crate::modules::gradle::script::{Statement, blocks};

/// Boot reads no configuration from these folders, to which builds copy a front end.
const WEB_FOLDERS: [&str; 3] = ["static", "public", "templates"];

/// The parts of the names and texts in a statement.
fn words<'a>(statement: &Statement<'a>) -> impl Iterator<Item = &'a str> {
    statement.tokens.iter().flat_map(|token| match *token {
        Word(text) | Text(text) => text.split('.'),
        Sign(_) => "".split('.'),
    })
}

/// Whether the statement at `at` does so, with `srcDirs` or with `from` in `processResources`.
pub fn adds_resources(script: &[Statement<'_>], at: usize) -> bool {
    let statement = &script[at];
    let is_adder = |word: &str| matches!(word, "srcDir" | "srcDirs" | "setSrcDirs" | "from");
    let Some(position) = statement
        .tokens
        .iter()
        .position(|token| matches!(token, Word(name) if name.split('.').any(is_adder)))
    else {
        return false;
    };
    let is_about = |name| {
        blocks(script, statement)
            .chain([statement])
            .flat_map(words)
            .any(|word| word == name)
    };
    let is_main = is_about("resources") && is_about("main")
        || is_about("processResources")
        || is_about("ProcessResources");
    let arguments = &statement.tokens[position + 1..];
    let replaces = arguments.first() == Some(&Sign('=')) || is_about("setSrcDirs");
    let is_usual = arguments.iter().all(|token| match *token {
        Text(dir) => [DEFAULT_RESOURCES, "src/main/java"].contains(&dir.trim_end_matches('/')),
        Word(name) => matches!(
            name,
            "listOf" | "setOf" | "file" | "sourceSets.main.resources.srcDirs"
        ),
        Sign(_) => true,
    });
    let keeps_usual = !replaces || words(statement).any(|word| word.starts_with(DEFAULT_RESOURCES));
    let is_for_web = script.get(at + 1).is_some_and(|next| {
        next.block == Some(at)
            && next.name() == "into"
            && words(next).any(|word| WEB_FOLDERS.iter().any(|folder| word.starts_with(folder)))
    });
    is_main && !is_for_web && !(is_usual && keeps_usual)
}
