//! What `--html` does to the path that it is given.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use crate::lab::{Ran, command, finish, limited};

const PAGE: &str = "<!DOCTYPE html>";

fn write_page(limit: &str, path: &Path) -> Ran {
    let mut command = limited(limit);
    finish(command.args(["run", "saturation", "--html"]).arg(path), b"")
}

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[test]
fn a_write_that_fails_leaves_the_old_page_and_nothing_else() {
    let directory = tempfile::tempdir().unwrap();
    let old = directory.path().join("old.html");
    fs::write(&old, "the old page").unwrap();
    for path in [&old, &directory.path().join("new.html")] {
        write_page("trap '' XFSZ; ulimit -f 1", path)
            .exits(2)
            .says("cannot write the page");
    }
    assert_eq!(fs::read_to_string(&old).unwrap(), "the old page");
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
}

#[test]
fn a_link_stays_a_link_and_a_page_keeps_its_mode() {
    let directory = tempfile::tempdir().unwrap();
    let [link, page] = ["link.html", "page.html"].map(|name| directory.path().join(name));
    symlink("page.html", &link).unwrap();
    write_page("umask 027", &link).exits(0);
    assert_eq!(mode(&page), 0o640);

    fs::write(&page, "the old page").unwrap();
    fs::set_permissions(&page, Permissions::from_mode(0o604)).unwrap();
    write_page("umask 027", &link).exits(0);
    assert!(link.is_symlink() && fs::read_to_string(&page).unwrap().starts_with(PAGE));
    assert_eq!(mode(&page), 0o604);
}

#[test]
fn a_device_or_a_descriptor_is_written_to_and_not_replaced() {
    let arguments = ["run", "saturation", "--html", "/dev/stdout"];
    let piped = finish(&mut command(&arguments), b"").exits(0).stdout;
    let directory = tempfile::tempdir().unwrap();
    let log = directory.path().join("log");
    let redirected = command(&arguments)
        .stdout(File::create(&log).unwrap())
        .output();
    assert!(redirected.unwrap().status.success());
    for output in [piped, fs::read_to_string(log).unwrap()] {
        assert!(output.starts_with("CHECK PASS") && output.contains(PAGE));
    }
}
