//! Triage.

use axum::Json;
use orrery_engine::{Client, Report, TriageRequest};
use serde_json::{Value, json};

use crate::{
    error::Result,
    extract::{Body, Sender},
};

pub(super) async fn run(Sender(caller): Sender, Body(request): Body<TriageRequest>) -> Result<Json<Report>> {
    Ok(Json(caller.triage(&request).await?))
}

pub(super) async fn runs(Sender(caller): Sender) -> Result<Json<Value>> {
    Ok(Json(json!({"runs": caller.triage_runs().await?})))
}
