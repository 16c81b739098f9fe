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

/// The candidate that `typed` is a slip for, or the start of. Any other word gets no suggestion.
pub fn for_typo<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let is_plausible = |candidate: &&str| {
        let max_edits = (candidate.len() / 4).clamp(1, 3);
        (typed.len() >= 3 && candidate.starts_with(&typed))
            || (typed.len().abs_diff(candidate.len()) <= max_edits
                && strsim::damerau_levenshtein(&typed, candidate) <= max_edits)
    };
    nearest(&typed, candidates.into_iter().filter(is_plausible))
}
