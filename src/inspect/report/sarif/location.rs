//! Where a SARIF result points.

use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use spring_reader::{Application, Origin, Project};

use crate::inspect::report::rows::rows;
use crate::inspect::review::Reported;
use crate::inspect::subject::Subject;
use crate::ui::text::visible_line;

pub const BASE_ID: &str = "%SRCROOT%";
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
/// Where a module's defaults would be overridden, or failing that what makes it a module.
const MODULE_FILES: [&str; 9] = [
    "src/main/resources/application.properties",
    "src/main/resources/application.yml",
    "src/main/resources/application.yaml",
    "application.properties",
    "application.yml",
    "application.yaml",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
];

pub struct Locator<'a> {
    subject: Subject<'a>,
    project: &'a Project,
    /// What URIs are relative to. Code scanning takes that to be the repository's root, even if only
    /// one of its folders was inspected.
    base: PathBuf,
}

impl<'a> Locator<'a> {
    pub fn new(subject: Subject<'a>, project: &'a Project) -> Self {
        let root = resolved(subject.root());
        let repository = root.ancestors().find(|it| it.join(".git").exists());
        Self {
            subject,
            project,
            base: repository.unwrap_or(&root).into(),
        }
    }

    /// A `physicalLocation`. Code scanning refuses a result that has none.
    pub fn locate(&self, reported: &Reported<'_>) -> Value {
        let (path, line) = file_and_line(&reported.finding.origin)
            .unwrap_or_else(|| self.nearest_place(reported.applications[0]));
        let mut region = json!({ "startLine": line.max(1) });
        if let Some(source) = &reported.source {
            region["snippet"] = json!({ "text": visible_line(source) });
        }
        json!({ "artifactLocation": self.artifact(&path), "region": region })
    }

    fn artifact(&self, path: &Path) -> Value {
        let path = resolved(&self.subject.root().join(path));
        match path.strip_prefix(&self.base) {
            // The dot stands for the directory itself, if nothing in it can be pointed at.
            Ok(relative) if relative == Path::new("") => {
                json!({ "uri": ".", "uriBaseId": BASE_ID })
            }
            Ok(relative) => json!({ "uri": encoded(relative), "uriBaseId": BASE_ID }),
            Err(_) => json!({ "uri": format!("file://{}", encoded(&path)) }),
        }
    }

    /// The place for a finding about a default or an environment variable.
    fn nearest_place(&self, application: &str) -> (PathBuf, usize) {
        if let Subject::Files([.., last]) = self.subject {
            return (last.clone(), 1);
        }
        let mut applications = self.project.applications.iter();
        let application = applications.find(|it| it.name == application);
        let place = application.and_then(|it| self.place_in(it));
        place.unwrap_or((PathBuf::new(), 1))
    }

    fn place_in(&self, application: &Application) -> Option<(PathBuf, usize)> {
        let rows = rows(&application.settings);
        let setting = rows.iter().find_map(|row| file_and_line(row.origin));
        let module_file = || {
            let paths = MODULE_FILES.map(|name| Path::new(&application.name).join(name));
            let mut paths = paths.into_iter();
            Some((
                paths.find(|path| self.subject.root().join(path).is_file())?,
                1,
            ))
        };
        let method = || file_and_line(&application.methods.first()?.origin);
        setting.or_else(module_file).or_else(method)
    }
}

fn file_and_line(origin: &Origin) -> Option<(PathBuf, usize)> {
    match origin {
        Origin::File { name, line } => Some((PathBuf::from(&**name), *line)),
        _ => None,
    }
}

fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

fn encoded(path: &Path) -> String {
    let path = path.to_string_lossy().replace(MAIN_SEPARATOR, "/");
    utf8_percent_encode(&path, ENCODED).to_string()
}
