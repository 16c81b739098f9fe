//! The text reports: that of a project, and that of `settings` where there is no source.

mod executors;
mod findings;
mod page;
mod settings;

use spring_reader::{Application, Project};

use crate::inspect::review::Review;
use crate::ui::text::counted;
use page::Page;
pub use settings::settings_text;

/// How many notes are shown without `--all`.
const MAX_NOTES: usize = 12;

/// Each application's executors, then the findings, the notes and the totals.
pub fn project_text(project: &Project, review: &Review<'_>, shows_all: bool) -> String {
    let mut page = Page::new(shows_all);
    let has_several = project.applications.len() > 1;
    let (idle, busy): (Vec<_>, Vec<_>) = project
        .applications
        .iter()
        .partition(|it| has_several && it.methods.is_empty() && !shows_all);
    for application in busy {
        if has_several {
            page.heading(&format!("Executors of {}", application.name));
        } else {
            page.heading("Executors");
        }
        executors::write(&mut page, application);
        page.blank();
        page.prose(1, &rules_and_profiles(application));
    }
    if !idle.is_empty() {
        page.heading("Applications with no @Async method");
        for application in idle {
            page.line(1, &application.name);
        }
    }

    findings::write(&mut page, review, has_several);
    if !project.notes.is_empty() {
        page.heading("Notes");
        let (shown, hidden) = page.first_few(&project.notes, MAX_NOTES);
        for note in shown {
            page.marked(1, '-', note);
        }
        if !hidden.is_empty() {
            page.marked(
                1,
                '-',
                &format!("and {} more, which --all lists", hidden.len()),
            );
        }
    }
    page.blank();
    let files = counted(project.source_files, "source file");
    page.prose(0, &format!("{files}: {}.", findings::totals(review)));
    page.into_text()
}

fn rules_and_profiles(application: &Application) -> String {
    let profiles = match application.profiles.as_slice() {
        [] => "none".into(),
        profiles => profiles.join(", "),
    };
    format!("Rules: {}. Profiles: {profiles}.", application.rules)
}
