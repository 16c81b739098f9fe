//! Executors that are used one after another read better as one picture each.

use crate::timeline::{Entry, EntryKind, Timeline};

/// About as many events as fit the width of a page.
const EVENTS_PER_FIGURE: usize = 20;

/// Cuts a long timeline at each point where no executor or span has entries on both sides.
pub fn split(timeline: &Timeline) -> Vec<Timeline> {
    let entries = &timeline.entries;
    let (mut parts, mut first, mut reach) = (Vec::new(), 0, 0);
    for position in 0..entries.len() {
        reach = reach.max(last_related(entries, position));
        let (so_far, rest) = entries[first..].split_at(position + 1 - first);
        let has_tasks = |part: &[Entry]| part.iter().any(|entry| entry.executor().is_some());
        if rest.is_empty()
            || (reach == position
                && entries.len() > EVENTS_PER_FIGURE
                && has_tasks(so_far)
                && has_tasks(rest))
        {
            let mut entries = so_far.to_vec();
            for entry in &mut entries {
                if let EntryKind::SpanEnds(beginning) = &mut entry.kind {
                    *beginning -= first;
                }
            }
            let omitted = if rest.is_empty() { timeline.omitted } else { 0 };
            parts.push(Timeline {
                executors: timeline.executors.clone(),
                entries,
                omitted,
            });
            first = position + 1;
        }
    }
    parts
}

/// The last entry that must be in the same picture as this one.
fn last_related(entries: &[Entry], position: usize) -> usize {
    let entry = &entries[position];
    let last = match &entry.kind {
        EntryKind::SpanBegins(_) => entries.iter().position(|other| other.ends_span(position)),
        EntryKind::Submitted { task, .. }
            if !entries.iter().any(|other| other.ends_task(*task)) =>
        {
            None
        }
        EntryKind::Submitted { .. } => entries
            .iter()
            .rposition(|other| other.executor() == entry.executor()),
        _ => Some(position),
    };
    last.unwrap_or(entries.len())
}
