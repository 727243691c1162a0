//! Who may see, approve, deny and undo an action.

use super::{Admitted, Gate, Origin, Outcome, execute::Approved};
use crate::{
    Action, ActionFilter, Actor, Call, Decision, Entry, Event, LedgerError, Settlement, State, StoredAction,
    ToolSet, Verification, VerifyOutcome, redact, tool::Body,
};

#[derive(Debug, Clone, thiserror::Error)]
pub enum DecideError {
    #[error("There is no action {0} that you may see.")]
    NotFound(String),
    #[error("{0}")]
    Forbidden(String),
    /// The action is not in a state that allows this.
    #[error("{0}")]
    Conflict(String),
    #[error("No record, no change: {0}.")]
    Ledger(#[from] LedgerError),
}

impl DecideError {
    pub(super) fn not_pending(action: &Action) -> Self {
        Self::Conflict(format!(
            "Action {} is already {}, so it cannot be decided.",
            action.action_id, action.state
        ))
    }
}

impl StoredAction {
    fn belongs_to(&self, actor: &Actor) -> bool {
        let key = actor.key();
        self.proposer == key || self.owner == Some(key)
    }

    fn is_visible_to(&self, actor: &Actor) -> bool {
        self.belongs_to(actor) || (actor.is_person() && actor.role() >= self.role)
    }

    fn call(&self) -> Call {
        Call { tool: self.action.tool_name.clone(), args: self.sealed.args.clone() }
    }
}

impl Gate {
    pub async fn action(&self, actor: &Actor, id: &str) -> Result<Action, DecideError> {
        Ok(self.visible(actor, id).await?.action)
    }

    /// The newest actions that the actor may see.
    pub async fn actions(
        &self,
        actor: &Actor,
        state: Option<State>,
        limit: u32,
    ) -> Result<Vec<Action>, LedgerError> {
        let role = actor.is_person().then(|| actor.role());
        self.list(ActionFilter { key: actor.key(), role, state, limit }).await
    }

    /// The actor's own actions that wait for approval, newest first.
    pub async fn own_pending(&self, actor: &Actor) -> Result<Vec<Action>, LedgerError> {
        self.list(ActionFilter { key: actor.key(), role: None, state: Some(State::Pending), limit: 1000 })
            .await
    }

    async fn list(&self, filter: ActionFilter) -> Result<Vec<Action>, LedgerError> {
        self.sweep().await;
        self.ledger.actions(filter).await
    }

    async fn visible(&self, actor: &Actor, id: &str) -> Result<StoredAction, DecideError> {
        self.sweep().await;
        let stored = self.ledger.action(id).await?.filter(|stored| stored.is_visible_to(actor));
        stored.ok_or_else(|| DecideError::NotFound(id.into()))
    }

    /// Records a person's decision. An approval runs the stored call, and returns once apply has ended.
    pub async fn decide(
        &self,
        actor: &Actor,
        tools: &ToolSet,
        id: &str,
        decision: Decision,
        reason: Option<&str>,
    ) -> Result<Action, DecideError> {
        let reason = reason.map(|reason| redact::text(reason).into_owned());
        let mut refusal = Origin::direct(actor).entry(Event::Refusal, "decide", "access_denied");
        let decided = async {
            let stored = self.visible(actor, id).await?;
            refusal = Entry::about(&stored.action, actor, Event::Refusal, "access_denied");
            if !actor.is_person() {
                return Err(DecideError::Forbidden(
                    "Only a person can decide an action, and this is a machine.".into(),
                ));
            }
            if stored.action.state != State::Pending {
                return Err(DecideError::not_pending(&stored.action));
            }
            match decision {
                Decision::Approve => self.approve(actor, tools, stored, reason).await,
                Decision::Deny => self.deny(actor, &stored.action, reason).await,
            }?;
            Ok(self.visible(actor, id).await?.action)
        };
        let decided = decided.await;
        if let Err(error) = &decided {
            if matches!(error, DecideError::Conflict(_) | DecideError::Ledger(_)) {
                refusal.outcome = "error".into();
            }
            self.ledger.note(refusal.with("message", error.to_string()));
        }
        decided
    }

    async fn approve(
        &self,
        actor: &Actor,
        tools: &ToolSet,
        stored: StoredAction,
        reason: Option<String>,
    ) -> Result<(), DecideError> {
        if stored.owner.as_ref().is_some_and(|owner| *owner != actor.key()) {
            return Err(DecideError::Forbidden(format!(
                "Only its owner can approve this action, which {} asked for. You may deny it, or ask for the \
                 same change yourself.",
                stored.action.requester
            )));
        }
        // Today's policy and catalog decide, with the role that the approver holds now.
        let origin = Origin { session_id: stored.action.session_id.as_deref(), ..Origin::direct(actor) };
        let Admitted { tool, prepared, .. } = self
            .admit(origin, tools, &stored.call())
            .map_err(|outcome| DecideError::Forbidden(outcome.message().unwrap_or_default()))?;
        let Body::Change(body) = tool.body.clone() else {
            return Err(DecideError::Forbidden(format!(
                "{} has become a read. Call it directly.",
                tool.name()
            )));
        };
        let approved = Approved { gate: self.clone(), owner: actor.clone(), body, prepared, stored };
        approved.run(reason).await
    }

