//! A real PgBouncer in front of a throwaway server. `scripts/pgbouncer` provides the program.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;
use throwaway_postgres::Server;

pub struct PgBouncer {
    process: Child,
    directory: TempDir,
}

impl PgBouncer {
    /// Pools by transaction, unless `settings` say otherwise. Any role may log in with no password.
    pub fn start(server: &Server, settings: &[(&str, &str)]) -> Self {
        let program = std::env::var_os("PGBOUNCER").expect("set PGBOUNCER=$(scripts/pgbouncer)");
        let directory = tempfile::tempdir_in("/tmp").unwrap();
        let (path, upstream) = (directory.path(), server.directory());
        let mut text = format!(
            "[databases]\n* = host={} port={} auth_user=postgres\n\
             [pgbouncer]\nunix_socket_dir = {}\nauth_type = trust\npool_mode = transaction\n\
             max_prepared_statements = 200\nlog_connections = 0\nlog_disconnections = 0\n",
            upstream.display(),
            server.port(),
            path.display(),
        );
        // Under root, the server runs as `nobody`, and PgBouncer refuses root too.
        let owner = upstream.metadata().unwrap().uid();
        if owner != path.metadata().unwrap().uid() {
            text += "user = nobody\n";
            std::os::unix::fs::chown(path, Some(owner), None).unwrap();
        }
        for (name, value) in settings {
            text += &format!("{name} = {value}\n");
        }
        let file = path.join("pgbouncer.ini");
        fs::write(&file, text).unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o644)).unwrap();

        let mut command = Command::new(program);
        let mut process = command.arg(file).stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines();
        let pooler = Self { process, directory };
        let mut seen = String::new();
        while !seen.contains("process up") {
            seen += &log.next().expect(&seen).unwrap();
        }
        // A full pipe would stop it.
        std::thread::spawn(move || log.for_each(drop));
        pooler
    }

    /// `key=value` pairs for the superuser. Add `user=…` for another role.
    pub fn connection_string(&self) -> String {
        let host = self.directory.path().display();
        format!("host={host} port=6432 user=postgres dbname=postgres")
    }
}

impl Drop for PgBouncer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
