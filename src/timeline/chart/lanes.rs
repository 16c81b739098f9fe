//! The rows of a chart, and what lies on them.

use bounded_executor::Outcome;

/// A lane with more rows than this shows the rest as one bar.
const MAX_ROWS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BarKind {
    Submission,
    Action,
    Span,
    Queued,
    /// A task that was cancelled in the queue, and whose slot a later submission found still filled.
    CancelledInSlot,
    Running,
    /// Stands for the rows that are left out.
    More,
}

/// What is written at the right end of a bar.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BarEnd {
    /// Nothing.
    Plain,
    Outcome(Outcome),
    /// That it had not ended when the recording stopped.
    Open,
}

pub struct Bar {
    pub kind: BarKind,
    pub text: String,
    /// Its first and last column.
    pub from: usize,
    pub to: usize,
    pub end: BarEnd,
    /// The column in which the task was assigned to its thread, if it started only later.
    pub assigned_at: Option<usize>,
}

impl Bar {
    pub fn new(kind: BarKind, text: &str, from: usize, to: usize, end: BarEnd) -> Self {
        Self {
            kind,
            text: text.into(),
            from,
            to,
            end,
            assigned_at: None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LaneKind {
    Queue,
    /// The thread that runs the experiment or plays the script.
    Caller,
    /// Threads of one name, such as tokio's, share a lane.
    Thread(String),
}

pub struct Lane {
    /// The executor that it belongs to. The caller and tokio's threads belong to none.
    pub executor: Option<usize>,
    pub kind: LaneKind,
    pub bars: Vec<Bar>,
}

impl Lane {
    /// Stacks the bars so that none overlaps another, with spans above the rest.
    pub fn rows(self) -> Vec<Vec<Bar>> {
        let (spans, others) = self
            .bars
            .into_iter()
            .partition(|bar| bar.kind == BarKind::Span);
        let mut rows = stack(spans);
        rows.extend(stack(others));
        if rows.len() > MAX_ROWS {
            let rest = Vec::from_iter(rows.drain(MAX_ROWS - 1..).flatten());
            let (from, to) = rest.iter().fold((usize::MAX, 0), |(from, to), bar| {
                (from.min(bar.from), to.max(bar.to))
            });
            let text = format!("and {} more", rest.len());
            rows.push(vec![Bar::new(
                BarKind::More,
                &text,
                from,
                to,
                BarEnd::Plain,
            )]);
        }
        rows.resize_with(rows.len().max(1), Vec::new);
        rows
    }
}

fn stack(mut bars: Vec<Bar>) -> Vec<Vec<Bar>> {
    let left = |bar: &Bar| bar.assigned_at.unwrap_or(bar.from);
    bars.sort_by_key(left);
    let mut rows = Vec::<Vec<Bar>>::new();
    for bar in bars {
        match rows
            .iter_mut()
            .find(|row| row.last().is_some_and(|last| last.to < left(&bar)))
        {
            Some(row) => row.push(bar),
            None => rows.push(vec![bar]),
        }
    }
    rows
}
