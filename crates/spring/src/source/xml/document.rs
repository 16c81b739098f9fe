//! Tells Spring's XML files from others, and parses them within limits.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use roxmltree::{Document, Error, ParsingOptions};

use crate::input;

/// How far into a file its root element may start.
const MAX_PROLOG_BYTES: u64 = 64 << 10;
/// For the attributes of one element, and for the namespaces that a file declares. The parser
/// compares each with all the others.
const MAX_ATTRIBUTES: usize = 1000;
/// How much text a file's entities may be able to produce.
const MAX_EXPANSION_MIB: usize = 256;

/// Whether the file's root element is named `beans`. Large data files are not read further.
pub fn starts_with_beans(path: &Path) -> Result<bool, String> {
    let mut head = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_PROLOG_BYTES).read_to_end(&mut head))
        .map_err(|error| format!("it cannot be read: {error}"))?;
    Ok(root_name(&input::decode(head)) == Some("beans"))
}

fn root_name(mut text: &str) -> Option<&str> {
    loop {
        text = text.split_once('<')?.1;
        if let Some(comment) = text.strip_prefix("!--") {
            text = comment.split_once("-->")?.1;
        } else if !text.starts_with(['!', '?']) {
            let ends_name = |it: char| it.is_whitespace() || it == '>' || it == '/';
            return text.split(ends_name).next()?.rsplit(':').next();
        }
    }
}

/// It fetches no DTD, schema or external entity.
pub fn parse(text: &str) -> Result<Document<'_>, String> {
    check_cost(text)?;
    let options = ParsingOptions {
        allow_dtd: true,
        ..ParsingOptions::default()
    };
    // The parser's own messages quote the file, which may hold a password.
    Document::parse_with_options(text, options).map_err(|error| match error {
        Error::UnclosedRootNode | Error::UnexpectedEndOfStream => {
            "it ends before its elements are closed".into()
        }
        _ => format!("line {} does not parse", error.pos().row),
    })
}

fn check_cost(text: &str) -> Result<(), String> {
    let attribute_count = |tag: &str| {
        let values = tag.split('=').skip(1);
        values
            .filter(|it| it.trim_start().starts_with(['"', '\'']))
            .count()
    };
    let most_attributes = text.split('<').map(attribute_count).max().unwrap_or(0);
    if most_attributes.max(text.matches("xmlns").count()) > MAX_ATTRIBUTES {
        return Err(format!(
            "it has more than the limit of {MAX_ATTRIBUTES} namespaces, or attributes on one element"
        ));
    }
    // The parser lets one reference lead to 255 more, and no entity is longer than the file.
    let most_text = || (text.len() * 256).saturating_mul(text.matches('&').count());
    if text.contains("<!ENTITY") && most_text() > MAX_EXPANSION_MIB << 20 {
        return Err(format!(
            "its entities could expand to more than the limit of {MAX_EXPANSION_MIB} MiB"
        ));
    }
    Ok(())
}
