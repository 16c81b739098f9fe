//! The table in which a script and its tasks write named rows.

use anyhow::Result;
use task_postgres::Database;

use super::step_result::name_list;
use crate::database::{LabDatabase, require_search_path};

/// A pool of connections to the run's schema, with the table in it.
pub async fn open(database: &LabDatabase) -> Result<Database> {
    let db = Database::builder(database.options()).build()?;
    require_search_path(&db, database.schema()).await?;
    let sql = "create unlogged table script_rows (id bigserial, name text)";
    db.batch_execute(sql).await?;
    Ok(db)
}

pub async fn clear(db: &Database) -> Result<()> {
    Ok(db.batch_execute("delete from script_rows").await?)
}

pub async fn insert(db: &Database, name: &str) -> Result<()> {
    let sql = "insert into script_rows (name) values ($1)";
    db.execute(sql, &[&name]).await?;
    Ok(())
}

/// The rows that the current task can see, in the order in which they were written.
pub async fn read(db: &Database) -> Result<String> {
    let sql = "select name from script_rows order by id";
    let rows = db.query(sql, &[]).await?;
    Ok(name_list(rows.iter().map(|row| row.get(0))))
}
