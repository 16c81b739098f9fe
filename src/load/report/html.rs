//! The page of a load sweep.

use maud::{Markup, html};

use super::charts::{charts, is_unreliable};
use super::swept::Setting;
use super::{Report, Table};
use crate::ui::page::{page, prose};

impl Report<'_> {
    pub fn html(&self) -> Markup {
        let content = html! {
            p.summary { code { (self.heading().join("\n")) } }
            section {
                (charts(&self.runs, &Setting::swept(self.scenarios)))
                @if self.runs.iter().any(is_unreliable) {
                    p.quiet { "A hollow point is a run that was cut short, or whose generator fell behind." }
                }
                @for remark in self.notes().iter().chain(&self.misses()) { p.cut { (remark) } }
                @for verdict in self.verdicts() { p { (prose(&verdict)) } }
            }
            @for table in self.tables() { (section(&table)) }
        };
        page("chapter31: a pool under load", content)
    }
}

fn section(table: &Table) -> Markup {
    html! {
        section {
            h2 { (table.title) }
            div.scroll tabindex="0" {
                table.figures {
                    thead { tr { @for heading in &table.headings { th { (heading) } } } }
                    tbody { @for row in &table.rows { tr { @for cell in row { td { (cell) } } } } }
                }
            }
        }
    }
}
