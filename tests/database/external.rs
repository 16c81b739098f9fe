//! A database that belongs to someone else.

use nix::sys::signal::Signal;
use task_postgres::ConnectOptions;
use throwaway_postgres::Server;
use tokio_postgres::Client;

use crate::support::{PASSWORD, Running, lab, lab_on, run};

/// A server with a table of its own, and a role `guest` that may only create schemas.
struct Shared {
    server: Server,
    owner: Client,
    guest_url: String,
}

impl Shared {
    async fn start() -> Self {
        let server = Server::builder().tcp(true).start().await.unwrap();
        let url = server.connection_string();
        let owner = connect(&url, "owner").await;
        let setup = format!(
            "CREATE ROLE guest LOGIN PASSWORD '{PASSWORD}';
             GRANT CREATE ON DATABASE postgres TO guest;
             CREATE TABLE orders AS SELECT 'precious' AS note;
             GRANT ALL ON orders TO guest"
        );
        owner.batch_execute(&setup).await.unwrap();
        let (_, address) = url.split_once('@').unwrap();
        Self {
            server,
            owner,
            guest_url: format!("postgres://guest:{PASSWORD}@{address}"),
        }
    }

    async fn column(&self, query: &str) -> Vec<String> {
        let rows = self.owner.query(query, &[]).await.unwrap();
        rows.iter().map(|row| row.get(0)).collect()
    }

    async fn contents(&self) -> Vec<String> {
        let everything = "SELECT nspname::text FROM pg_namespace
            UNION ALL SELECT relname FROM pg_class UNION ALL SELECT proname FROM pg_proc
            UNION ALL SELECT rolname FROM pg_roles UNION ALL SELECT note FROM orders ORDER BY 1";
        self.column(everything).await
    }

    async fn lab_schemas(&self) -> Vec<String> {
        self.column("SELECT nspname::text FROM pg_namespace WHERE nspname LIKE 'chapter31%'")
            .await
    }

    /// A session of the lab's role that holds a lock in `schema`.
    async fn lock(&self, schema: &str, application: &str) -> Client {
        let client = connect(&self.guest_url, application).await;
        let create = format!("CREATE TABLE {schema}.held ()");
        client.batch_execute(&create).await.unwrap();
        let lock = format!("BEGIN; LOCK {schema}.held");
        client.batch_execute(&lock).await.unwrap();
        client
    }
}

async fn connect(url: &str, application: &str) -> Client {
    let options = ConnectOptions::parse(url).unwrap();
    let options = options.application_name(application);
    options.connect().await.unwrap()
}

#[tokio::test]
async fn a_run_by_an_ordinary_role_leaves_the_database_as_it_was() {
    let shared = Shared::start().await;
    let before = shared.contents().await;
    run(lab().env("CHAPTER31_DATABASE", &shared.guest_url)).assert_passed();
    assert_eq!(shared.contents().await, before);
}

#[tokio::test]
async fn two_labs_share_a_database_and_an_interrupted_one_drops_its_schema() {
    let shared = Shared::start().await;
    let first = Running::open(&mut lab_on(&shared.guest_url));
    let schemas = shared.lab_schemas().await;
    assert_eq!(schemas.len(), 1);

    run(&mut lab_on(&shared.guest_url)).assert_passed();
    assert_eq!(shared.lab_schemas().await, schemas);

    assert_eq!(first.stop(Signal::SIGINT).code, Some(130));
    assert_eq!(shared.lab_schemas().await, [""; 0]);
}

#[tokio::test]
async fn a_lock_held_by_the_run_itself_does_not_keep_its_schema() {
    let shared = Shared::start().await;
    let running = Running::open(&mut lab_on(&shared.guest_url));
    let schema = shared.lab_schemas().await.remove(0);
    let _holder = shared.lock(&schema, &schema).await;

    assert_eq!(running.stop(Signal::SIGTERM).code, Some(143));
    assert_eq!(shared.lab_schemas().await, [""; 0]);
}

#[tokio::test]
async fn a_strangers_session_is_spared_and_the_remaining_schema_is_named() {
    let shared = Shared::start().await;
    let running = Running::open(&mut lab_on(&shared.guest_url));
    let schema = shared.lab_schemas().await.remove(0);
    let stranger = shared.lock(&schema, "pg_dump").await;

    let outcome = running.stop(Signal::SIGTERM);
    let remedy = format!("DROP SCHEMA IF EXISTS {schema} CASCADE");
    assert!(outcome.stderr.contains(&remedy), "{outcome:#?}");
    stranger.batch_execute("COMMIT").await.unwrap();
}