    async fn deny(&self, actor: &Actor, action: &Action, reason: Option<String>) -> Result<(), DecideError> {
        let result = match &reason {
            Some(reason) => format!("Denied by {actor}: {reason}"),
            None => format!("Denied by {actor}. Nothing was changed."),
        };
        let entry = Entry::about(action, actor, Event::Decision, "denied").with("reason", reason);
        let settlement = Settlement { from: State::Pending, to: State::Denied, result };
        if self.ledger.settle(&action.action_id, settlement, entry).await? {
            return Ok(());
        }
        Err(DecideError::not_pending(&self.action(actor, &action.action_id).await?))
    }

    /// Proposes the inverse of an applied action, as a new action.
    pub async fn undo(&self, origin: Origin<'_>, tools: &ToolSet, id: &str) -> Result<Outcome, DecideError> {
        let StoredAction { action, sealed, .. } = self.in_same_place(origin.actor, tools, id).await?;
        let problem = match sealed.undo {
            Some(inverse) if action.state == State::Applied => {
                return Ok(self.call(origin, tools, inverse).await);
            }
            Some(_) => format!("Action {id} is {}, and only an applied action can be undone.", action.state),
            None => format!("Action {id} ({}) cannot be undone.", action.preview.summary),
        };
        Err(DecideError::Conflict(problem))
    }

    /// Proposes a stale, expired or failed action's call again, with a fresh preview.
    pub async fn retry(&self, origin: Origin<'_>, tools: &ToolSet, id: &str) -> Result<Outcome, DecideError> {
        let stored = self.in_same_place(origin.actor, tools, id).await?;
        match stored.action.state {
            State::Stale | State::Expired | State::Failed => {
                Ok(self.call(origin, tools, stored.call()).await)
            }
            state => Err(DecideError::Conflict(format!(
                "Action {id} is {state}, and only a stale, expired or failed action can be previewed afresh."
            ))),
        }
    }

    /// An action whose cluster is still where it was, so that a follow-up cannot land in another.
    async fn in_same_place(
        &self,
        actor: &Actor,
        tools: &ToolSet,
        id: &str,
    ) -> Result<StoredAction, DecideError> {
        let stored = self.visible(actor, id).await?;
        let name = &stored.action.tool_name;
        let tool = tools.get(name).ok_or_else(|| DecideError::Conflict(tools.no_such(name)))?;
        let now = tool.prepare(stored.sealed.args.clone()).ok();
        if now.is_some_and(|now| now.address == stored.sealed.address) {
            return Ok(stored);
        }
        Err(DecideError::Conflict(format!(
            "Action {id} was for cluster {} at {}, which is not the one configured now. Select that cluster first.",
            stored.action.target.cluster, stored.action.preview.address
        )))
    }

    /// Ends the pending actions on these systems, which `actor` has switched off.
    pub async fn withdraw(&self, actor: &Actor, systems: &[&str]) -> Result<(), LedgerError> {
        let waiting = self.actions(actor, Some(State::Pending), u32::MAX).await?;
        for action in waiting.iter().filter(|action| systems.contains(&action.target.system.as_str())) {
            let result = format!("Nothing was changed: {actor} switched {} off.", action.target.system);
            let entry = Entry::about(action, actor, Event::Outcome, State::Stale.as_str());
            let settlement = Settlement { from: State::Pending, to: State::Stale, result: result.clone() };
            self.ledger.settle(&action.action_id, settlement, entry.with("message", result)).await?;
        }
        Ok(())
    }

    /// Settles the actions whose time has run out. What it cannot write waits for the next sweep.
    pub async fn sweep(&self) {
        if let Err(error) = self.settle_overdue().await {
            tracing::warn!(%error, "overdue actions were not settled");
        }
    }

    async fn settle_overdue(&self) -> Result<(), LedgerError> {
        let platform = Actor::platform("sweep");
        for action in self.ledger.overdue().await? {
            let id = &action.action_id;
            let (to, result) = match action.state {
                State::Pending => {
                    (State::Expired, format!("Nobody approved it in time. /retry {id} previews it afresh."))
                }
                State::Running => (
                    State::Unknown,
                    "Orrery stopped while applying it. Check the target; it will not be retried.".into(),
                ),
                _ => {
                    let outcome = VerifyOutcome::Unobserved;
                    let entry = Entry::about(&action, &platform, Event::Verification, outcome.as_str());
                    let detail = "Orrery stopped before the check had ended".into();
                    self.ledger.verified(id, &Verification { outcome, detail }, entry).await?;
                    continue;
                }
            };
            let entry = Entry::about(&action, &platform, Event::Outcome, to.as_str());
            self.ledger.settle(id, Settlement { from: action.state, to, result }, entry).await?;
        }
        Ok(())
    }
}
