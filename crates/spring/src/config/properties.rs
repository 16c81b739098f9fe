//! `.properties` files, with Boot's `#---` between documents.

use std::rc::Rc;

use anyhow::{Result, bail};
use java_properties::{LineContent, PropertiesIter};

use super::document::Document;
use super::property::{Origin, Property, Syntax, relaxed_name};
use crate::input::Input;

pub fn parse(input: &Input) -> Result<Vec<Document>> {
    let (name, lines): (Rc<str>, Vec<&str>) =
        (input.name.as_str().into(), input.text.lines().collect());
    let line = |number: usize| {
        number
            .checked_sub(1)
            .and_then(|index| lines.get(index))
            .copied()
            .unwrap_or_default()
    };
    let (mut documents, mut document) = (Vec::new(), Document::default());
    // Without a final newline, the parser drops a last line that ends in a backslash.
    let text = format!("{}\n", input.text);
    for entry in PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8) {
        match entry.map(|entry| (entry.line_number(), entry.consume_content())) {
            Ok((number, LineContent::KVPair(key, value))) => {
                let may_hold_another_value = line(number).ends_with('\\');
                let origin = Origin::File {
                    name: name.clone(),
                    line: number,
                };
                document.insert(Property {
                    key,
                    value: value.into(),
                    syntax: Syntax::Text,
                    may_hold_another_value,
                    origin,
                });
            }
            Ok((number, LineContent::Comment(_))) => {
                // `#---` does not start a document if the line before or after it is also a `#`
                // comment. The same holds for `!---` and `!`.
                let marker = line(number).trim_end();
                let is_alone = |mark| {
                    [number - 1, number + 1]
                        .iter()
                        .all(|near| !line(*near).trim_start().starts_with(mark))
                };
                if marker == "#---" && is_alone('#') || marker == "!---" && is_alone('!') {
                    documents.push(std::mem::take(&mut document));
                }
            }
            // A bad escape, as in `C:\users`, matters only in a key that we read.
            Err(error) => {
                let number = error.line_number().unwrap_or_default();
                if !line(number).trim_start().starts_with(['#', '!'])
                    && relaxed_name(line(number)).starts_with("spring.task.execution")
                {
                    bail!("{name}:{number}: malformed \\uXXXX escape; write a backslash as \\\\");
                }
            }
        }
    }
    documents.push(document);
    Ok(documents)
}
