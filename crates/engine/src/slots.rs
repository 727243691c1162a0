//! One turn at a time in each conversation, here and on every other replica, and a way to cancel it.

use std::{collections::HashMap, sync::Arc, time::Duration};

use orrery_store::{Store, StoreError};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::OwnedMutexGuard;
use tokio_util::sync::CancellationToken;

const ASK_EVERY: Duration = Duration::from_millis(100);

#[derive(Default)]
struct Slot {
    floor: Arc<tokio::sync::Mutex<()>>,
    cancel: CancellationToken,
    tickets: usize,
    /// Cancels the turn that holds the floor in the store, if one does.
    holder: Option<CancellationToken>,
}

#[derive(Clone, Default)]
pub(crate) struct Slots(Arc<Mutex<HashMap<String, Slot>>>);

/// A place in a conversation's queue.
pub(crate) struct Ticket {
    slots: Slots,
    pub(crate) session_id: String,
    floor: Arc<tokio::sync::Mutex<()>>,
    has_floor: Option<OwnedMutexGuard<()>>,
    pub(crate) cancel: CancellationToken,
    /// Whether an earlier turn was unfinished when this one arrived, so that its sender had not seen the end.
    pub(crate) queued: bool,
}

impl Slots {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Slot>> {
        self.0.lock()
    }

    pub(crate) fn ticket(&self, session_id: &str) -> Ticket {
        let mut slots = self.lock();
        let slot = slots.entry(session_id.into()).or_default();
        slot.tickets += 1;
        Ticket {
            slots: self.clone(),
            session_id: session_id.into(),
            floor: slot.floor.clone(),
            has_floor: None,
            cancel: slot.cancel.child_token(),
            queued: slot.tickets > 1,
        }
    }

    pub(crate) fn is_taken(&self, session_id: &str) -> bool {
        self.lock().contains_key(session_id)
    }

    /// Cancels the running turn and those that wait for it. False if there is none.
    pub(crate) fn cancel(&self, session_id: &str) -> bool {
        self.lock().get_mut(session_id).map(|slot| std::mem::take(&mut slot.cancel).cancel()).is_some()
    }

    /// Renews the floors that are held, and stops each turn that was cancelled or overtaken elsewhere.
    pub(crate) async fn keep_floors(self, store: Store) -> Result<(), StoreError> {
        let held: Vec<_> =
            self.lock().iter().filter_map(|(id, slot)| Some((id.clone(), slot.holder.clone()?))).collect();
        if held.is_empty() {
            return Ok(());
        }
        let kept = store.keep_floors(&held.iter().map(|(id, _)| id.as_str()).collect::<Vec<_>>()).await?;
        for (id, turn) in held.iter().filter(|(id, _)| !kept.contains(id)) {
            // Those that wait for it go too, unless it has ended meanwhile.
            if self.lock().get(id).is_some_and(|slot| slot.holder.as_ref() == Some(turn)) {
                self.cancel(id);
            }
        }
        Ok(())
    }
}

impl Ticket {
    /// Waits for the turns before it. False if it is cancelled meanwhile.
    pub(crate) async fn take_floor(&mut self, store: &Store, is_stored: bool) -> bool {
        self.has_floor = Some(self.floor.clone().lock_owned().await);
        while !self.cancel.is_cancelled() {
            if !is_stored {
                return true;
            }
            match store.take_floor(&self.session_id).await {
                Ok(true) => self.hold_floor(),
                Ok(false) => {
                    self.queued = true;
                    tokio::time::sleep(ASK_EVERY).await;
                    continue;
                }
                // A turn that cannot be saved overwrites nothing, and its question is still worth answering.
                Err(error) => tracing::warn!(%error, "the floor was not taken"),
            }
            return true;
        }
        false
    }

    /// Has the floor, which is this turn's in the store, renewed from now on.
    pub(crate) fn hold_floor(&self) {
        self.set_holder(Some(self.cancel.clone()));
    }

    pub(crate) fn leave_floor(&self) {
        self.set_holder(None);
    }

    fn set_holder(&self, holder: Option<CancellationToken>) {
        if let Some(slot) = self.slots.lock().get_mut(&self.session_id) {
            slot.holder = holder;
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if self.has_floor.is_some() {
            self.leave_floor();
        }
        let mut slots = self.slots.lock();
        match slots.get_mut(&self.session_id) {
            Some(slot) if slot.tickets > 1 => slot.tickets -= 1,
            _ => drop(slots.remove(&self.session_id)),
        }
    }
}
