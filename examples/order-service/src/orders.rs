//! The service's work. It knows nothing of HTTP.

use std::time::Duration;

use bounded_executor::proxy;
use serde::{Deserialize, Serialize};
use task_postgres::{Database, Error, Isolation, Message, Outbox, TransactionOptions};

/// The topic that tells a buyer of an order's new status.
pub const MAIL: &str = "mail";
/// The topic that ends an order's time for payment.
pub const EXPIRY: &str = "expiry";

#[derive(Deserialize)]
pub struct NewOrder {
    user: i64,
    item: String,
    coupon: Option<String>,
}

#[derive(Serialize)]
pub struct Order {
    id: i64,
    item: String,
    number: i64,
    coupon: Option<String>,
    status: String,
    mails: Vec<String>,
}

#[derive(Serialize)]
pub struct User {
    id: i64,
    name: String,
}

#[derive(Clone)]
pub struct Orders {
    pub db: Database,
    pub outbox: Outbox,
    pub expire_after: Duration,
}

#[proxy("io")]
impl Orders {
    #[submit]
    pub async fn order(&self, id: i64) -> Result<Option<Order>, Error> {
        let sql = "SELECT item, number, coupon, status,
            ARRAY(SELECT status FROM mails WHERE order_id = id ORDER BY position)
            FROM orders WHERE id = $1";
        Ok(self.db.query_opt(sql, &[&id]).await?.map(|row| Order {
            id,
            item: row.get(0),
            number: row.get(1),
            coupon: row.get(2),
            status: row.get(3),
            mails: row.get(4),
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

    /// The order, its mail and its expiry commit together, or not at all.
    #[submit]
    pub async fn place(&self, order: NewOrder) -> Result<i64, Error> {
        let Self { db, outbox, .. } = self;
        // Two orders of one user could count the same rows. The server fails one, which runs again.
        let options = TransactionOptions::new().isolation(Isolation::Serializable);
        db.transaction_with_retry(options, || async {
            let sql = "INSERT INTO orders (user_id, item, number)
                SELECT $1, $2, count(*) + 1 FROM orders WHERE user_id = $1 RETURNING id";
            let id: i64 = db.query_one(sql, &[&order.user, &order.item]).await?.get(0);

            // A used or unknown coupon breaks a constraint. That undoes only the nested transaction.
            if let Some(coupon) = &order.coupon {
                let sql = "UPDATE orders SET coupon = $2 WHERE id = $1";
                if let Err(error) = db.nested(db.execute(sql, &[&id, coupon])).await {
                    tracing::info!(order = id, "no coupon: {error}");
                }
            }

            let expiry = outbox.message(EXPIRY).json(&id)?;
            expiry.after(self.expire_after).enqueue().await?;
            self.enqueue_mail(id, "placed").await?;
            Ok(id)
        })
        .await
    }

    #[submit]
    pub async fn pay(&self, id: i64) -> Result<bool, Error> {
        self.close(id, "paid").await
    }
}

impl Orders {
    pub async fn expire(&self, message: Message) -> Result<(), Error> {
        self.close(message.json()?, "expired").await.map(drop)
    }

    pub async fn send_mail(&self, message: Message) -> Result<(), Error> {
        let (order, status): (i64, String) = message.json()?;
        let sql = "INSERT INTO mails VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        self.db
            .execute(sql, &[&message.id, &order, &status])
            .await?;
        tracing::info!(order, status, "mailed");
        Ok(())
    }

    /// Of a payment and the expiry, the first wins. False if the order awaits no payment.
    async fn close(&self, id: i64, status: &str) -> Result<bool, Error> {
        let write = async {
            let sql = "UPDATE orders SET status = $2 WHERE id = $1 AND status = 'placed'";
            let was_open = self.db.execute(sql, &[&id, &status]).await? == 1;
            if was_open {
                self.enqueue_mail(id, status).await?;
            }
            Ok(was_open)
        };
        self.db.transaction(write).await
    }

    /// The key keeps "paid" behind "placed", even while that one is being retried.
    async fn enqueue_mail(&self, id: i64, status: &str) -> Result<i64, Error> {
        let mail = self.outbox.message(MAIL).json(&(id, status))?;
        mail.ordered_by(id).enqueue().await
    }
}
