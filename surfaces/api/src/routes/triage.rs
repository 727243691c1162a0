//! Triage.

use axum::Json;
use orrery_engine::{Client, Report, Snapshot, TriageRequest};

use crate::{
    error::Result,
    extract::{Body, Sender},
    wire::{Namespaces, Runs},
};

pub(super) async fn run(Sender(caller): Sender, Body(request): Body<TriageRequest>) -> Result<Json<Report>> {
    Ok(Json(caller.triage(&request).await?))
}

pub(super) async fn runs(Sender(caller): Sender) -> Result<Json<Runs>> {
    Ok(Json(Runs { runs: caller.triage_runs().await? }))
}

pub(super) async fn snapshot(
    Sender(caller): Sender,
    Body(wanted): Body<Namespaces>,
) -> Result<Json<Snapshot>> {
    Ok(Json(caller.snapshot(&wanted.namespaces.unwrap_or_default()).await?.0))
}
