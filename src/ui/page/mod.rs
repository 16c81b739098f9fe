//! Self-contained pages: no script, and nothing to fetch.
//!
//! Every page gets all three style sheets: `page.css` for the shell, `picture.css` for a timeline,
//! and `plot.css` for the plots of `load`.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::text::visible;

const STYLE: &str = concat!(
    include_str!("page.css"),
    include_str!("picture.css"),
    include_str!("plot.css")
);

/// The shell of every page. `page.css` styles `section`, `table`, `figure` and `.quiet`, and its
/// colour variables suit inline SVG in both light and dark.
pub fn page(title: &str, content: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                link rel="icon" href="data:,";
                style { (PreEscaped(STYLE)) }
            }
            body { main { h1 { (title) } (content) } }
        }
    }
}

pub fn badge(passed: bool) -> Markup {
    html! { @if passed { span.badge.pass { "PASS" } } @else { span.badge.fail { "FAIL" } } }
}

/// Text in which backticks enclose code.
pub fn prose(text: &str) -> Markup {
    html! {
        @for (position, part) in visible(text).split('`').enumerate() {
            @if position % 2 == 0 { (part) } @else { code { (part) } }
        }
    }
}

/// A value in a table of class `results`, which becomes a labelled list on a narrow screen.
pub fn value(heading: &str, text: &str) -> Markup {
    html! { td data-heading=(heading) { code { (visible(text)) } } }
}
