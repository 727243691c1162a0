//! One person's notes, preferences and log. Nobody else can read them, so writing them needs no approval.

use orrery_core::{Action, Object, Read, ToolError, clock, layout::listing, random_id, rank::Index};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::desk::{Desk, Result, away, keep};

const NOTES: &str = "note";
const PREFERENCES: &str = "preference";
const FOUND: usize = 10;

macro_rules! own_data {
    ($tool:ident $name:literal $kind:literal, writes: $writes:literal, async fn read(&$self:ident, $desk:ident) $body:block) => {
        impl Read<Desk> for $tool {
            const NAME: &str = $name;
            const WRITES_OWN_DATA: bool = $writes;

            fn object(&self) -> Object {
                Object::any($kind)
            }

            async fn read(&$self, $desk: &Desk) -> Result<Value> $body
        }
    };
}

/// The newest first, each with its key and time.
async fn rows(desk: &Desk, kind: &str, key_name: &str) -> Result<Vec<Value>> {
    let row = |(key, at, mut entry): (String, i64, Value)| {
        (entry[key_name], entry["at"]) = (key.into(), clock::shown(at).into());
        entry
    };
    Ok(desk.own(kind).all().await.map_err(away)?.into_iter().map(row).collect())
}

fn operations(desk: &Desk) -> String {
    format!("operation {}", desk.session_id)
}

/// Adds something that was done to this conversation's log.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct LogOperation {
    operation: String,
    details: String,
}

own_data!(LogOperation "log_operation" "Note", writes: true, async fn read(&self, desk) {
    keep(desk.own(&operations(desk)), &random_id(4), json!(self)).await?;
    Ok(json!({"logged": self.operation}))
});

/// What was logged and proposed in this conversation.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct GetSessionSummary {}

own_data!(GetSessionSummary "get_session_summary" "Note", writes: false, async fn read(&self, desk) {
    let actions: Value = desk.actions_here().await?.iter().map(Action::row).collect();
    Ok(json!({"operations": rows(desk, &operations(desk), "id").await?, "actions": actions}))
});

/// Saves a note for this person.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct SaveNote {
    title: String,
    content: String,
    #[serde(default)]
    tags: Vec<String>,
}

own_data!(SaveNote "save_note" "Note", writes: true, async fn read(&self, desk) {
    let id = format!("n{}", random_id(4));
    keep(desk.own(NOTES), &id, json!(self)).await?;
    Ok(json!({"note_id": id}))
});

/// This person's notes.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct ListNotes {
    tag: Option<String>,
}

own_data!(ListNotes "list_notes" "Note", writes: false, async fn read(&self, desk) {
    let mut notes = rows(desk, NOTES, "note_id").await?;
    let has = |note: &Value, wanted: &str| orrery_core::layout::each(&note["tags"]).filter_map(Value::as_str).any(|tag| tag.eq_ignore_ascii_case(wanted));
    notes.retain(|note| self.tag.as_deref().is_none_or(|wanted| has(note, wanted)));
    Ok(listing("notes", notes))
});

/// Finds this person's notes by their words.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct SearchNotes {
    query: String,
}

own_data!(SearchNotes "search_notes" "Note", writes: false, async fn read(&self, desk) {
    let notes = rows(desk, NOTES, "note_id").await?;
    let index = Index::of(notes.iter().map(|note| ["title", "content", "tags"].map(|key| orrery_core::layout::cell(&note[key])).join(" ")));
    Ok(listing("notes", index.best(&self.query, FOUND).into_iter().map(|at| notes[at].clone()).collect()))
});

/// Deletes one of this person's notes.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct DeleteNote {
    note_id: String,
}

own_data!(DeleteNote "delete_note" "Note", writes: true, async fn read(&self, desk) {
    // Its text is given back, so that a wrong deletion can be made good.
    let note = desk.own(NOTES).take(&self.note_id).await.map_err(away)?;
    let missing = || ToolError::NotFound("You have no such note. list_notes has the ids.".into());
    Ok(json!({"deleted": note.ok_or_else(missing)?}))
});

/// Keeps one of this person's preferences. An empty value removes it.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct SetPreference {
    key: String,
    value: String,
}

own_data!(SetPreference "set_preference" "Preference", writes: true, async fn read(&self, desk) {
    match self.value.is_empty() {
        true => desk.own(PREFERENCES).take(&self.key).await.map(drop).map_err(away)?,
        // Under its own name, by which a secret is known.
        false => keep(desk.own(PREFERENCES), &self.key, json!({&self.key: self.value})).await?,
    }
    Ok(json!({"set": self.key}))
});

/// This person's preferences.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct GetPreferences {}

own_data!(GetPreferences "get_preferences" "Preference", writes: false, async fn read(&self, desk) {
    let all = desk.own(PREFERENCES).all().await.map_err(away)?;
    Ok(json!({"preferences": all.iter().map(|(key, _, entry)| (key, entry[key].clone())).collect::<Value>()}))
});
