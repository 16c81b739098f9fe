//! What one borrower does to a session never reaches the next.

use task_postgres::{Database, SqlState};
use throwaway_postgres::Server;
use tokio::task::JoinSet;

use crate::support::fixture::{ENDLESS, Fixture, TEST_TIMEOUT, drop_when, parse, server};
use crate::support::pgbouncer::PgBouncer;

const CHANGES: [&str; 13] = [
    "set search_path = pg_catalog",
    "set role pg_monitor",
    "set session authorization pg_monitor",
    "set app.tenant = 31",
    "set timezone = 'America/Lima'",
    "set application_name = other",
    "set default_transaction_read_only = on",
    "update pg_settings set setting = '1s' where name = 'lock_timeout'",
    "create temp table scratch ()",
    "select pg_advisory_lock(pg_backend_pid())",
    "select nextval('tickets')",
    "declare rest cursor with hold for select 1",
    "listen news",
];

/// `run` hides a statement from anything that reads the SQL. `session` shows all that can leak.
const FUNCTIONS: &str = "
    create sequence tickets;
    create function run(sql text) returns void language plpgsql as 'begin execute sql; end';
    create function session() returns text language plpgsql as $$
    declare ticket bigint;
    begin
        begin ticket := lastval(); exception when others then end;
        return concat_ws(' ', session_user, current_user, current_schema, ticket,
            nullif(current_setting('app.tenant', true), ''), current_setting('lock_timeout'),
            current_setting('timezone'), current_setting('application_name'),
            current_setting('transaction_read_only'), to_regclass('scratch'),
            (select count(*) from pg_listening_channels()),
            (select count(*) from pg_cursors where is_holdable),
            (select count(*) from pg_prepared_statements where from_sql),
            (select count(*) from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()));
    end $$";

async fn text(db: &Database, sql: &str) -> String {
    db.query_one(sql, &[]).await.unwrap().get(0)
}

/// Makes `change` in a lease that ends in each possible way, and looks at the next one.
async fn assert_undone(db: &Database, change: &str) {
    let clean = text(db, "select session()").await;
    let hidden = format!("select run($${change}$$)");
    let check =
        async |how| assert_eq!(text(db, "select session()").await, clean, "{change}, {how}");

    db.execute(change, &[]).await.unwrap();
    check("alone").await;
    db.execute(&hidden, &[]).await.unwrap();
    check("in a function").await;
    db.batch_execute(&hidden).await.unwrap();
    check("in a script").await;
    for rest in ["select 1 / 0", "begin", "begin; select 1 / 0"] {
        let script = format!("begin; {hidden}; commit; {rest}");
        db.batch_execute(&script).await.unwrap_err();
        check(rest).await;
    }
    db.transaction(db.execute(&hidden, &[])).await.unwrap();
    check("committed").await;
    for is_swallowed in [false, true] {
        let failed = db.transaction(async {
            db.execute(&hidden, &[]).await.unwrap();
            let outcome = db.execute("select 1 / 0", &[]).await;
            if is_swallowed { Ok(0) } else { outcome }
        });
        failed.await.unwrap_err();
        check("rolled back").await;
    }
}

#[tokio::test]
async fn session_state_ends_with_the_lease_and_the_connection_stays() {
    let f = Fixture::new().await;
    f.observer.batch_execute(FUNCTIONS).await.unwrap();
    let backend = f.backend().await;
    for change in CHANGES {
        assert_undone(&f.db, change).await;
    }
    assert_eq!(f.backend().await, backend);
    assert_undone(&f.db, "prepare secret as select 31").await;
}

#[tokio::test]
async fn the_reset_keeps_prepared_statements_and_the_connection_strings_settings() {
    let settings = "options='-c role=pg_monitor -c lock_timeout=7s -c app.region=north'";
    let options = parse(format!("{} {settings}", server().await.connection_string()));
    let f = Fixture::through(options, |db| db).await;
    let sql = "select concat_ws(' ', current_user, current_setting('lock_timeout'), \
        current_setting('app.region'), \
        (select name from pg_prepared_statements where statement like '%app.region%'))";
    let before = text(&f.db, sql).await;
    assert!(before.starts_with("pg_monitor 7s north s"), "{before}");
    let change = "set role none; set lock_timeout = 0; set app.region = south";
    f.db.batch_execute(change).await.unwrap();
    assert_eq!(text(&f.db, sql).await, before);
}

