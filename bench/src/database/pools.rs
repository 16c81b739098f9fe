//! The connection pools, each running one statement in the way that its docs advise.

use std::hint::black_box;
use std::sync::Arc;

use anyhow::Result;
use deadpool_postgres::{Manager, ManagerConfig, RecyclingMethod};
use task_postgres::tokio_postgres::NoTls;
use task_postgres::{ConnectOptions, Database};

use super::clients::Operation;
use super::server::Scratch;

/// The default of sqlx, and enough for every client.
const CONNECTIONS: usize = 10;
const SCHEMA: &str = "
    CREATE TABLE orders (amount int);
    CREATE TABLE accounts (id int PRIMARY KEY, balance int NOT NULL);
    INSERT INTO accounts SELECT id, id FROM generate_series(1, 10000) id;
    ANALYZE accounts";
const INSERT: &str = "INSERT INTO orders VALUES ($1)";
const SELECT: &str = "SELECT balance FROM accounts WHERE id = $1";
const ARGUMENT: i32 = 31;

#[derive(Clone, Copy)]
pub enum Statement {
    /// BEGIN, an INSERT and COMMIT.
    InsertInTransaction,
    /// A SELECT by primary key, outside any transaction.
    LoneSelect,
}

pub struct Pooled<P> {
    pool: P,
    statement: Statement,
    _scratch: Scratch,
}

impl Statement {
    async fn on<P>(self, pool: impl FnOnce(&str) -> Result<P>) -> Result<Arc<Pooled<P>>> {
        let scratch = Scratch::create(SCHEMA).await?;
        Ok(Arc::new(Pooled {
            pool: pool(&scratch.url)?,
            statement: self,
            _scratch: scratch,
        }))
    }

    pub async fn on_ours(self) -> Result<Arc<Pooled<Database>>> {
        self.on(|url| our_pool(url, CONNECTIONS)).await
    }

    pub async fn on_sqlx(self) -> Result<Arc<Pooled<sqlx::PgPool>>> {
        self.on(|url| Ok(sqlx::PgPool::connect_lazy(url)?)).await
    }

    pub async fn on_deadpool(
        self,
        recycling_method: RecyclingMethod,
    ) -> Result<Arc<Pooled<deadpool_postgres::Pool>>> {
        self.on(|url| {
            let config = ManagerConfig { recycling_method };
            let manager = Manager::from_config(url.parse()?, NoTls, config);
            let pool = deadpool_postgres::Pool::builder(manager).max_size(CONNECTIONS);
            Ok(pool.build()?)
        })
        .await
    }
}

pub fn our_pool(url: &str, connections: usize) -> Result<Database> {
    let builder = Database::builder(ConnectOptions::parse(url)?);
    Ok(builder.max_connections(connections).build()?)
}

impl Operation for Pooled<Database> {
    async fn once(&self) -> Result<()> {
        let db = &self.pool;
        match self.statement {
            Statement::InsertInTransaction => {
                db.transaction(db.execute(INSERT, &[&ARGUMENT])).await?;
            }
            Statement::LoneSelect => {
                black_box(db.query_one(SELECT, &[&ARGUMENT]).await?.get::<_, i32>(0));
            }
        }
        Ok(())
    }
}

impl Operation for Pooled<sqlx::PgPool> {
    async fn once(&self) -> Result<()> {
        match self.statement {
            Statement::InsertInTransaction => {
                let mut transaction = self.pool.begin().await?;
                let insert = sqlx::query(INSERT).bind(ARGUMENT);
                insert.execute(&mut *transaction).await?;
                transaction.commit().await?;
            }
            Statement::LoneSelect => {
                let select = sqlx::query_scalar(SELECT).bind(ARGUMENT);
                black_box::<i32>(select.fetch_one(&self.pool).await?);
            }
        }
        Ok(())
    }
}

/// `RecyclingMethod::Clean` leaves out `DEALLOCATE ALL`, so cached statements outlive its reset.
impl Operation for Pooled<deadpool_postgres::Pool> {
    async fn once(&self) -> Result<()> {
        let mut client = self.pool.get().await?;
        match self.statement {
            Statement::InsertInTransaction => {
                let transaction = client.transaction().await?;
                let insert = transaction.prepare_cached(INSERT).await?;
                transaction.execute(&insert, &[&ARGUMENT]).await?;
                transaction.commit().await?;
            }
            Statement::LoneSelect => {
                let select = client.prepare_cached(SELECT).await?;
                let row = client.query_one(&select, &[&ARGUMENT]).await?;
                black_box(row.get::<_, i32>(0));
            }
        }
        Ok(())
    }
}
