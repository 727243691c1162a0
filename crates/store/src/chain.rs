//! The keyed chain: each row's hash covers its own columns and the hash before it.

use std::{borrow::Cow, fmt, str::FromStr};

use futures::TryStreamExt;
use orrery_core::Entry;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::{Any, Row, Transaction, any::AnyRow};

use crate::{Result, Store, database::Database, keys::Keys, to_json, without_nul};

/// The newest row. Noted somewhere else, it later shows whether the tail was cut.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Head {
    pub seq: i64,
    pub hash: String,
}

impl fmt::Display for Head {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.seq, self.hash)
    }
}

impl FromStr for Head {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts =
            text.trim().split_once(':').and_then(|(seq, hash)| Some((seq.parse().ok()?, hash.into())));
        parts
            .map(|(seq, hash)| Self { seq, hash })
            .ok_or("expected NUMBER:HASH, as `orrery audit head` prints it")
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ChainStatus {
    Intact(Head),
    Broken { seq: i64, problem: Cow<'static, str> },
}

/// The signed text columns, which follow `seq` and `at`.
const TEXTS: usize = 10;

fn link(keys: &Keys, previous: &str, seq: i64, at: i64, texts: &[String; TEXTS]) -> String {
    let numbers = [seq.to_string(), at.to_string()];
    keys.sign([previous].into_iter().chain(numbers.iter().chain(texts).map(String::as_str)))
}

/// A transaction that holds the head, so that no other can append to the record or move an action.
pub(crate) struct Recording<'k> {
    pub(crate) transaction: Transaction<'static, Any>,
    head: Head,
    keys: &'k Keys,
}

impl<'k> Recording<'k> {
    pub(crate) async fn begin(database: &Database, keys: &'k Keys) -> Result<Self> {
        let mut transaction = database.begin().await?;
        let lock = sqlx::query_as("UPDATE audit_head SET seq = seq RETURNING seq, hash");
        let (seq, hash) = lock.fetch_one(&mut *transaction).await?;
        Ok(Self { transaction, head: Head { seq, hash }, keys })
    }

    pub(crate) async fn commit(mut self, entries: &[Entry]) -> Result<()> {
        for entry in entries {
            let texts = [
                without_nul(&entry.actor),
                entry.role.to_string(),
                to_json(&entry.event).replace('"', ""),
                without_nul(&entry.tool),
                entry.outcome.clone(),
                entry.action_id.clone().unwrap_or_default(),
                entry.session_id.clone().unwrap_or_default(),
                to_json(&entry.target),
                to_json(&entry.detail),
                self.keys.id.clone(),
            ];
            let seq = self.head.seq + 1;
            self.head = Head { seq, hash: link(self.keys, &self.head.hash, seq, entry.at, &texts) };

            let insert = sqlx::query(
                "INSERT INTO audit VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)",
            );
            let insert =
                texts.into_iter().fold(insert.bind(seq).bind(entry.at), |insert, text| insert.bind(text));
            insert.bind(&self.head.hash).execute(&mut *self.transaction).await?;
        }
        let advance = sqlx::query("UPDATE audit_head SET seq = $1, hash = $2")
            .bind(self.head.seq)
            .bind(&self.head.hash);
        advance.execute(&mut *self.transaction).await?;
        Ok(self.transaction.commit().await?)
    }
}

impl Store {
    pub async fn head(&self) -> Result<Head> {
        self.flush().await;
        let (seq, hash) =
            sqlx::query_as("SELECT seq, hash FROM audit_head").fetch_one(&self.database.readers).await?;
        Ok(Head { seq, hash })
    }

    /// Walks the record, and names the first row that was edited, removed or moved.
    pub async fn verify(&self, noted: Option<&Head>) -> Result<ChainStatus> {
        // Read first, so that rows appended meanwhile are only more to check.
        let own = self.head().await?;
        let heads = || [Some(&own), noted].into_iter().flatten();
        let mut last = Head { seq: 0, hash: String::new() };
        let mut rows = sqlx::query("SELECT * FROM audit ORDER BY seq").fetch(&self.database.readers);
        while let Some(row) = rows.try_next().await? {
            let (seq, expected) = (row.try_get::<i64, _>("seq")?, last.seq + 1);
            if seq > expected {
                return Ok(ChainStatus::Broken { seq: expected, problem: "is missing".into() });
            }
            match self.rehash(&row, &last.hash).filter(|_| seq == expected) {
                Some(hash) => last = Head { seq, hash },
                None => return Ok(ChainStatus::Broken { seq, problem: "was edited or moved".into() }),
            }
            if heads().any(|head| head.seq == seq && *head != last) {
                return Ok(ChainStatus::Broken { seq, problem: "is not the row that the head names".into() });
            }
        }
        if heads().any(|head| head.seq > last.seq) {
            return Ok(ChainStatus::Broken {
                seq: last.seq + 1,
                problem: "is missing, with every row after it".into(),
            });
        }
        Ok(ChainStatus::Intact(last))
    }

    /// The row's hash, if it is the right one. A column of the wrong type is an edit like any other.
    fn rehash(&self, row: &AnyRow, previous: &str) -> Option<String> {
        let texts: Vec<String> =
            (2..2 + TEXTS).map(|column| row.try_get(column).ok()).collect::<Option<_>>()?;
        let hash =
            link(&self.keys, previous, row.try_get(0).ok()?, row.try_get(1).ok()?, &texts.try_into().ok()?);
        (row.try_get::<String, _>("hash").ok()? == hash).then_some(hash)
    }
}
