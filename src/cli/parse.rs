//! Reads the process's arguments.
//!
//! With no command, `chapter31` runs the chapter's checks, and takes `--database`, `--format` and
//! other options. Those may also stand before a command, as in `chapter31 --format json run --all`.
//! clap then passes each value on to the command's own option of the same name. If the command's
//! struct has no such option, it is refused here.

use std::ffi::OsStr;

use clap::error::ErrorKind;
use clap::{Arg, ArgMatches, Command, CommandFactory, Error, FromArgMatches};

use super::Cli;

pub fn parse() -> Result<Cli, Error> {
    let declared = Cli::command();
    let parser = declared.clone().mut_args(|option| option.global(true));
    // clap would list every global option in every command's help.
    let parser = parser.mut_subcommands(|command| {
        let unused = Vec::from_iter(unused_options(&declared, &command).cloned());
        command.args(unused.into_iter().map(|option| option.hide(true)))
    });
    let matches = parser.try_get_matches()?;
    refuse_unused_options(&declared, &matches)?;
    Cli::from_arg_matches(&matches)
}

/// The options of the top level that `command` does not declare.
fn unused_options<'a>(top: &'a Command, command: &Command) -> impl Iterator<Item = &'a Arg> {
    top.get_arguments().filter(|option| {
        command
            .get_arguments()
            .all(|own| own.get_id() != option.get_id())
    })
}

fn refuse_unused_options(top: &Command, matches: &ArgMatches) -> Result<(), Error> {
    let Some(command) = matches
        .subcommand_name()
        .and_then(|name| top.find_subcommand(name))
    else {
        return Ok(());
    };
    for option in unused_options(top, command) {
        let name = option.get_id();
        let values = matches.get_raw(name.as_str()).unwrap_or_default();
        // An option that has an environment variable, as `--database` does, is meant to be set once
        // for all commands, so a command with no use for it ignores it.
        if option.get_env().is_none()
            && !values.eq(option
                .get_default_values()
                .iter()
                .map(AsRef::<OsStr>::as_ref))
        {
            let message = format!("--{name} does not apply to `{}`", command.get_name());
            return Err(Error::raw(ErrorKind::ArgumentConflict, message));
        }
    }
    Ok(())
}
