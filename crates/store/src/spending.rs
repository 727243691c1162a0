//! The model tokens spent today, which every replica adds to.

use std::time::Duration;

use crate::{Result, Store, without_nul};

pub struct Spent {
    pub by_all: u64,
    pub by_owner: u64,
    /// Until midnight UTC.
    pub resets_in: Duration,
}

impl Store {
    pub async fn spent_today(&self, owner: &str) -> Result<Spent> {
        let sql = "SELECT COALESCE((SELECT tokens FROM spending WHERE day = now_ms / 86400000 AND owner = ''), 0),
                          COALESCE((SELECT tokens FROM spending WHERE day = now_ms / 86400000 AND owner = $1), 0),
                          86400000 - now_ms % 86400000
                   FROM clock";
        let query = sqlx::query_as::<_, (i64, i64, i64)>(sql).bind(without_nul(owner));
        let [by_all, by_owner, left_ms] =
            <[i64; 3]>::from(query.fetch_one(&self.database.readers).await?).map(i64::unsigned_abs);
        Ok(Spent { by_all, by_owner, resets_in: Duration::from_millis(left_ms) })
    }

    pub async fn spend(&self, owner: &str, tokens: u32) -> Result<()> {
        // Everyone's row comes first, so that two writers always lock in one order.
        let add = sqlx::query(
            "INSERT INTO spending SELECT now_ms / 86400000, owner, $2
             FROM clock, (SELECT '' AS owner UNION ALL SELECT $1) AS owners WHERE true ORDER BY owner
             ON CONFLICT (day, owner) DO UPDATE SET tokens = spending.tokens + excluded.tokens",
        );
        self.database.write(add.bind(without_nul(owner)).bind(i64::from(tokens))).await.map(drop)
    }
}