#[tokio::test]
async fn a_role_that_cannot_create_a_schema_is_told_what_it_lacks() {
    let shared = Shared::start().await;
    let revoke = "REVOKE CREATE ON DATABASE postgres FROM guest";
    shared.owner.batch_execute(revoke).await.unwrap();
    run(&mut lab_on(&shared.guest_url)).assert_fault("permission denied", "GRANT CREATE");
}

#[tokio::test]
async fn a_wrong_login_or_database_is_named() {
    let shared = Shared::start().await;
    let wrong = shared.guest_url.replace(PASSWORD, &format!("{PASSWORD}x"));
    run(&mut lab_on(&wrong)).assert_fault("password authentication failed", "Check the user");
    let missing = format!("{}_missing", shared.guest_url);
    run(&mut lab_on(&missing)).assert_fault("does not exist", "Create that database");
}

#[tokio::test]
async fn two_labs_run_every_experiment_at_once_and_leave_nothing() {
    let shared = Shared::start().await;
    let before = shared.contents().await;
    let every = || run(lab_on(&shared.guest_url).args(["run", "--all", "--repeat", "3"]));
    let outcomes = std::thread::scope(|scope| {
        [scope.spawn(every), scope.spawn(every)].map(|lab| lab.join().unwrap())
    });
    for outcome in outcomes {
        assert_eq!(
            (outcome.code, &*outcome.stdout),
            (Some(0), include_str!("../../evidence/all.txt")),
            "{outcome:#?}"
        );
    }
    assert_eq!(shared.contents().await, before);
}

#[tokio::test]
async fn losing_the_database_in_mid_run_exits_2() {
    let shared = Shared::start().await;
    let running = Running::open(lab_on(&shared.guest_url).args(["run", "--all"]));
    shared.server.stop().await.unwrap();
    running
        .wait()
        .assert_fault("the database was lost", "Check that the server is up");
}

#[tokio::test]
async fn a_schema_that_is_dropped_in_mid_run_exits_2() {
    let shared = Shared::start().await;
    for command in ["run", "controls"] {
        let running = Running::open(lab_on(&shared.guest_url).args([command, "outbox"]));
        let drop = format!("DROP SCHEMA {} CASCADE", shared.lab_schemas().await[0]);
        // If the lab is creating a table just then, the server fails one of the two statements.
        while shared.owner.batch_execute(&drop).await.is_err()
            && !shared.lab_schemas().await.is_empty()
        {}
        running
            .wait()
            .assert_fault("dropped this run's schema", "Run again");
    }
}

#[tokio::test]
async fn too_few_connections_change_no_check_and_no_control() {
    let shared = Shared::start().await;
    let cases = [
        (1, "run transaction"),
        (2, "run transaction"),
        (2, "run outbox"),
        (3, "run outbox"),
        (1, "controls graceful-shutdown"),
        (2, "controls graceful-shutdown"),
        (3, "controls connection-starvation"),
    ];
    for (number, (limit, line)) in cases.into_iter().enumerate() {
        // Use a new role each time, as the sessions of the previous run may take a moment to end.
        let role = format!(
            "CREATE ROLE guest{number} LOGIN PASSWORD '{PASSWORD}' CONNECTION LIMIT {limit} IN ROLE guest"
        );
        shared.owner.batch_execute(&role).await.unwrap();
        let url = shared
            .guest_url
            .replace("//guest", &format!("//guest{number}"));
        run(lab_on(&url).args(line.split(' ')))
            .assert_fault("too many connections", "Raise the limit");
        assert_eq!(shared.lab_schemas().await, [""; 0]);
    }
}

#[tokio::test]
async fn a_load_that_cannot_replace_its_connections_exits_2() {
    let shared = Shared::start().await;
    let load = ["load", "--work=db:0", "--connections=1", "--for=1h"];
    let running = Running::start(lab_on(&shared.guest_url).args(load)).until_it_says("offering");
    let evict = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name LIKE '%_load'";
    for statement in ["ALTER ROLE guest CONNECTION LIMIT 0", evict] {
        shared.owner.batch_execute(statement).await.unwrap();
    }
    running
        .wait()
        .assert_fault("too many connections", "room for --connections");
    assert_eq!(shared.lab_schemas().await, [""; 0]);
}
