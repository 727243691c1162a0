//! Leaves a finding out of everyone's reports for a while.

use std::time::Duration;

use orrery_core::{Event, Origin, Role};
use orrery_triage::Report;
use serde_json::{Value, json};

use crate::{Caller, EngineError};

const LONGEST_MUTE: Duration = Duration::from_secs(90 * 24 * 3600);

impl Caller {
    pub(crate) async fn mute(
        &self,
        origin: Origin<'_>,
        id: &str,
        duration: &str,
        reason: &str,
    ) -> Result<Value, EngineError> {
        let held = self.actor.role();
        if held < Role::Operator || !self.actor.is_person() {
            let message = match self.actor.is_person() {
                true => {
                    format!("Access denied: muting needs the operator role, and you have the {held} role.")
                }
                false => "Access denied: only a person may mute a finding.".into(),
            };
            return Err(self.forbid(origin, "mute", message));
        }
        let length = orrery_core::clock::duration(duration)
            .and_then(|span| Duration::try_from(span).ok())
            .filter(|length| *length <= LONGEST_MUTE);
        let length = length.ok_or_else(|| {
            EngineError::Invalid("Write the duration like 30m, 4h or 7d, up to 90d. 0s ends a mute.".into())
        })?;
        let (store, id) = (&self.engine.store, &*self.finding_of(id).await);
        let runs: Vec<(String, Report)> = store.runs(&self.actor.key(), 1).await?;
        if !runs.iter().flat_map(|(_, run)| &run.findings).any(|finding| finding.id == id)
            && !store.muted().await?.contains(id)
            && store.incident(id).await?.is_none()
        {
            return Err(EngineError::NotFound(format!(
                "Your latest triage has no finding {id}. Run /triage for the ids."
            )));
        }
        let entry = origin
            .entry(Event::Decision, "mute", "muted")
            .with("finding_id", id)
            .with("seconds", length.as_secs())
            .with("reason", reason);
        store.mute(id, length, entry).await?;
        Ok(json!({"muted": id, "for": duration}))
    }
}
