//! The embedded server under an account or a cache that is not the usual one.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::unistd::{Uid, User, geteuid};

use crate::support::{installed_bin, lab, run, scratch};

#[tokio::test]
async fn a_read_only_cache_serves() {
    let (bin, cache) = (installed_bin().await, scratch());
    let attempt = || {
        run(lab()
            .env("CHAPTER31_POSTGRES", &bin)
            .env("CHAPTER31_CACHE", cache.path()))
    };
    let chmod = |mode| run(Command::new("chmod").args(["-R", mode]).arg(cache.path())).code;
    attempt().assert_passed();
    assert_eq!(chmod("a-w"), Some(0));
    let outcome = attempt();
    assert_eq!(chmod("u+w"), Some(0));
    outcome.assert_passed();
}

#[tokio::test]
#[ignore = "needs root: cargo test --test database -- --ignored no_name"]
async fn a_user_with_no_name_is_told_how_to_get_one() {
    assert!(geteuid().is_root());
    let is_free = |uid: &u32| User::from_uid(Uid::from_raw(*uid)).unwrap().is_none();
    let uid = (54_321..).find(is_free).unwrap();
    let home = scratch();
    let program = home.path().join("chapter31");
    let mut copy = Command::new("install");
    assert_eq!(
        run(copy.arg(lab().get_program()).arg(&program)).code,
        Some(0)
    );
    let cache = &home.path().join("cache");
    fs::create_dir(cache).unwrap();
    let mut command = Command::new(program);
    command
        .uid(uid)
        .gid(uid)
        .env_clear()
        .env("CHAPTER31_CACHE", cache);
    run(command.env("CHAPTER31_POSTGRES", installed_bin().await)).assert_fault(
        &format!("user id {uid}, which has no entry"),
        "Add an entry",
    );
}
