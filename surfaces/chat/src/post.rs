//! From Markdown and a card to the posts that show them.

use std::time::Duration;

use orrery_core::Action;
use orrery_engine::markdown;
use orrery_store::{NewPost, Place};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Room,
    blocks::{self, Block, PAGE},
};

const MOST_PAGES: usize = 8;

/// What the outbox holds of a message.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Content {
    pub(crate) blocks: Vec<Block>,
    /// The one person who is shown it.
    pub(crate) only_for: Option<String>,
    /// With this it is said aloud in its thread: to that sender or, if it is empty, to all.
    pub(crate) aloud_to: Option<String>,
    /// Nobody may approve with a press what the card has not shown.
    pub(crate) is_cut: bool,
    /// For a webhook.
    pub(crate) facts: Value,
}

/// Something to say, which may take several messages.
pub struct Letter<'a> {
    id: String,
    room: &'a Room,
    place: Place,
    content: Content,
    action: Option<&'a Action>,
}

impl<'a> Letter<'a> {
    /// A later letter with the same `id` takes its place.
    pub fn new(id: String, room: &'a Room, place: Place, markdown: &str) -> Self {
        let content =
            Content { blocks: blocks::read(markdown), aloud_to: Some(String::new()), ..Content::default() };
        Self { id, room, place, content, action: None }
    }

    /// Ends it with an action's card.
    #[must_use]
    pub fn with_card(mut self, heading: &str, action: &'a Action) -> Self {
        self.content.blocks.extend(blocks::read(&markdown::change(heading, action)));
        Self { action: Some(action), ..self }
    }

    #[must_use]
    pub fn with_facts(mut self, facts: Value) -> Self {
        self.content.facts = facts;
        self
    }

    /// Cuts what it has so far, to leave half of one message free.
    #[must_use]
    pub fn in_brief(mut self) -> Self {
        self.content.blocks = blocks::start_of(self.content.blocks, PAGE / 2);
        self
    }

    /// Whether it takes no more than half of one message.
    pub fn is_brief(&self) -> bool {
        blocks::weight(&self.content.blocks) <= PAGE / 2
    }

    pub(crate) fn heard_by(mut self, aloud_to: Option<&str>, only_for: Option<&str>) -> Self {
        (self.content.aloud_to, self.content.only_for) = (aloud_to.map(Into::into), only_for.map(Into::into));
        self
    }

    pub fn posts(self) -> Vec<NewPost> {
        let Self { id, room, place, mut content, action } = self;
        let mut pages = blocks::pages(std::mem::take(&mut content.blocks), PAGE);
        if pages.len() > MOST_PAGES {
            pages.truncate(MOST_PAGES);
            pages.push(blocks::read("The rest is too long to show here. It is in the console."));
            content.is_cut = true;
        }
        let last = pages.len().saturating_sub(1);
        let post = |(page, blocks)| NewPost {
            id: if page == 0 { id.clone() } else { format!("{id} page {page}") },
            room: room.to_string(),
            place: place.clone(),
            content: serde_json::json!(Content { blocks, ..content.clone() }).to_string(),
            action_id: action.filter(|_| page == last).map(|action| action.action_id.clone()),
            delay: Duration::ZERO,
            lapses_after: None,
        };
        pages.into_iter().enumerate().map(post).collect()
    }
}
