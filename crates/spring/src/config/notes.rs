//! Notes on a choice of files or profiles that an application would not have read in that way.

use std::path::{Path, PathBuf};

use super::file::EXTENSIONS;
use super::profiles::Profiles;

/// We read the files that the user names, and a later one wins. Boot chooses and ranks files by
/// their names. These notes say where the two differ.
pub fn file_order_notes(files: &[&Path], profiles: &Profiles) -> Vec<String> {
    let mut notes = Vec::new();
    let stem = |file: &Path| file.with_extension("").to_string_lossy().into_owned();
    for (position, file) in files.iter().enumerate() {
        let name = file.display();
        let siblings = EXTENSIONS.map(|(extension, _)| file.with_extension(extension));
        let is_unread =
            |sibling: &&PathBuf| sibling.is_file() && !files.contains(&sibling.as_path());
        notes.extend(siblings.iter().filter(is_unread).map(|sibling| {
            format!(
                "{} was not read; Boot reads it together with {name}",
                sibling.display()
            )
        }));

        for (other_position, other) in files.iter().enumerate() {
            let (other_name, other_is_later) = (other.display(), other_position > position);
            let profile = stem(file)
                .strip_prefix(&format!("{}-", stem(other)))
                .map(String::from);
            let wins_in_boot = profile.is_some()
                || other != file
                    && stem(file) == stem(other)
                    && file.extension() == Some("properties".as_ref());
            if let Some(profile) = profile.filter(|profile| !profiles.is_active(profile)) {
                notes.push(format!("{name} was read because you named it; Boot would need the profile {profile:?} to be active"));
            } else if wins_in_boot && other_is_later {
                notes.push(format!("{other_name} overrides {name} because it was named later; in Boot it is the other way round"));
            }
        }
    }
    notes.dedup();
    notes
}