#[tokio::test]
async fn removing_prepared_statements_breaks_nobody_else() -> anyhow::Result<()> {
    let f = Fixture::new().await;
    f.observer.batch_execute(FUNCTIONS).await?;
    let mut id = 0;
    for removal in [
        "discard all",
        "select run('deallocate all')",
        "select run('deallocate ' || name) from pg_prepared_statements where statement ~ '^insert'",
    ] {
        for _ in 0..2 {
            id += 1;
            let pair = f.db.transaction(async {
                f.insert(id).await?;
                f.insert(-id).await
            });
            pair.await?;
            f.db.batch_execute(removal).await?;
        }
    }
    assert_eq!(f.committed().await.len(), 12);
    Ok(())
}

#[tokio::test]
async fn a_failed_reset_closes_the_connection_and_the_commit_stands() -> anyhow::Result<()> {
    let server = Server::start().await?;
    let admin = parse(server.connection_string()).connect().await?;
    let create = "create user ann; create table orders (id int); grant all on orders to ann";
    admin.batch_execute(create).await?;
    let options = parse(format!("{} user=ann", server.connection_string()));
    let db = Database::builder(options).max_connections(1).build()?;
    let (sender, hook_ran) = tokio::sync::oneshot::channel();
    let body = db.transaction(async {
        db.batch_execute("set app.tenant = 31; insert into orders values (1)")
            .await?;
        db.after_commit(async { sender.send(()).unwrap() })?;
        let revoke = "revoke all on function pg_advisory_unlock_all from public";
        admin.batch_execute(revoke).await?;
        // A new lock makes the session read the catalogue again.
        db.query_one("select pg_backend_pid() from pg_am limit 1", &[])
            .await
    });
    let backend: i32 = body.await?.get(0);
    hook_ran.await?;
    let sql = "select pg_backend_pid(), current_setting('app.tenant', true) from orders";
    let row = db.query_one(sql, &[]).await?;
    assert_ne!(row.get::<_, i32>(0), backend);
    assert_eq!(row.get::<_, Option<&str>>(1), None);
    Ok(())
}

/// A pool through `pooler`, on a schema with [`FUNCTIONS`].
async fn pooled(pooler: &PgBouncer, user: &str, connections: usize) -> Database {
    let f = Fixture::new().await;
    let schema = text(&f.db, "select current_schema::text").await;
    // PgBouncer passes no search path on, so the role brings it.
    let create = format!(
        "create user {user} superuser password 'x'; alter user {user} set search_path = {schema}; {FUNCTIONS}"
    );
    f.observer.batch_execute(&create).await.unwrap();
    let settings = "options='-c timezone=Asia/Tokyo'";
    let options = parse(format!(
        "{} user={user} {settings}",
        pooler.connection_string()
    ));
    let builder = Database::builder(options).max_connections(connections);
    builder.lease_timeout(TEST_TIMEOUT).build().unwrap()
}

#[tokio::test]
#[ignore = "needs PgBouncer: see scripts/pgbouncer"]
async fn pgbouncer_gets_its_session_back_clean_and_keeps_the_clients_settings() {
    let pooler = PgBouncer::start(server().await, &[("default_pool_size", "1")]);
    let db = pooled(&pooler, "single", 1).await;
    for change in CHANGES.into_iter().chain(["prepare secret as select 31"]) {
        assert_undone(&db, change).await;
    }
    assert_eq!(text(&db, "show timezone").await, "Asia/Tokyo");
    assert_eq!(
        text(&db, "show application_name").await,
        db.application_name()
    );
    db.execute("vacuum orders", &[]).await.unwrap();
    db.batch_execute("vacuum orders;").await.unwrap();
    db.batch_execute("do 'begin commit; end'").await.unwrap();
    let defer =
        "create table pairs (id int unique initially deferred); insert into orders values (1)";
    db.batch_execute(defer).await.unwrap();
    let refused = db.execute("insert into pairs values (1), (1)", &[]).await;
    assert_eq!(
        refused.unwrap_err().code(),
        Some(&SqlState::UNIQUE_VIOLATION)
    );
    assert_eq!(text(&db, "select count(*)::text from orders").await, "1");
    // The driver looks each new type up with a prepared statement of its own.
    for query in ["select null::pg_am", "select null::pg_cast"] {
        db.execute(query, &[]).await.unwrap();
        db.batch_execute("discard all").await.unwrap();
    }
}

