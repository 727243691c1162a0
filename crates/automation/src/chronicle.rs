//! Writes down what happens to incidents: in their timelines, and in their threads.

use orrery_chat::{Letter, Room};
use orrery_core::{Action, random_id};
use orrery_engine::{Finding, Incident};
use orrery_store::{Chapter, NewPost, Note, Place};
use serde_json::{Value, json};

use crate::{case::Case, words};

const CARD: &str = "Proposed fix";

pub(crate) struct Chronicle {
    pub(crate) now: i64,
    pub(crate) chapter: Chapter,
}

fn first_post(incident: &Incident, room: &Room) -> String {
    format!("incident {} {room}", incident.id)
}

/// What a webhook gets beside the words. A storm's finding affects thousands.
fn facts(event: &str, incident: &Incident) -> Value {
    let finding = Finding {
        affected: incident.finding.affected.iter().take(100).cloned().collect(),
        ..incident.finding.clone()
    };
    json!({"event": event, "incident": Incident { finding, id: incident.id.clone(), ..*incident }})
}

/// The same message in each of an incident's threads.
pub(crate) fn replies<'a>(
    incident: &Incident,
    rooms: impl IntoIterator<Item = &'a Room>,
    (name, event): (&str, &str),
    text: &str,
    card: Option<&Action>,
) -> Vec<NewPost> {
    let reply = |room| {
        let first = first_post(incident, room);
        let letter = Letter::new(format!("{first} {name}"), room, Place::Under(first), text)
            .with_facts(facts(event, incident));
        card.into_iter().fold(letter, |letter, action| letter.with_card(CARD, action)).posts()
    };
    rooms.into_iter().flat_map(reply).collect()
}

impl Chronicle {
    /// For the timeline alone.
    pub(crate) fn note(&mut self, case: &Case, text: String) {
        self.chapter.notes.push(Note {
            incident: case.incident.id.clone(),
            at: self.now,
            text,
            action_id: None,
        });
    }

    /// Brings an action into the timeline, with all that the record says of it.
    pub(crate) fn note_action(&mut self, case: &Case, action: &Action) {
        let (incident, action_id) = (case.incident.id.clone(), Some(action.action_id.clone()));
        self.chapter.notes.push(Note { incident, at: self.now, text: String::new(), action_id });
    }

    /// For the threads alone.
    pub(crate) fn post(&mut self, case: &mut Case, event: &str, text: &str, card: Option<&Action>) {
        (case.state.told, case.state.changed_at) = (case.state.told + 1, self.now);
        self.chapter.posts.extend(replies(
            &case.incident,
            &case.state.threads,
            (&case.state.told.to_string(), event),
            text,
            card,
        ));
    }

    pub(crate) fn tell(&mut self, case: &mut Case, event: &str, text: String) {
        self.post(case, event, &text, None);
        self.note(case, text);
    }

    fn opening<'a>(&self, case: &Case, room: &'a Room, card: Option<&'a Action>) -> Letter<'a> {
        let Case { incident, .. } = case;
        let letter =
            Letter::new(first_post(incident, room), room, Place::Top, &words::opening(case, self.now));
        card.into_iter()
            .fold(letter.in_brief(), |letter, action| letter.with_card(CARD, action))
            .with_facts(facts("finding", incident))
    }

    /// Whether a card is short enough for the first message, however its finding grows.
    pub(crate) fn fits_opening(case: &Case, action: &Action) -> bool {
        let alone = |room| Letter::new(String::new(), room, Place::Top, "").with_card(CARD, action);
        case.state.threads.iter().all(|room| alone(room).is_brief())
    }

    /// Posts or edits the first message of each thread.
    pub(crate) fn show(&mut self, case: &Case) {
        for room in &case.state.threads {
            self.chapter.posts.extend(self.opening(case, room, case.state.first_card.as_ref()).posts());
        }
    }

    /// Gives threads that are begun late the card that waits, where that is not in their first message.
    pub(crate) fn catch_up(&mut self, case: &Case, rooms: &[Room], waiting: &Action) {
        if case.state.first_card.as_ref().is_none_or(|first| first.action_id != waiting.action_id) {
            self.chapter.posts.extend(replies(&case.incident, rooms, ("waiting", "fix"), "", Some(waiting)));
        }
    }

    pub(crate) fn digest(&mut self, room: &Room, text: &str) {
        let letter = Letter::new(format!("digest {}", random_id(8)), room, Place::Top, text);
        self.chapter.posts.extend(letter.with_facts(json!({"event": "digest"})).posts());
    }
}
