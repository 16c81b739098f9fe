//! A text report while it is written. All text enters through [`visible_line`], so nothing from the
//! project can steer the terminal.

use anstyle::Style;

use crate::ui::text::{paragraph, visible_line};

const BOLD: Style = Style::new().bold();
const WIDTH: usize = 100;
const INDENT: &str = "  ";

pub struct Page {
    text: String,
    /// Whether long lists are shown whole.
    pub shows_all: bool,
}

impl Page {
    pub fn new(shows_all: bool) -> Self {
        Self {
            text: String::new(),
            shows_all,
        }
    }

    pub fn into_text(self) -> String {
        self.text
    }

    /// Splits a list into what is shown and what is left to `--all`.
    pub fn first_few<'a, T>(&self, items: &'a [T], few: usize) -> (&'a [T], &'a [T]) {
        // A line that says "and 1 more" would save nothing.
        let is_whole = self.shows_all || items.len() <= few + 1;
        items.split_at(if is_whole { items.len() } else { few })
    }

    /// Ends a paragraph, if one is open.
    pub fn blank(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn heading(&mut self, title: &str) {
        self.blank();
        self.labelled(0, BOLD, title, "");
    }

    pub fn line(&mut self, depth: usize, text: &str) {
        self.labelled(depth, Style::new(), "", text);
    }

    /// A line that starts with a label in its own style.
    pub fn labelled(&mut self, depth: usize, style: Style, label: &str, rest: &str) {
        let (indent, label, rest) = (
            INDENT.repeat(depth),
            visible_line(label),
            visible_line(rest),
        );
        self.text += format!("{indent}{style}{label}{style:#}{rest}").trim_end();
        self.text.push('\n');
    }

    /// Wrapped text.
    pub fn prose(&mut self, depth: usize, text: &str) {
        self.text += &paragraph(&visible_line(text), &INDENT.repeat(depth), WIDTH);
    }

    /// Wrapped text, with a mark in the margin of its first line.
    pub fn marked(&mut self, depth: usize, mark: char, text: &str) {
        let lines = paragraph(&visible_line(text), &INDENT.repeat(depth + 1), WIDTH);
        let indent = INDENT.repeat(depth);
        self.text += &format!("{indent}{mark} {}", lines.trim_start_matches(' '));
    }

    /// Rows in columns that are as wide as their widest cell.
    pub fn table(&mut self, rows: &[Vec<String>]) {
        let width = |cell: &str| textwrap::core::display_width(&visible_line(cell));
        let widest = |column: usize| rows.iter().map(|row| width(&row[column])).max();
        let widths = Vec::from_iter((0..rows[0].len()).filter_map(widest));
        for row in rows {
            let cells = row.iter().zip(&widths);
            let cells =
                cells.map(|(cell, room)| cell.clone() + &" ".repeat(room - width(cell) + 2));
            self.line(1, &String::from_iter(cells));
        }
    }
}