#[tokio::test]
#[ignore = "needs PgBouncer: see scripts/pgbouncer"]
async fn pgbouncer_lends_nobody_the_session_of_a_dropped_lease() {
    let pooler = PgBouncer::start(server().await, &[("default_pool_size", "1")]);
    let db = pooled(&pooler, "dropper", 2).await;
    let clean = text(&db, "select session()").await;
    let f = Fixture {
        db,
        ..Fixture::new().await
    };
    let script = format!("select pg_advisory_lock(32); set app.tenant = 31; {ENDLESS}");
    drop_when(
        f.until_sleeping(),
        f.db.transaction(f.db.batch_execute(&script)),
    )
    .await;
    assert_eq!(text(&f.db, "select session()").await, clean);
    f.until_sessions("wait_event = 'PgSleep'", 0).await;
    drop_when(f.until_sleeping(), f.db.batch_execute(&script)).await;
    assert_eq!(text(&f.db, "select session()").await, clean);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
#[ignore = "needs PgBouncer: see scripts/pgbouncer"]
async fn pgbouncer_never_shows_one_tenant_anothers_session() {
    let pooler = PgBouncer::start(server().await, &[("default_pool_size", "2")]);
    let db = pooled(&pooler, "crowd", 8).await;
    let mut tenants = JoinSet::new();
    for tenant in 0..8 {
        let db = db.clone();
        tenants.spawn(async move {
            let sql = "select coalesce(current_setting('app.tenant', true), ''), run($1)";
            for round in 0..400 {
                // A request of over 8 KiB leaves the driver in a write of its own.
                let padding = " ".repeat(round * 61);
                let enter = format!("set app.tenant = {tenant}{padding}");
                let swap = async { db.query_one(sql, &[&enter]).await };
                let row = match round % 4 {
                    0 => db.transaction(swap).await,
                    _ => swap.await,
                };
                assert_eq!(row.unwrap().get::<_, &str>(0), "");
            }
        });
    }
    tenants.join_all().await;
}

#[tokio::test]
async fn a_role_that_may_not_read_the_catalogue_keeps_its_connection() -> anyhow::Result<()> {
    let server = Server::start().await?;
    let admin = parse(server.connection_string()).connect().await?;
    let harden = "create user ann; revoke all on all tables in schema pg_catalog from public";
    admin.batch_execute(harden).await?;
    let options = parse(format!("{} user=ann", server.connection_string()));
    let db = Database::builder(options).max_connections(1).build()?;
    let backend = text(&db, "select pg_backend_pid()::text").await;
    for (kind, matches) in [("text", 0), ("char(3)", 1)] {
        let create = format!("create temp table scratch as select 'a'::{kind} as code");
        let found = db.transaction(async {
            db.execute(&create, &[]).await?;
            db.execute("select from scratch where code = $1", &[&"a "])
                .await
        });
        assert_eq!(found.await?, matches, "{kind}");
    }
    assert_eq!(text(&db, "select pg_backend_pid()::text").await, backend);
    Ok(())
}

#[tokio::test]
async fn a_standby_is_reset_too_and_keeps_its_connection() -> anyhow::Result<()> {
    let primary = Server::start().await?;
    let standby = primary.standby().await?;
    let options = parse(standby.connection_string());
    let db = Database::builder(options).max_connections(1).build()?;
    let look = "select pg_backend_pid() || current_setting('lock_timeout')";
    let before = text(&db, look).await;
    db.transaction(db.batch_execute("set lock_timeout = 31; select"))
        .await?;
    assert_eq!(text(&db, look).await, before);
    Ok(())
}
