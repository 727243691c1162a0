//! How often something may happen.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

/// So many in a period for each key. They may all come at once, and come back evenly.
pub struct Allowance {
    count: u32,
    period: Duration,
    /// When each key will have its whole allowance again.
    rested_at: Mutex<HashMap<String, Instant>>,
}

impl Allowance {
    pub fn new(count: u32, period: Duration) -> Self {
        Self { count, period, rested_at: Mutex::default() }
    }

    /// Takes one, or says how long to wait.
    pub fn take(&self, key: &str, now: Instant) -> Result<(), Duration> {
        let mut rested_at = self.rested_at.lock();
        if rested_at.len() == rested_at.capacity() {
            rested_at.retain(|_, at| *at > now);
        }
        let at = rested_at.entry(key.into()).or_insert(now);
        let next = now.max(*at) + self.period / self.count;
        match next.saturating_duration_since(now + self.period) {
            Duration::ZERO => {
                *at = next;
                Ok(())
            }
            wait => Err(wait),
        }
    }
}
