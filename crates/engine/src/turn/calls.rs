//! Runs the calls that a model asked for, and shapes their results for it.

use std::time::Instant;

use orrery_core::{
    Call, Entry, Event as Recorded, Ledger, Outcome, Status, chart::Chart, digest, layout, redact,
};
use orrery_model::{ToolCall, ToolResult};
use serde_json::{Value, json};

use super::{
    Turn,
    agent::Audience,
    brief::{Agent, DELEGATE, READ_RESULT, RESUME},
};
use crate::{
    Event, Phase, Progress,
    history::{self, Item},
    route::Offer,
};

impl Turn {
    pub(super) async fn run_call(&self, agent: &Agent<'_>, call: &ToolCall) -> ToolResult {
        let admitted = self.tally().admit(call, &self.caller.engine.bounds);
        let content = match admitted {
            Err(bound) => self.refuse(agent, call, bound),
            Ok(()) if agent.is_root && call.name == RESUME => json!({"status": Status::Success}),
            Ok(()) => {
                let finish = self.start_progress(&call.id, agent.name, &call.name, &call.args);
                let content = self.dispatch(agent, call).await;
                finish(Status::of_result(&content).unwrap_or(Status::Error), Some(&content));
                content
            }
        };
        ToolResult { call_id: call.id.clone(), name: call.name.clone(), content }
    }

    /// For a call that ends before the gate, which records the rest.
    fn refuse(&self, agent: &Agent<'_>, call: &ToolCall, why: String) -> Value {
        let entry = self.origin(Some(agent.name)).entry(Recorded::Refusal, &call.name, "error");
        self.caller.engine.store.note(entry.with("message", why.as_str()).with("args", call.args.clone()));
        Outcome::Invalid(why).into_json()
    }

    /// Says that a call has begun, and gives the function that says how it ended.
    pub(super) fn start_progress(
        &self,
        call_id: &str,
        agent: &str,
        tool: &str,
        args: &Value,
    ) -> impl FnOnce(Status, Option<&Value>) + use<'_> {
        let has_args = args.as_object().is_some_and(|args| !args.is_empty());
        let args = if has_args { layout::cell(&redact::json(args.clone())) } else { String::new() };
        let progress = Progress {
            call_id: call_id.into(),
            phase: Phase::Start,
            agent: agent.into(),
            tool: tool.into(),
            args: orrery_core::text::prefix(&args, 160).into(),
            outcome: None,
            elapsed_ms: None,
            result: None,
        };
        self.emit(Event::Progress(Box::new(progress.clone())));
        let started = Instant::now();
        move |status, result| {
            let (outcome, elapsed_ms) = (Some(status), Some(started.elapsed().as_millis() as u64));
            self.emit(Event::Progress(Box::new(Progress {
                phase: Phase::End,
                outcome,
                elapsed_ms,
                result: result.cloned(),
                ..progress
            })));
        }
    }

    async fn dispatch(&self, agent: &Agent<'_>, call: &ToolCall) -> Value {
        let origin = self.origin(Some(agent.name));
        // These two reach no target. What a delegate calls comes back through here.
        let note = || -> Entry {
            origin.entry(Recorded::Attempt, &call.name, "allowed").with("args", call.args.clone())
        };
        match call.name.as_str() {
            READ_RESULT => {
                self.caller.engine.store.note(note());
                return self
                    .results()
                    .read(&call.args)
                    .await
                    .unwrap_or_else(|why| self.refuse(agent, call, why));
            }
            DELEGATE if agent.is_root => {
                self.caller.engine.store.note(note());
                return Box::pin(self.delegate(&call.args))
                    .await
                    .unwrap_or_else(|why| self.refuse(agent, call, why));
            }
            _ => {}
        }
        let call = Call { tool: call.name.clone(), args: call.args.clone() };
        let outcome = if agent.is_root {
            self.caller.call_or_triage(origin, &self.catalog, agent.tools, call).await
        } else {
            self.caller.engine.gate.call(origin, agent.tools, call).await
        };
        self.tally().note(&outcome);
        match outcome {
            Outcome::Success(mut result) => {
                self.tally().charts.extend(Chart::take(&mut result));
                self.results().digested(result).await
            }
            Outcome::Pending(ref action) => {
                json!({"status": outcome.status(), "action_id": action.action_id})
            }
            other => digest::fit(&other.into_json(), self.results().room()),
        }
    }

    pub(super) fn show_charts(&self, items: &mut Vec<Item>) {
        let charts = std::mem::take(&mut self.tally().charts);
        for chart in charts {
            self.emit(Event::Chart(Box::new(chart.clone())));
            items.push(Item::Chart { chart });
        }
    }

    async fn delegate(&self, args: &Value) -> Result<Value, String> {
        let (Some(name), Some(request)) = (args["agent"].as_str(), args["request"].as_str()) else {
            return Err("delegate needs an agent and a request.".into());
        };
        let engine = &self.caller.engine;
        let specialist = self.catalog.specialist(name)?;
        self.tally().admit_delegation(&specialist.name, &engine.bounds)?;

        let mut items = vec![Item::user(request, None)];
        let agent =
            Agent::specialist(&self.installed(Offer::whole(specialist)).await, &engine.platform_context);
        let bound =
            self.work(&agent, &mut items, Audience::Delegator).await.map_err(|failure| failure.message)?;
        match (history::replies(&items).next().filter(|reply| reply.calls.is_empty()), bound) {
            (Some(answer), _) => Ok(self.results().digested(answer.text.as_str().into()).await),
            (None, Some(bound)) => Err(format!("{name} stopped, because {bound}.")),
            (None, None) => Ok(json!({"status": Status::ConfirmationRequired})),
        }
    }
}
