//! "Did you mean": one rule for every kind of name.

/// The candidate that is most like `typed`.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // A typing mistake is short, and comparing takes time in proportion to both lengths.
    let typed: String = typed
        .chars()
        .take(100)
        .flat_map(char::to_lowercase)
        .collect();
    // People get the start of a name right more often than its end.
    let likeness = |candidate: &str| {
        let same_start = typed
            .chars()
            .zip(candidate.chars())
            .take_while(|(a, b)| a == b)
            .count();
        let is_part = u8::from(candidate.contains(&typed));
        strsim::normalized_damerau_levenshtein(&typed, candidate)
            + 0.05 * same_start as f64
            + f64::from(is_part)
    };
    candidates
        .into_iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}
