//! The lab beside an application that has tables of the same names.

use task_postgres::{ConnectOptions, Database, Outbox};
use throwaway_postgres::Server;

use crate::pgbouncer::PgBouncer;
use crate::support::{lab_on, run};

const COMMANDS: [&str; 3] = [
    "run --all",
    "controls outbox",
    "load --work db:0 --for 10ms",
];

struct Application {
    server: Server,
    db: Database,
}

impl Application {
    async fn start() -> Self {
        let server = Server::start().await.unwrap();
        let options = ConnectOptions::parse(&server.connection_string()).unwrap();
        let db = Database::builder(options).build().unwrap();
        let outbox = Outbox::open(&db).await.unwrap();
        db.transaction(outbox.enqueue("order", "precious"))
            .await
            .unwrap();
        let table = "CREATE TABLE lab_rows AS SELECT 'precious' AS tag";
        db.batch_execute(table).await.unwrap();
        Self { server, db }
    }

    async fn contents(&self) -> Vec<String> {
        let everything = "SELECT nspname::text FROM pg_namespace UNION ALL SELECT relname FROM pg_class
            UNION ALL SELECT tag FROM lab_rows UNION ALL SELECT message::text FROM task_outbox message ORDER BY 1";
        let rows = self.db.query(everything, &[]).await.unwrap();
        rows.iter().map(|row| row.get(0)).collect()
    }
}

#[tokio::test]
async fn a_search_path_of_the_url_or_the_role_does_not_lead_the_lab_out_of_its_schema() {
    let application = Application::start().await;
    let role = "ALTER ROLE postgres SET search_path = public";
    application.db.batch_execute(role).await.unwrap();
    let before = application.contents().await;
    for parameter in [
        "",
        "currentSchema=public",
        "options='-c search_path=public'",
        "options=--search-path=public",
    ] {
        let url = format!("{} {parameter}", application.server.connection_string());
        let outcome = run(lab_on(&url).args(["run", "outbox", "independent-commit"]));
        assert_eq!(outcome.code, Some(0), "{outcome:#?}");
        assert_eq!(application.contents().await, before);
    }
}

#[tokio::test]
async fn a_search_path_that_the_server_changes_at_login_stops_the_lab() {
    let application = Application::start().await;
    let trigger = "CREATE FUNCTION to_public() RETURNS event_trigger LANGUAGE plpgsql
            AS 'BEGIN SET search_path = public; END';
        CREATE EVENT TRIGGER to_public ON login EXECUTE FUNCTION to_public()";
    application.db.batch_execute(trigger).await.unwrap();
    assert_refused(
        &application,
        &application.server.connection_string(),
        "search_path",
    )
    .await;
}

async fn assert_refused(application: &Application, url: &str, cause: &str) {
    let before = application.contents().await;
    for command in COMMANDS {
        let outcome = run(lab_on(url).args(command.split(' ')));
        assert_eq!(application.contents().await, before);
        outcome.assert_fault(cause, "--database embedded");
    }
}

#[tokio::test]
#[ignore = "needs PgBouncer: see scripts/pgbouncer"]
async fn behind_pgbouncer_the_lab_writes_nothing() {
    let application = Application::start().await;
    for mode in ["session", "transaction"] {
        for handling in [
            ("ignore_startup_parameters", "search_path"),
            ("ignore_startup_parameters", "options"),
            ("track_extra_parameters", "search_path"),
            ("ignore_startup_parameters", "extra_float_digits"),
        ] {
            let pooler = PgBouncer::start(&application.server, &[("pool_mode", mode), handling]);
            assert_refused(&application, &pooler.connection_string(), "search_path").await;
        }
    }
}
