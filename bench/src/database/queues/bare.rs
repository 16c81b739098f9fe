//! Baselines in plain SQL, on a table that has only a primary key.

use std::sync::Arc;

use anyhow::{Result, ensure};
use task_postgres::Database;

use super::{PAYLOAD, PRODUCER_CONNECTIONS, TOPIC};
use crate::database::clients::Operation;
use crate::database::meter::{Sample, timed};
use crate::database::pools::our_pool;
use crate::database::server::Scratch;

pub struct Bare {
    db: Database,
    scratch: Scratch,
}

impl Bare {
    pub async fn open() -> Result<Arc<Self>> {
        let table = "CREATE TABLE bare (id bigserial PRIMARY KEY, topic text, payload bytea)";
        let scratch = Scratch::create(table).await?;
        let db = our_pool(&scratch.url, PRODUCER_CONNECTIONS)?;
        Ok(Arc::new(Self { db, scratch }))
    }

    /// Deletes 100 rows at a time. It runs no handler, and a crash would lose a batch.
    pub async fn drain(&self, messages: u64) -> Result<Sample> {
        let client = &self.scratch.client;
        let fill = "INSERT INTO bare (topic, payload) \
                    SELECT $1, $2 FROM generate_series(1, $3::bigint)";
        let count = messages.cast_signed();
        client.execute(fill, &[&TOPIC, &PAYLOAD, &count]).await?;
        self.scratch.vacuum().await?;
        let take = "DELETE FROM bare WHERE id = ANY (ARRAY( \
                    SELECT id FROM bare ORDER BY id LIMIT 100 FOR UPDATE SKIP LOCKED)) RETURNING *";
        let take = client.prepare(take).await?;
        timed(async {
            let mut taken = 0;
            while taken < messages {
                let rows = client.query(&take, &[]).await?;
                ensure!(!rows.is_empty(), "the table ran out after {taken} rows");
                taken += rows.len() as u64;
            }
            Ok(taken)
        })
        .await
    }
}

/// A transaction of ours that inserts what an enqueue would.
impl Operation for Bare {
    async fn once(&self) -> Result<()> {
        let sql = "INSERT INTO bare (topic, payload) VALUES ($1, $2)";
        let db = &self.db;
        db.transaction(db.execute(sql, &[&TOPIC, &PAYLOAD])).await?;
        Ok(())
    }
}
