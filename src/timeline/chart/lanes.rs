//! The rows of a chart, and what lies on them.

use bounded_executor::Outcome;

/// A lane with more rows than this shows the rest as one bar.
const MOST_ROWS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Submission,
    Action,
    Span,
    Waiting,
    /// A cancelled task that was seen to fill its slot still.
    Ghost,
    Running,
    /// Stands for the rows that are left out.
    More,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Plain,
    Outcome(Outcome),
    /// The record stops first.
    Open,
}

pub struct Bar {
    pub shape: Shape,
    pub text: String,
    /// Its first and last column.
    pub from: usize,
    pub to: usize,
    pub ending: Ending,
    /// The column from which its thread was spoken for, if that is before its start.
    pub handed_over: Option<usize>,
}

impl Bar {
    pub fn new(shape: Shape, text: &str, from: usize, to: usize, ending: Ending) -> Self {
        Self {
            shape,
            text: text.into(),
            from,
            to,
            ending,
            handed_over: None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Place {
    Queue,
    /// Threads of one name, such as tokio's, share a lane.
    Thread(String),
}

pub struct Lane {
    /// The executor that it belongs to. A caller has none.
    pub executor: Option<usize>,
    pub place: Place,
    pub bars: Vec<Bar>,
}

impl Lane {
    /// Stacks the bars so that none overlaps another, with spans above the rest.
    pub fn rows(self) -> Vec<Vec<Bar>> {
        let (spans, others) = self
            .bars
            .into_iter()
            .partition(|bar| bar.shape == Shape::Span);
        let mut rows = stack(spans);
        rows.extend(stack(others));
        if rows.len() > MOST_ROWS {
            let rest = Vec::from_iter(rows.drain(MOST_ROWS - 1..).flatten());
            let (from, to) = rest.iter().fold((usize::MAX, 0), |(from, to), bar| {
                (from.min(bar.from), to.max(bar.to))
            });
            let text = format!("and {} more", rest.len());
            rows.push(vec![Bar::new(Shape::More, &text, from, to, Ending::Plain)]);
        }
        rows.resize_with(rows.len().max(1), Vec::new);
        rows
    }
}

fn stack(mut bars: Vec<Bar>) -> Vec<Vec<Bar>> {
    let left = |bar: &Bar| bar.handed_over.unwrap_or(bar.from);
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
