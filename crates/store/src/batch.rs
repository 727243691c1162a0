//! Rows for reads and refusals are written in batches, so that no read waits for the disk.

use std::{sync::Arc, time::Duration};

use orrery_core::Entry;
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, timeout_at},
};

use crate::{chain::Recording, database::Database, keys::Keys, to_json};

/// Leaves time for the commit within the 100 ms that a row may wait.
const LINGER: Duration = Duration::from_millis(50);
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// While the store is away, rows beyond these are only in the log.
const MOST_WAITING: usize = 100_000;

enum Job {
    Add(Box<Entry>),
    Flush(oneshot::Sender<()>),
}

#[derive(Clone)]
pub(crate) struct Batch(mpsc::UnboundedSender<Job>);

impl Batch {
    pub(crate) fn start(database: Database, keys: Arc<Keys>) -> Self {
        let (jobs, queue) = mpsc::unbounded_channel();
        tokio::spawn(write_batches(database, keys, queue));
        Self(jobs)
    }

    pub(crate) fn add(&self, entry: Entry) {
        log(&entry);
        // The writer ends only with the runtime.
        let _ = self.0.send(Job::Add(Box::new(entry)));
    }

    /// Returns once everything added so far has been written, or has failed to be.
    pub(crate) async fn flush(&self) {
        let (done, flushed) = oneshot::channel();
        let _ = self.0.send(Job::Flush(done));
        let _ = flushed.await;
    }
}

/// Every row is also a line in the log.
pub(crate) fn log(entry: &Entry) {
    tracing::info!(target: "audit", "{}", to_json(entry));
}

async fn write_batches(database: Database, keys: Arc<Keys>, mut queue: mpsc::UnboundedReceiver<Job>) {
    let (mut waiting, mut flushers, mut jobs) = (Vec::new(), Vec::new(), Vec::new());
    let mut due: Option<Instant> = None;
    loop {
        let receive = queue.recv_many(&mut jobs, 4096);
        let received = match due {
            Some(due) => timeout_at(due, receive).await.ok(),
            None => Some(receive.await),
        };
        for job in jobs.drain(..) {
            match job {
                Job::Add(entry) if waiting.len() < MOST_WAITING => waiting.push(*entry),
                Job::Add(_) => {}
                Job::Flush(done) => flushers.push(done),
            }
        }
        let closed = received == Some(0);
        if !waiting.is_empty() {
            let is_due = *due.get_or_insert_with(|| Instant::now() + LINGER) <= Instant::now();
            if is_due || closed || !flushers.is_empty() {
                match async { Recording::begin(&database, &keys).await?.commit(&waiting).await }.await {
                    Ok(()) => (due, waiting) = (None, Vec::new()),
                    Err(error) => {
                        tracing::error!(%error, rows = waiting.len(), "the record cannot be written");
                        due = Some(Instant::now() + RETRY_AFTER);
                    }
                }
            }
        }
        // Dropping a flusher wakes it.
        flushers.clear();
        if closed {
            return;
        }
    }
}
