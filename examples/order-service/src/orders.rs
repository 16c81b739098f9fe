//! The service's work. It knows nothing of HTTP.

use bounded_executor::proxy;
use serde::{Deserialize, Serialize};
use task_postgres::{Database, Error, Message, Outbox};

/// The topic of the message that asks for a confirmation.
pub const PLACED: &str = "order placed";

#[derive(Deserialize)]
pub struct NewOrder {
    user: i64,
    item: String,
}

#[derive(Serialize)]
pub struct Order {
    id: i64,
    item: String,
    confirmed: bool,
}

#[derive(Serialize)]
pub struct User {
    id: i64,
    name: String,
}

pub struct Orders {
    pub db: Database,
    pub outbox: Outbox,
}

#[proxy("io")]
impl Orders {
    #[submit]
    pub async fn order(&self, id: i64) -> Result<Option<Order>, Error> {
        let sql = "SELECT item, EXISTS (SELECT FROM confirmations WHERE order_id = id) FROM orders WHERE id = $1";
        Ok(self.db.query_opt(sql, &[&id]).await?.map(|row| Order {
            id,
            item: row.get(0),
            confirmed: row.get(1),
        }))
    }

    #[submit]
    pub async fn buyer(&self, order: i64) -> Result<Option<User>, Error> {
        let sql = "SELECT users.id, name FROM users JOIN orders ON user_id = users.id WHERE orders.id = $1";
        Ok(self.db.query_opt(sql, &[&order]).await?.map(|row| User {
            id: row.get(0),
            name: row.get(1),
        }))
    }

    /// The order and the promise to confirm it commit together, or not at all.
    #[submit]
    pub async fn place(&self, order: NewOrder) -> Result<i64, Error> {
        let write = async {
            let sql = "INSERT INTO orders (user_id, item) VALUES ($1, $2) RETURNING id";
            let id: i64 = self
                .db
                .query_one(sql, &[&order.user, &order.item])
                .await?
                .get(0);
            self.outbox.enqueue(PLACED, id.to_string()).await?;
            Ok(id)
        };
        self.db.transaction(write).await
    }
}

pub async fn confirm(db: Database, message: Message) -> anyhow::Result<()> {
    let order: i64 = str::from_utf8(&message.payload)?.parse()?;
    db.execute(
        "INSERT INTO confirmations VALUES ($1, $2) ON CONFLICT DO NOTHING",
        &[&message.id, &order],
    )
    .await?;
    tracing::info!(order, "confirmed");
    Ok(())
}
