//! Reads the text files that users give us.
//!
//! It is public so that a program reads and quotes its other files by the same rules.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};

const STDIN: &str = "-";

/// A text file in memory.
pub struct Input {
    /// What messages call it.
    pub name: String,
    /// Its content, with `\n` at the end of a line.
    pub text: String,
}

/// Reads a file, or standard input for `-`, and refuses one above `limit_mib` without reading on.
pub fn read(path: &Path, limit_mib: u64) -> Result<Input> {
    let name = if path == Path::new(STDIN) {
        "<stdin>".into()
    } else {
        path.display().to_string()
    };
    let text = decode(read_bytes(path, &name, limit_mib)?);
    Ok(Input { name, text })
}

/// Like [`read`], without decoding. Errors call the file `name`.
pub(crate) fn read_bytes(path: &Path, name: &str, limit_mib: u64) -> Result<Vec<u8>> {
    let limit = limit_mib << 20;
    let mut bytes = Vec::new();
    let mut fill = || {
        let source: Box<dyn Read> = if path == Path::new(STDIN) {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(path)?)
        };
        source.take(limit + 1).read_to_end(&mut bytes)
    };
    let length = fill().with_context(|| format!("cannot read {name}"))?;
    ensure!(
        length as u64 <= limit,
        "{name} is larger than the limit of {limit_mib} MiB"
    );
    Ok(bytes)
}

/// A file's text, with `\n` at the end of a line. Plain UTF-8 with such lines is not copied.
pub(crate) fn decode(bytes: Vec<u8>) -> String {
    // Bytes that are not text become U+FFFD, which does no harm in a comment.
    let convert = |bytes: &[u8]| encoding_rs::UTF_8.decode(bytes).0.into_owned();
    let text = match String::from_utf8(bytes) {
        Ok(text) if !text.starts_with('\u{feff}') => text,
        Ok(text) => convert(text.as_bytes()),
        Err(error) => convert(error.as_bytes()),
    };
    with_plain_line_ends(text)
}

pub(crate) fn with_plain_line_ends(text: String) -> String {
    if memchr::memchr(b'\r', text.as_bytes()).is_none() {
        return text;
    }
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// A piece of the user's text, short enough for a message and with nothing invisible in it.
pub fn quote(text: &str) -> String {
    let shown: String = text.chars().take(60).collect();
    format!(
        "{shown:?}{}",
        if shown.len() < text.len() { "…" } else { "" }
    )
}
