//! libpq's connection service files.

use std::path::PathBuf;
use std::{env, fs, io};

use super::error::ParseError;
use super::syntax::Parameter;

/// The parameters under `[name]`, from the first file that has that section.
pub(super) fn read(name: &str) -> Result<Vec<Parameter>, ParseError> {
    let variable = |name| {
        env::var_os(name)
            .filter(|path| !path.is_empty())
            .map(PathBuf::from)
    };
    let own = variable("PGSERVICEFILE").or_else(|| Some(env::home_dir()?.join(".pg_service.conf")));
    let shared = variable("PGSYSCONFDIR").map(|directory| directory.join("pg_service.conf"));
    for file in own.into_iter().chain(shared) {
        let service_error =
            |cause: String| ParseError::Service(format!("{}: {cause}", file.display()));
        let text = match fs::read_to_string(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            text => text.map_err(|error| service_error(error.to_string()))?,
        };
        let mut lines = text
            .trim_start_matches('\u{feff}')
            .lines()
            .map(str::trim)
            .zip(1..);
        if !lines.any(|(line, _)| line.starts_with(&format!("[{name}]"))) {
            continue;
        }
        return lines
            .take_while(|(line, _)| !line.starts_with('['))
            .filter(|(line, _)| !line.is_empty() && !line.starts_with('#'))
            .map(|(line, number)| {
                Parameter::from_line(line)
                    .filter(|parameter| parameter.key != "service")
                    .ok_or_else(|| service_error(format!("line {number} is not a parameter=value")))
            })
            .collect();
    }
    // The name is not quoted, as it may be the tail of a password.
    Err(ParseError::Service(
        "no service file has the section that `service` or PGSERVICE names; the files are \
         PGSERVICEFILE or ~/.pg_service.conf, and pg_service.conf in PGSYSCONFDIR"
            .to_owned(),
    ))
}
