//! An event is stored before it is acknowledged, and then answered by whichever process claims it.

use std::{collections::HashMap, sync::Arc, time::Duration};

use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use orrery_core::clock::now;
use orrery_identity::problem;
use orrery_store::StoreError;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::{Chat, Room};

/// Services redeliver for about six minutes. An "approve" that is older than this may not be meant any more.
const STALE_SECONDS: u64 = 9 * 60;
/// How soon an event is taken over from a process that stored it and died.
const LOOK_EVERY: Duration = Duration::from_secs(2);

/// What a verified event says.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Heard {
    /// The same however often, and in whichever form, it is delivered.
    pub(crate) id: String,
    pub(crate) at: i64,
    pub(crate) room: Room,
    /// The thread that it is in or begins. A direct conversation needs none.
    pub(crate) thread: Option<String>,
    pub(crate) is_reply: bool,
    /// Nobody else is in the room.
    pub(crate) is_direct: bool,
    pub(crate) sender: String,
    /// Where the event itself vouches for one.
    pub(crate) email: Option<String>,
    pub(crate) manner: Manner,
    pub(crate) text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Manner {
    /// With a mention, or in a direct conversation.
    ToOrrery,
    /// With a mention of someone else.
    ToAnother,
    ToNobody,
    Press,
}

impl Heard {
    pub(crate) fn thread_key(&self) -> String {
        self.room.thread_key(self.thread.as_deref())
    }

    fn is_fresh(&self) -> bool {
        let is_fresh = now().abs_diff(self.at) < STALE_SECONDS;
        if !is_fresh {
            tracing::warn!(id = self.id, "an event is too old, and is dropped");
        }
        is_fresh
    }
}

impl Chat {
    /// The event may be acknowledged once this has succeeded. `None` is an event that is not for Orrery.
    pub(crate) async fn hear(&self, heard: Option<Heard>) -> Result<(), StoreError> {
        let Some(heard) = heard.filter(Heard::is_fresh) else { return Ok(()) };
        let store = &self.0.store;
        // What people say in threads that Orrery has no part in is none of its business.
        let is_ours = matches!(heard.manner, Manner::ToOrrery | Manner::Press)
            || !store.remarks::<serde_json::Value>(&heard.thread_key(), 1).await?.is_empty();
        if is_ours && store.receive(&heard.id, &heard).await? {
            self.0.event_came.notify_one();
        }
        Ok(())
    }

    /// The same, for an event that came over HTTP. A failure has the service deliver it again.
    pub(crate) async fn acknowledge(&self, heard: Option<Heard>, answer: impl IntoResponse) -> Response {
        match self.hear(heard).await {
            Ok(()) => answer.into_response(),
            Err(error) => {
                tracing::warn!(%error, "an event was not stored");
                problem(StatusCode::SERVICE_UNAVAILABLE, "The store cannot be written.")
            }
        }
    }
}

/// For each thread, what is cancelled once its latest event has its place in a conversation.
type Queues = Arc<tokio::sync::Mutex<HashMap<String, CancellationToken>>>;

pub(crate) async fn take_events(
    (chat, queues, stop): (Chat, Queues, CancellationToken),
) -> Result<(), StoreError> {
    let _ = tokio::time::timeout(LOOK_EVERY, chat.0.event_came.notified()).await;
    let _claiming = chat.0.answering.token();
    if stop.is_cancelled() {
        return Ok(());
    }
    let mut queues = queues.lock().await;
    queues.retain(|_, placed| !placed.is_cancelled());
    for heard in chat.0.store.claim_events::<Heard>().await? {
        let (desk, placed) = (chat.clone(), CancellationToken::new());
        let before = queues.insert(heard.thread_key(), placed.clone());
        chat.0.answering.spawn(async move {
            let placed = placed.drop_guard();
            if let Some(before) = before {
                before.cancelled().await;
            }
            let attended = async {
                if heard.is_fresh() {
                    desk.attend(&heard, placed).await?;
                }
                desk.0.store.take_up(&heard.id).await
            };
            if let Err(error) = attended.await {
                tracing::error!(%error, id = heard.id, "an event was not answered");
            }
        });
    }
    Ok(())
}
