//! "Did you mean": one rule for every kind of name.

/// The candidate that is most like `typed`.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // A typing mistake is short, and comparing takes time in proportion to both lengths.
    let typed: String = typed
        .chars()
        .take(100)
        .flat_map(char::to_lowercase)
        .collect();
    let likeness = |candidate: &str| {
        strsim::normalized_damerau_levenshtein(&typed, candidate)
            + f64::from(u8::from(candidate.contains(&typed)))
    };
    candidates
        .into_iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}
