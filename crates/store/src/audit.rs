//! Reading the record.

use orrery_core::Entry;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::{AssertSqlSafe, Row, any::AnyRow};

use crate::{Result, Store, from_word, non_empty, without_nul};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AuditRow {
    pub seq: i64,
    #[serde(flatten)]
    pub entry: Entry,
    pub key_id: String,
    pub hash: String,
}

/// Every field that is set must match exactly.
#[derive(Debug, Clone, Default)]
pub struct AuditFilter {
    pub actor: Option<String>,
    pub tool: Option<String>,
    pub outcome: Option<String>,
    pub action_id: Option<String>,
    pub session_id: Option<String>,
    pub since: Option<i64>,
    pub until: Option<i64>,
    /// With this, the oldest rows after that number. Without it, the newest rows.
    pub after_seq: Option<i64>,
    pub before_seq: Option<i64>,
    pub limit: u32,
}

impl Store {
    /// Rows of the record, oldest first.
    pub async fn audit(&self, filter: &AuditFilter) -> Result<Vec<AuditRow>> {
        self.flush().await;
        let columns = [
            ("actor", &filter.actor),
            ("tool", &filter.tool),
            ("outcome", &filter.outcome),
            ("action_id", &filter.action_id),
            ("session_id", &filter.session_id),
        ];
        let wanted: Vec<_> =
            columns.iter().filter_map(|(column, value)| Some((column, value.as_ref()?))).collect();
        // Saying that the column is not empty lets both databases use their partial indexes.
        let conditions =
            wanted.iter().zip(6..).map(|((column, _), n)| format!(" AND {column} = ${n} AND {column} <> ''"));
        // Rows are nearly in order of time, so a time narrows the numbers to look at. Each `+ 0` picks the index.
        // With no time, a condition on the column would only mislead PostgreSQL's planner.
        let times = match filter.since.or(filter.until) {
            Some(_) => {
                "at + 0 BETWEEN $2 AND $3
                 AND seq >= (SELECT MIN(seq + 0) FROM audit WHERE at BETWEEN $2 AND $3)
                 AND seq <= (SELECT MAX(seq + 0) FROM audit WHERE at BETWEEN $2 AND $3)"
            }
            None => "$2 < $3",
        };
        let sql = format!(
            "SELECT * FROM audit WHERE seq > $1 AND seq < $5 AND {times}{} ORDER BY seq {} LIMIT $4",
            conditions.collect::<String>(),
            if filter.after_seq.is_some() { "ASC" } else { "DESC" }
        );
        let query = sqlx::query(AssertSqlSafe(sql))
            .bind(filter.after_seq.unwrap_or(0))
            .bind(filter.since.unwrap_or(i64::MIN))
            .bind(filter.until.unwrap_or(i64::MAX))
            .bind(i64::from(filter.limit))
            .bind(filter.before_seq.unwrap_or(i64::MAX));
        let query = wanted.iter().fold(query, |query, (_, value)| query.bind(without_nul(value)));

        let mut rows =
            query.fetch_all(&self.database.readers).await?.iter().map(read).collect::<Result<Vec<_>>>()?;
        rows.sort_by_key(|row| row.seq);
        Ok(rows)
    }
}

fn read(row: &AnyRow) -> Result<AuditRow> {
    let text = |column| row.try_get::<String, _>(column);
    let entry = Entry {
        at: row.try_get("at")?,
        actor: text("actor")?,
        role: from_word(text("role")?)?,
        event: from_word(text("event")?)?,
        tool: text("tool")?,
        outcome: text("outcome")?,
        action_id: non_empty(text("action_id")?),
        session_id: non_empty(text("session_id")?),
        target: serde_json::from_str(&text("target")?)?,
        detail: serde_json::from_str(&text("detail")?)?,
    };
    Ok(AuditRow { seq: row.try_get("seq")?, entry, key_id: text("key_id")?, hash: text("hash")? })
}
