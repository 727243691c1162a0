//! One turn at a time in each conversation, and a way to cancel it.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use tokio::sync::OwnedMutexGuard;
use tokio_util::sync::CancellationToken;

#[derive(Default)]
struct Slot {
    floor: Arc<tokio::sync::Mutex<()>>,
    cancel: CancellationToken,
    tickets: usize,
}

#[derive(Clone, Default)]
pub(crate) struct Slots(Arc<Mutex<HashMap<String, Slot>>>);

/// A place in a conversation's queue.
pub(crate) struct Ticket {
    slots: Slots,
    session_id: String,
    floor: Arc<tokio::sync::Mutex<()>>,
    pub(crate) cancel: CancellationToken,
    /// Whether an earlier turn was unfinished when this one arrived, so that its sender had not seen the end.
    pub(crate) queued: bool,
}

impl Slots {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Slot>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn ticket(&self, session_id: &str) -> Ticket {
        let mut slots = self.lock();
        let slot = slots.entry(session_id.into()).or_default();
        slot.tickets += 1;
        Ticket {
            slots: self.clone(),
            session_id: session_id.into(),
            floor: slot.floor.clone(),
            cancel: slot.cancel.clone(),
            queued: slot.tickets > 1,
        }
    }

    /// Cancels the running turn and those that wait for it. False if there is none.
    pub(crate) fn cancel(&self, session_id: &str) -> bool {
        self.lock().get_mut(session_id).map(|slot| std::mem::take(&mut slot.cancel).cancel()).is_some()
    }
}

impl Ticket {
    pub(crate) async fn wait_for_floor(&self) -> OwnedMutexGuard<()> {
        self.floor.clone().lock_owned().await
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut slots = self.slots.lock();
        match slots.get_mut(&self.session_id) {
            Some(slot) if slot.tickets > 1 => slot.tickets -= 1,
            _ => drop(slots.remove(&self.session_id)),
        }
    }
}
