//! Who the caller is, the record, and health.

use axum::{Json, extract::State, http::StatusCode};
use orrery_engine::{AuditFilter, Client, Me};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    App,
    error::{ApiError, Result},
    extract::{Params, Sender},
};

pub(super) async fn me(Sender(caller): Sender) -> Result<Json<Me>> {
    Ok(Json(caller.me().await?))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AuditQuery {
    actor: Option<String>,
    tool: Option<String>,
    outcome: Option<String>,
    action_id: Option<String>,
    since: Option<i64>,
    until: Option<i64>,
    after: Option<i64>,
    limit: Option<u32>,
}

pub(super) async fn audit(Sender(caller): Sender, Params(query): Params<AuditQuery>) -> Result<Json<Value>> {
    let AuditQuery { actor, tool, outcome, action_id, since, until, after, limit } = query;
    let limit = limit.unwrap_or(100).min(1000);
    let filter = AuditFilter {
        actor,
        tool,
        outcome,
        action_id,
        session_id: None,
        since,
        until,
        after_seq: after,
        limit,
    };
    Ok(Json(json!({"entries": caller.audit(&filter).await?})))
}

pub(super) async fn alive() -> Json<Value> {
    Json(json!({"status": "ok"}))
}

pub(super) async fn ready(State(app): State<App>) -> Result<Json<Value>> {
    // The route is open, so the cause goes no further than the log.
    let unready = |_| ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "The store cannot be written.");
    app.engine.readiness().await.map_err(unready)?;
    Ok(Json(json!({"status": "ready"})))
}
