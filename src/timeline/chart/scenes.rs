//! Executors that are used one after another read better as one picture each.

use crate::timeline::{Entry, Happening, Timeline};

/// About as many events as fit the width of a page.
const FITS: usize = 20;

/// Cuts a long timeline wherever no executor and no span reaches across. No order is lost.
pub fn scenes(timeline: &Timeline) -> Vec<Timeline> {
    let entries = &timeline.entries;
    let (mut scenes, mut first, mut reach) = (Vec::new(), 0, 0);
    for position in 0..entries.len() {
        reach = reach.max(last_related(entries, position));
        let (so_far, rest) = entries[first..].split_at(position + 1 - first);
        let has_tasks = |part: &[Entry]| part.iter().any(|entry| entry.executor().is_some());
        if rest.is_empty()
            || (reach == position && entries.len() > FITS && has_tasks(so_far) && has_tasks(rest))
        {
            let mut entries = so_far.to_vec();
            for entry in &mut entries {
                if let Happening::SpanEnds(beginning) = &mut entry.happening {
                    *beginning -= first;
                }
            }
            let omitted = if rest.is_empty() { timeline.omitted } else { 0 };
            scenes.push(Timeline {
                executors: timeline.executors.clone(),
                entries,
                omitted,
            });
            first = position + 1;
        }
    }
    scenes
}

/// The last entry that must be in the same picture as this one.
fn last_related(entries: &[Entry], position: usize) -> usize {
    let entry = &entries[position];
    let ending = match &entry.happening {
        Happening::SpanBegins(_) => entries.iter().position(|other| other.ends_span(position)),
        Happening::Submitted { task, .. }
            if !entries.iter().any(|other| other.ends_task(*task)) =>
        {
            None
        }
        Happening::Submitted { .. } => entries
            .iter()
            .rposition(|other| other.executor() == entry.executor()),
        _ => Some(position),
    };
    ending.unwrap_or(entries.len())
}
