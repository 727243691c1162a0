//! The store, as one caller may use it.

use std::collections::HashSet;

use orrery_core::{Action, Actor, ClusterRef, Connector, Ledger, ReadPermit, State, ToolError, redact};
use orrery_store::{AuditFilter, Shelf, Store, StoreError};
use serde_json::Value;

const ENTRY_BYTES: usize = 16 << 10;
const MOST_ENTRIES: u32 = 1000;

pub(crate) type Result<T> = std::result::Result<T, ToolError>;

pub(crate) struct Desks {
    store: Store,
    cluster: [ClusterRef; 1],
}

impl Desks {
    pub(crate) fn new(store: Store) -> Self {
        Self { store, cluster: [ClusterRef::live("main", "Orrery's store")] }
    }
}

impl Connector for Desks {
    type Client = Desk;

    const SETUP: &str = "";

    fn clusters(&self) -> &[ClusterRef] {
        &self.cluster
    }

    async fn connect(&self, permit: &ReadPermit) -> Result<Desk> {
        let (actor, session_id) = (permit.actor().clone(), permit.session_id().unwrap_or_default().into());
        Ok(Desk { store: self.store.clone(), owner: actor.key(), actor, session_id })
    }
}

pub(crate) struct Desk {
    pub(crate) store: Store,
    pub(crate) actor: Actor,
    pub(crate) owner: String,
    /// Empty outside a conversation.
    pub(crate) session_id: String,
}

pub(crate) fn away(error: StoreError) -> ToolError {
    ToolError::Unavailable(error.to_string())
}

impl Desk {
    pub(crate) fn own<'a>(&'a self, kind: &'a str) -> Shelf<'a> {
        self.store.shelf(&self.owner, kind)
    }

    /// The actions that this conversation raised, the newest first.
    pub(crate) async fn actions_here(&self) -> Result<Vec<Action>> {
        let (session_id, outcome) = (Some(self.session_id.clone()), Some(State::Pending.as_str().into()));
        let filter = AuditFilter { session_id, outcome, limit: MOST_ENTRIES, ..AuditFilter::default() };
        let (mut seen, mut actions) = (HashSet::new(), Vec::new());
        for row in self.store.audit(&filter).await.map_err(away)?.into_iter().rev() {
            if let Some(id) = row.entry.action_id.filter(|id| seen.insert(id.clone())) {
                let stored = self
                    .store
                    .action(&id)
                    .await
                    .map_err(|error| ToolError::Unavailable(error.to_string()))?;
                actions.extend(stored.map(|stored| stored.action));
            }
        }
        Ok(actions)
    }
}

/// Keeps an entry, without any secret that it has.
pub(crate) async fn keep(shelf: Shelf<'_>, key: &str, entry: Value) -> Result<()> {
    if key.trim().is_empty() || key.len() > 200 || entry.to_string().len() > ENTRY_BYTES {
        return Err(ToolError::Invalid("A name takes 1 to 200 bytes, and an entry up to 16 KiB.".into()));
    }
    let is_kept = shelf.put(key, &redact::json(entry), MOST_ENTRIES).await.map_err(away)?;
    is_kept
        .then_some(())
        .ok_or_else(|| ToolError::Invalid(format!("There are {MOST_ENTRIES} of these already. Remove some.")))
}
