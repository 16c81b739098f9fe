//! Writes the outcomes of deliveries to the table.

use std::collections::HashMap;

use futures_util::future::{OptionFuture, join5, try_join3};
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Error, Statement};

use super::outcome::{Finished, Outcome, Verdict};
use super::settings::Settings;
use super::sql;
use crate::outbox::enqueue::MAX_DELAY;

const MAX_ERROR_CHARACTERS: usize = 2000;

/// A relay's commits do not wait for the disk, because losing one only repeats deliveries. After
/// this many outcomes one does wait, which bounds how many a crash or a failover can repeat.
const MAX_UNFLUSHED: usize = 5000;

pub(super) struct Recorder {
    park: Statement,
    delete: Statement,
    hand_back: Statement,
    stores_unicode: bool,
    unflushed: usize,
}

/// Outcomes, as the arrays that the statements take.
#[derive(Default)]
struct Columns {
    delivered: Vec<i64>,
    not_first: Vec<i64>,
    /// From here on: every message that was not delivered.
    ids: Vec<i64>,
    attempts: Vec<i32>,
    errors: Vec<Option<String>>,
    delays: Vec<Option<f64>>,
    is_final: Vec<bool>,
}

impl Recorder {
    pub(super) async fn prepare(
        client: &Client,
        settings: &Settings,
        stores_unicode: bool,
    ) -> Result<Self, Error> {
        let texts = [sql::PARK, sql::DELETE, sql::HAND_BACK].map(|text| settings.sql(text));
        let [a, b, c] = texts.each_ref().map(|text| client.prepare(text));
        let (park, delete, hand_back) = try_join3(a, b, c).await?;
        // This changes nothing, but fails on a read-only server.
        client
            .execute(&delete, &[&0_i64, &Vec::<i64>::new()])
            .await?;
        Ok(Self {
            park,
            delete,
            hand_back,
            stores_unicode,
            unflushed: 0,
        })
    }

    /// Sends all of its statements when first polled. Repeating it after a lost answer does no harm.
    /// False if some row was not changed, because it is locked or gone.
    pub(super) async fn record(
        &mut self,
        client: &Client,
        settings: &Settings,
        key: i64,
        finished: &[Finished],
    ) -> Result<bool, Error> {
        let columns = self.columns(finished);
        self.unflushed += finished.len();
        let must_flush = self.unflushed >= MAX_UNFLUSHED;
        if must_flush {
            self.unflushed = 0;
        }
        let max_attempts = i64::from(settings.max_attempts);
        let [first_delay, max_delay] =
            [settings.first_delay, settings.max_delay].map(|delay| delay.as_secs_f64());
        let for_park: [&(dyn ToSql + Sync); _] = [&key, &columns.not_first];
        let for_delete: [&(dyn ToSql + Sync); _] = [&key, &columns.delivered];
        let for_hand_back: [&(dyn ToSql + Sync); _] = [
            &key,
            &columns.ids,
            &columns.attempts,
            &columns.errors,
            &columns.delays,
            &columns.is_final,
            &max_attempts,
            &first_delay,
            &max_delay,
        ];
        let set = |sql| OptionFuture::from(must_flush.then(|| client.batch_execute(sql)));
        let run = |ids: &[i64], statement, values| {
            OptionFuture::from((!ids.is_empty()).then(|| client.execute(statement, values)))
        };
        // Parking comes first: it needs a predecessor, which the delete may remove.
        let (before, parked, deleted, handed_back, after) = join5(
            set(sql::WAIT_FOR_DISK),
            run(&columns.not_first, &self.park, &for_park[..]),
            run(&columns.delivered, &self.delete, &for_delete[..]),
            run(&columns.ids, &self.hand_back, &for_hand_back[..]),
            set(sql::DO_NOT_WAIT_FOR_DISK),
        )
        .await;
        let changed: Result<u64, _> = [parked, deleted, handed_back].into_iter().flatten().sum();
        before.transpose()?;
        after.transpose()?;
        Ok(changed? == finished.len() as u64)
    }

    fn columns(&self, finished: &[Finished]) -> Columns {
        let mut columns = Columns::default();
        for Finished { claim, outcome, .. } in finished {
            let delay = match outcome {
                Outcome::Handled(Verdict::Delivered) => {
                    columns.delivered.push(claim.id);
                    continue;
                }
                Outcome::Handled(Verdict::RetryAfter(delay)) => Some(MAX_DELAY.min(*delay)),
                Outcome::NotFirst => {
                    columns.not_first.push(claim.id);
                    None
                }
                _ => None,
            };
            let error = outcome.error().map(|error| self.storable(error));
            let is_final = matches!(outcome, Outcome::Handled(Verdict::GiveUp(_)));
            columns.ids.push(claim.id);
            columns.attempts.push(claim.attempt);
            columns.errors.push(error);
            columns.delays.push(delay.map(|delay| delay.as_secs_f64()));
            columns.is_final.push(is_final);
        }
        columns
    }

    /// Shortens an error text, and replaces the characters that the database cannot store. A text
    /// that the server refused would fail the whole exchange, again and again.
    fn storable(&self, error: &str) -> String {
        let is_storable = |c: char| c != '\0' && (self.stores_unicode || c.is_ascii());
        error
            .chars()
            .take(MAX_ERROR_CHARACTERS)
            .map(|c| if is_storable(c) { c } else { '?' })
            .collect()
    }
}

/// Removes and returns the deliveries whose rows were skipped because they were locked. Those whose
/// rows are gone, or no longer have this claim, need no recording and stay.
pub(super) async fn extract_unrecorded(
    client: &Client,
    settings: &Settings,
    key: i64,
    finished: &mut Vec<Finished>,
) -> Result<Vec<Finished>, Error> {
    let ids = Vec::from_iter(finished.iter().map(|finished| finished.claim.id));
    let rows = client
        .query(&settings.sql(sql::REMAINING), &[&ids, &key])
        .await?;
    let remaining: HashMap<i64, (i32, Option<i64>, bool)> = rows
        .iter()
        .map(|row| (row.get(0), (row.get(1), row.get(2), row.get(3))))
        .collect();
    let is_unrecorded =
        |Finished { claim, outcome, .. }: &mut Finished| match remaining.get(&claim.id) {
            None => false,
            Some(&(.., may_delete)) if matches!(outcome, Outcome::Handled(Verdict::Delivered)) => {
                may_delete
            }
            Some(&(attempt, relay, _)) => (attempt, relay) == (claim.attempt, Some(key)),
        };
    Ok(finished.extract_if(.., is_unrecorded).collect())
}
