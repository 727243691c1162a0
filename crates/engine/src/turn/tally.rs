//! What a turn has spent and raised so far, at every depth.

use std::collections::HashMap;

use orrery_core::{Action, Outcome, Status, fingerprint, text::count};
use orrery_model::ToolCall;
use serde_json::json;

use crate::TurnSettings;

/// Asking again once or twice is watching for a change. More is a loop.
const MOST_REPEATS: u32 = 3;

#[derive(Default)]
pub(super) struct Tally {
    pub(super) tokens: u64,
    pub(super) status: Status,
    /// What the person has seen of a reply that is still being written.
    pub(super) draft: String,
    /// Those that are still to be shown.
    pub(super) charts: Vec<orrery_core::chart::Chart>,
    calls: u32,
    looping: bool,
    repeats: HashMap<String, u32>,
    delegations: HashMap<String, u32>,
    raised: Vec<Action>,
    refusals: Vec<String>,
}

impl Tally {
    /// The bound that has been reached, if one has.
    pub(super) fn reached(&self, bounds: &TurnSettings) -> Option<String> {
        if self.calls >= bounds.max_tool_calls.get() {
            Some(format!("this turn has made its {} tool calls", bounds.max_tool_calls))
        } else if self.tokens >= bounds.max_tokens.get().into() {
            Some(format!("this turn has used its {} tokens", bounds.max_tokens))
        } else {
            self.looping.then(|| "the same call kept being repeated".into())
        }
    }

    /// Counts a call, or says why it may not be made.
    pub(super) fn admit(&mut self, call: &ToolCall, bounds: &TurnSettings) -> Result<(), String> {
        let repeats = self.repeats.entry(fingerprint(json!([call.name, call.args]))).or_default();
        *repeats += 1;
        self.looping |= *repeats > MOST_REPEATS;
        if let Some(bound) = self.reached(bounds) {
            return Err(format!("Not run: {bound}."));
        }
        self.calls += 1;
        Ok(())
    }

    pub(super) fn admit_delegation(&mut self, agent: &str, bounds: &TurnSettings) -> Result<(), String> {
        let made = self.delegations.entry(agent.into()).or_default();
        *made += 1;
        if *made > bounds.max_delegations {
            return Err(format!(
                "Not run: a turn may delegate to {agent} {}.",
                count(bounds.max_delegations, "time")
            ));
        }
        Ok(())
    }

    /// Keeps what the person must be told of a call.
    pub(super) fn note(&mut self, outcome: &Outcome) {
        match outcome {
            Outcome::Pending(action)
                if self.raised.iter().all(|raised| raised.action_id != action.action_id) =>
            {
                self.raised.push(Action::clone(action));
                self.status = outcome.status();
            }
            Outcome::Refused(refusal) if !self.refusals.contains(&refusal.to_string()) => {
                self.refusals.push(refusal.to_string());
                if self.raised.is_empty() {
                    self.status = outcome.status();
                }
            }
            _ => {}
        }
    }

    pub(super) fn awaits_approval(&self) -> bool {
        !self.raised.is_empty()
    }

    pub(super) fn take_news(&mut self) -> (Vec<String>, Vec<Action>) {
        (std::mem::take(&mut self.refusals), std::mem::take(&mut self.raised))
    }
}
