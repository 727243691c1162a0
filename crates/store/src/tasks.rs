//! Other agents' tasks. What one holds is their surface's business.

use serde::{Serialize, de::DeserializeOwned};

use crate::{Result, Store, to_json, without_nul};

impl Store {
    pub async fn save_task(&self, owner: &str, id: &str, task: &impl Serialize) -> Result<()> {
        let save = sqlx::query(
            "INSERT INTO tasks SELECT $1, $2, now_ms, $3 FROM clock WHERE true
             ON CONFLICT (id) DO UPDATE SET at_ms = excluded.at_ms, body = excluded.body",
        );
        self.database.write(save.bind(id).bind(without_nul(owner)).bind(to_json(task))).await.map(drop)
    }

    /// A task, if it is this owner's.
    pub async fn task<T: DeserializeOwned>(&self, owner: &str, id: &str) -> Result<Option<T>> {
        let query = sqlx::query_scalar::<_, String>("SELECT body FROM tasks WHERE id = $1 AND owner = $2");
        let body = query
            .bind(without_nul(id))
            .bind(without_nul(owner))
            .fetch_optional(&self.database.readers)
            .await?;
        Ok(body.as_deref().map(serde_json::from_str).transpose()?)
    }
}
