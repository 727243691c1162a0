//! The catalog: what there is, and admins' edits to it.

use axum::Json;
use orrery_engine::{Acceptance, CatalogView, Client, Draft, Rollback, Roster};

use crate::{
    error::Result,
    extract::{Body, Loosely, Sender},
    wire::Versions,
};

pub(super) async fn tools(Sender(caller): Sender) -> Result<Json<Roster>> {
    Ok(Json(caller.agents().await?))
}

pub(super) async fn agents(Sender(caller): Sender) -> Result<Json<Roster>> {
    caller.require_admin("this route")?;
    Ok(Json(caller.agents().await?))
}

pub(super) async fn show(Sender(caller): Sender) -> Result<Json<CatalogView>> {
    Ok(Json(caller.catalog().await?))
}

pub(super) async fn save(
    Sender(caller): Sender,
    Body(draft): Body<Loosely<Draft>>,
) -> Result<Json<CatalogView>> {
    Ok(Json(caller.save_catalog(draft.0).await?))
}

pub(super) async fn history(Sender(caller): Sender) -> Result<Json<Versions>> {
    Ok(Json(Versions { versions: caller.catalog_history().await? }))
}

pub(super) async fn roll_back(
    Sender(caller): Sender,
    Body(rollback): Body<Rollback>,
) -> Result<Json<CatalogView>> {
    Ok(Json(caller.roll_back_catalog(&rollback).await?))
}

pub(super) async fn accept(
    Sender(caller): Sender,
    Body(acceptance): Body<Acceptance>,
) -> Result<Json<CatalogView>> {
    Ok(Json(caller.accept_tool(&acceptance).await?))
}
