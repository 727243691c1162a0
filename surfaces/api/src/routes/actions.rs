//! Tool calls, and the actions that they raise.

use axum::{Json, http::StatusCode};
use orrery_core::{Action, Call, Decision, Outcome, State};
use orrery_engine::Client;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    error::Result,
    extract::{Body, Id, Params, Sender},
};

const LISTED: u32 = 100;

fn respond(outcome: Outcome) -> (StatusCode, Json<Value>) {
    let status = match outcome {
        Outcome::Success(_) => StatusCode::OK,
        Outcome::Pending(_) => StatusCode::ACCEPTED,
        Outcome::Refused(_) => StatusCode::FORBIDDEN,
        Outcome::NoSuchTool(_) => StatusCode::NOT_FOUND,
        Outcome::Invalid(_) => StatusCode::UNPROCESSABLE_ENTITY,
        Outcome::Failed(_) => StatusCode::BAD_GATEWAY,
    };
    let detail = outcome.message();
    let mut body = outcome.into_json();
    if let Some(detail) = detail {
        body["detail"] = detail.into();
    }
    (status, Json(body))
}

pub(super) async fn call(
    Sender(caller): Sender,
    Id(tool): Id,
    Body(args): Body<Value>,
) -> Result<(StatusCode, Json<Value>)> {
    Ok(respond(caller.call(Call { tool, args }).await?))
}

pub(super) async fn undo(Sender(caller): Sender, Id(id): Id) -> Result<(StatusCode, Json<Value>)> {
    Ok(respond(caller.undo(&id).await?))
}

pub(super) async fn retry(Sender(caller): Sender, Id(id): Id) -> Result<(StatusCode, Json<Value>)> {
    Ok(respond(caller.retry(&id).await?))
}

pub(super) async fn pending(Sender(caller): Sender) -> Result<Json<Value>> {
    let actions = caller.actions(Some(State::Pending), u32::MAX).await?;
    Ok(Json(json!({"pending": caller.latest_pending().await?, "actions": actions})))
}

#[derive(Deserialize)]
pub(super) struct Verdict {
    decision: Decision,
    reason: Option<String>,
}

pub(super) async fn decide(
    Sender(caller): Sender,
    Id(id): Id,
    Body(verdict): Body<Verdict>,
) -> Result<Json<Action>> {
    Ok(Json(caller.decide(&id, verdict.decision, verdict.reason.as_deref()).await?))
}

#[derive(Deserialize)]
pub(super) struct Listing {
    state: Option<State>,
    limit: Option<u32>,
}

pub(super) async fn list(Sender(caller): Sender, Params(listing): Params<Listing>) -> Result<Json<Value>> {
    Ok(Json(json!({"actions": caller.actions(listing.state, listing.limit.unwrap_or(LISTED)).await?})))
}

pub(super) async fn show(Sender(caller): Sender, Id(id): Id) -> Result<Json<Action>> {
    Ok(Json(caller.action(&id).await?))
}
