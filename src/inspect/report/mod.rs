//! The reports of `inspect`. Text and JSON share the `rows` of settings and the `columns` of an
//! executor.

mod columns;
mod json;
mod rows;
mod sarif;
mod text;

pub use json::json;
pub use sarif::sarif;
pub use text::{project_text, settings_text};

/// The items with equal keys together, in the order in which each key first appears.
fn grouped<T, K: Ord>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let mut groups: Vec<Vec<T>> = Vec::new();
    let mut positions = std::collections::BTreeMap::new();
    for item in items {
        let position = *positions.entry(key(&item)).or_insert_with(|| {
            groups.push(Vec::new());
            groups.len() - 1
        });
        groups[position].push(item);
    }
    groups
}
