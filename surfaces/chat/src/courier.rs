//! Makes each service's messages read as the outbox says, within its rate limits.

use std::time::{Duration, Instant};

use orrery_core::Ledger;
use orrery_store::{DuePost, StoreError};

use crate::{
    Chat, Room,
    blocks::{self, Block},
    card::{self, Button},
    post::Content,
    thread::Remark,
    wire::{Fault, Message, Sent, Wire},
};

/// How soon an action that was decided elsewhere is noticed.
const LOOK_EVERY: Duration = Duration::from_millis(500);
const LEASE: Duration = Duration::from_secs(45);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const GIVE_UP_AFTER: Duration = Duration::from_secs(24 * 3600);

impl Chat {
    pub(crate) async fn carry_posts(self) -> Result<(), StoreError> {
        let mut pause = LOOK_EVERY;
        for post in self.0.store.due_posts().await? {
            let room =
                Room::parse(&post.room).ok_or_else(|| StoreError::Damaged(format!("room {}", post.room)))?;
            let paced = self.0.services.wire(room.outlet).map_or(Ok(()), |wire| {
                let (allowance, key) = wire.pace(&room.id, post.remote_id.is_some());
                allowance.take(key, Instant::now())
            });
            match paced {
                Err(wait) => pause = pause.min(wait),
                Ok(()) if self.0.store.hold_post(&post, LEASE).await? => {
                    drop(tokio::spawn(self.clone().carry(room, post)))
                }
                Ok(()) => {}
            }
        }
        let _ = tokio::time::timeout(pause, self.0.post_is_due.notified()).await;
        Ok(())
    }

    /// Waits until nothing is left that could be posted now.
    pub async fn flush(&self) {
        while self.0.store.is_posting().await.unwrap_or(false) {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    async fn carry(self, room: Room, post: DuePost) {
        let store = &self.0.store;
        let noted = match self.deliver(&room, &post).await {
            Ok((Sent { id, thread }, may_move)) => store.post_shown(&post, &id, &thread, may_move).await,
            Err(fault) => {
                let wait = match fault {
                    Fault::Refused(_) => None,
                    _ if post.age > GIVE_UP_AFTER && post.failures > 10 => None,
                    Fault::Later(wait) => Some(wait),
                    Fault::Failed(_) => {
                        Some(Duration::from_secs(1 << post.failures.min(6)).min(LONGEST_PAUSE))
                    }
                };
                match wait {
                    Some(_) => {
                        tracing::warn!(%room, %fault, "a message was not posted, and will be tried again")
                    }
                    None => tracing::error!(%room, %fault, "a message was not posted, and is given up"),
                }
                store.post_failed(&post, wait).await
            }
        };
        noted.unwrap_or_else(|error| tracing::warn!(%error, "a delivery was not noted"));
        self.wake();
    }

    /// Also says whether its action may still move.
    async fn deliver(&self, room: &Room, post: &DuePost) -> Result<(Sent, bool), Fault> {
        let wire = self.0.services.wire(room.outlet)?;
        let content: Content =
            serde_json::from_str(&post.content).map_err(|error| Fault::Refused(error.to_string()))?;
        let stored = match &post.action_id {
            Some(id) => self.0.store.action(id).await.map_err(|error| Fault::Failed(error.to_string()))?,
            None => None,
        };
        if content.only_for.is_none() {
            wire.admit(&room.id).await?;
        }
        let (action, standing) =
            (stored.as_ref().map(|stored| &stored.action), stored.as_ref().map(card::standing));
        let message = Message {
            id: &post.id,
            room: &room.id,
            thread: post.thread.as_deref(),
            remote_id: post.remote_id.as_deref(),
            only_for: content.only_for.as_deref(),
            blocks: &[content.blocks, standing.clone().unwrap_or_default()].concat(),
            buttons: action.filter(|_| wire.has_buttons() && !content.is_cut).map_or(&[], Button::offered),
            action,
            facts: &content.facts,
        };
        let sent = send(wire, &message, standing).await?;
        if let Some(to) = content.aloud_to {
            let remark = Remark::of_orrery(to, &blocks::plain(message.blocks));
            if let Err(error) =
                self.0.store.remark(&room.thread_key(Some(&sent.thread)), &post.id, &remark).await
            {
                tracing::warn!(%error, "a remark was not kept");
            }
        }
        Ok((sent, action.is_some_and(|action| !action.is_settled())))
    }
}

/// If the service will not take a card, its `standing` goes alone, so that buttons never outlive their action.
async fn send(wire: &dyn Wire, message: &Message<'_>, standing: Option<Vec<Block>>) -> Result<Sent, Fault> {
    match (wire.send(message).await, standing) {
        (Err(Fault::Refused(why)), Some(standing)) => {
            tracing::warn!(why, "a card was refused, so only its state is shown");
            let blocks =
                [blocks::read("The card cannot be shown here. It is in the console."), standing].concat();
            wire.send(&Message { blocks: &blocks, buttons: &[], ..*message }).await
        }
        (sent, _) => sent,
    }
}
