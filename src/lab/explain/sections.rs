//! Which experiments cover which section of the articles, read from the tables of docs/articles.md.

const ARTICLES: &str = include_str!("../../../docs/articles.md");

/// The chapter's sections have no numbers, so its own number stands for all of it.
const CHAPTER: u32 = 31;

/// A number such as `7.1`, as its parts.
type Section = Vec<u32>;

/// The rows of the tables that name this experiment.
pub fn rows(name: &str) -> impl Iterator<Item = &'static str> {
    let name = format!("`{name}`");
    ARTICLES.lines().filter(move |line| {
        let last_cell = line
            .strip_suffix('|')
            .and_then(|row| row.rsplit('|').next());
        last_cell.is_some_and(|cell| cell.contains(&name))
    })
}

/// The number in a query such as `7.1`, `§7.5`, `section 6`, `第7.1节` or `7.1 自调用失效`.
pub fn requested(query: &str) -> Option<Section> {
    let is_digit = |it: char| it.is_ascii_digit();
    let (before, rest) = query.split_at(query.find(is_digit)?);
    let (number, after) = rest.split_at(
        rest.find(|it| !is_digit(it) && it != '.')
            .unwrap_or(rest.len()),
    );
    let mut words = [before, after]
        .into_iter()
        .flat_map(|text| text.split(|it: char| !it.is_ascii_alphanumeric()));
    let is_filler = |word: &str| {
        ["", "section", "chapter", "guide", "the", "of"].contains(&&*word.to_lowercase())
    };
    parse(number.trim_end_matches('.')).filter(|_| words.all(is_filler))
}

/// How closely the experiment's rows name the section: 2 for the section or a part of it, 1 for a
/// section that it is a part of, and otherwise 0.
pub fn closeness(name: &str, section: &Section) -> u8 {
    let closeness = |named: Section| {
        if named.starts_with(section) {
            2
        } else {
            u8::from(section.starts_with(&named))
        }
    };
    let named = rows(name).flat_map(sections);
    named.map(closeness).max().unwrap_or_default()
}

/// The sections in a row's first cell, such as `4.1, 7.1 to 7.3`.
fn sections(row: &str) -> Vec<Section> {
    let cell = row.split('|').nth(1).unwrap_or_default();
    if !cell.trim().starts_with(|it: char| it.is_ascii_digit()) {
        return vec![vec![CHAPTER]];
    }
    let mut sections = Vec::new();
    for item in cell.split(',') {
        let ends = Vec::from_iter(item.split(" to ").filter_map(parse));
        match &ends[..] {
            [first, last] if first.len() == 2 && last.len() == 2 => {
                sections.extend((first[1]..=last[1]).map(|minor| vec![first[0], minor]));
            }
            _ => sections.extend(ends),
        }
    }
    sections
}

fn parse(number: &str) -> Option<Section> {
    number
        .trim()
        .split('.')
        .map(|part| part.parse().ok())
        .collect()
}
