//! Version catalogs, such as `gradle/libs.versions.toml`.

use anyhow::{Result, anyhow};
use toml::de::{DeTable, DeValue};

use super::script::Token::{Sign, Text, Word};
use super::script::{Statement, blocks};
use super::variables::{UNKNOWN, Variables};

/// Defines each entry as a variable with the name that scripts use for it. A library is
/// `group:artifact:version`, a plugin is `id:version`, and a bundle is its libraries with spaces between.
pub fn define(catalog: &str, text: &str, variables: &mut Variables) -> Result<()> {
    let table = DeTable::parse(text).map_err(|error| anyhow!("{}", error.message()))?;
    let name = |kind: &str, alias: &str| variable(catalog, kind, alias);
    for (section, kind) in [
        ("versions", "versions."),
        ("libraries", ""),
        ("plugins", "plugins."),
        ("bundles", "bundles."),
    ] {
        let entries = table
            .get_ref()
            .get(section)
            .and_then(|section| section.get_ref().as_table());
        for (alias, entry) in entries.into_iter().flatten() {
            let entry = entry.get_ref();
            let value = if let Some(text) = version(entry) {
                text.to_owned()
            } else if let Some(bundle) = entry.as_array() {
                let aliases = bundle.iter().filter_map(|alias| alias.get_ref().as_str());
                aliases
                    .map(|alias| variables.get(&name("", alias)))
                    .collect::<Vec<_>>()
                    .join(" ")
            } else {
                let version =
                    entry
                        .get("version")
                        .map(|stated| match field(stated.get_ref(), "ref") {
                            Some(alias) => variables.get(&name("versions.", alias)),
                            None => version(stated.get_ref()).unwrap_or(UNKNOWN),
                        });
                let parts = ["id", "module", "group", "name"]
                    .into_iter()
                    .filter_map(|key| field(entry, key));
                parts.chain(version).collect::<Vec<_>>().join(":")
            };
            variables.set(&name(kind, alias.get_ref()), value);
        }
    }
    Ok(())
}

/// Defines an entry that a settings script declares, as in `library("a", "g", "a").version("1")`.
pub fn declare(script: &[Statement], statement: &Statement, variables: &mut Variables) {
    let mut blocks = blocks(script, statement);
    let (Some(catalog), Some("versionCatalogs")) =
        (blocks.next(), blocks.next().map(Statement::name))
    else {
        return;
    };
    let (Some(Word(catalog) | Text(catalog)), [Word(verb), Text(alias), Sign(','), arguments @ ..]) =
        (catalog.tokens.last(), &statement.tokens[..])
    else {
        return;
    };
    let arguments = arguments
        .strip_suffix(&[Word(".withoutVersion")])
        .unwrap_or(arguments);
    let parts =
        arguments.split(|token| matches!(token, Sign(',') | Word(".version" | ".versionRef")));
    let mut parts: Vec<_> = parts.map(|part| variables.value(part)).collect();
    if let [.., Word(".versionRef"), Text(alias)] = arguments {
        parts.pop();
        parts.push(variables.get(&variable(catalog, "versions.", alias)).into());
    }
    let kind = if *verb == "library" {
        String::new()
    } else {
        format!("{verb}s.")
    };
    variables.set(&variable(catalog, &kind, alias), parts.join(":"));
}

fn variable(catalog: &str, kind: &str, alias: &str) -> String {
    format!("{catalog}.{kind}{}", alias.replace(['-', '_'], "."))
}

fn version<'a>(value: &'a DeValue) -> Option<&'a str> {
    value
        .as_str()
        .or(field(value, "strictly"))
        .or(field(value, "require"))
}

fn field<'a>(value: &'a DeValue, key: &str) -> Option<&'a str> {
    value.get(key)?.get_ref().as_str()
}
