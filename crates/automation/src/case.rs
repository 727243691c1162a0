//! An incident, with all that automation remembers of it between looks.

use std::collections::BTreeSet;

use orrery_chat::Room;
use orrery_core::{Action, Target, random_id};
use orrery_engine::{Finding, Incident};
use orrery_store::{IncidentRow, StoreError};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::remedy::Remedy;

pub(crate) struct Case {
    pub(crate) incident: Incident,
    pub(crate) state: State,
    /// As it is in the store.
    saved: Option<IncidentRow>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct State {
    /// The ids that its finding has had, as triage has understood it better.
    pub(crate) finding_ids: BTreeSet<String>,
    /// Everything that it has touched.
    pub(crate) members: BTreeSet<Target>,
    /// The rooms where it has a thread, and those where a digest has only listed it.
    pub(crate) threads: BTreeSet<Room>,
    pub(crate) listed: BTreeSet<Room>,
    /// How many messages have been put in each thread.
    pub(crate) told: u32,
    /// The action whose card is in the first message.
    pub(crate) first_card: Option<Action>,
    /// What could not be read even while the finding could be seen.
    pub(crate) holes: BTreeSet<String>,
    /// How many looks in a row have not seen it.
    pub(crate) absences: u32,
    /// How often it has come back. Each time, it has to stay away for longer to close.
    pub(crate) returns: u32,
    /// Hashes of the alerts that it is, if it is nothing more.
    pub(crate) alerts: BTreeSet<String>,
    pub(crate) was_alerted: bool,
    /// Whether it closed because the fault is known to be gone.
    pub(crate) has_recovered: bool,
    pub(crate) is_muted: bool,
    pub(crate) changed_at: i64,
    pub(crate) remedy: Remedy,
}

pub(crate) fn objects(finding: &Finding) -> impl Iterator<Item = &Target> {
    [&finding.cause].into_iter().chain(&finding.affected)
}

/// What a group of alerts or targets consists of.
pub(crate) fn parts(finding: &Finding) -> &[Target] {
    if finding.affected.is_empty() { std::slice::from_ref(&finding.cause) } else { &finding.affected }
}

/// Whether a finding is only what monitoring says, with no cause found for it.
pub(crate) fn is_symptom(finding: &Finding) -> bool {
    finding.cause.system == "observability"
}

impl Case {
    pub(crate) fn open(finding: &Finding, now: i64) -> Self {
        let incident =
            Incident { id: random_id(5), opened_at: now, closed_at: None, finding: finding.clone() };
        Self { incident, state: State { changed_at: now, ..State::default() }, saved: None }
    }

    pub(crate) fn load(row: IncidentRow) -> Result<Self, StoreError> {
        Ok(Self { incident: (&row).try_into()?, state: serde_json::from_str(&row.state)?, saved: Some(row) })
    }

    /// Its row, if that differs from what was last given or loaded.
    pub(crate) fn unsaved(&mut self) -> Option<IncidentRow> {
        let Incident { id, opened_at, closed_at, finding } = &self.incident;
        let row = IncidentRow {
            id: id.clone(),
            finding_id: finding.id.clone(),
            opened_at: *opened_at,
            closed_at: *closed_at,
            finding: json!(finding).to_string(),
            severity: format!("{:?}", finding.severity).to_lowercase(),
            state: json!(self.state).to_string(),
        };
        (self.saved.replace(row.clone()).as_ref() != Some(&row)).then_some(row)
    }

    pub(crate) fn is_open(&self) -> bool {
        self.incident.closed_at.is_none()
    }

    pub(crate) fn touches(&self, finding: &Finding) -> bool {
        objects(finding).any(|object| self.state.members.contains(object))
    }
}
