//! Turns and conversations.

use axum::{
    Json,
    http::StatusCode,
    response::{
        IntoResponse, Sse,
        sse::{self, KeepAlive},
    },
};
use futures::StreamExt;
use orrery_engine::{Answer, ChatRequest, Client, Transcript};
use serde_json::{Value, json};

use crate::{
    error::Result,
    extract::{Body, Id, Sender},
};

pub(super) async fn answer(Sender(caller): Sender, Body(request): Body<ChatRequest>) -> Result<Json<Answer>> {
    Ok(Json(Answer::gather(caller.chat(request).await?).await?))
}

pub(super) async fn stream(
    Sender(caller): Sender,
    Body(request): Body<ChatRequest>,
) -> Result<impl IntoResponse> {
    let events = caller.chat(request).await?.map(|event| {
        let tagged = json!(event);
        sse::Event::default().event(tagged["event"].as_str().unwrap_or_default()).json_data(&tagged["data"])
    });
    // The header asks nginx not to hold events back.
    Ok(([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default())))
}

pub(super) async fn sessions(Sender(caller): Sender) -> Result<Json<Value>> {
    Ok(Json(json!({"sessions": caller.sessions().await?})))
}

pub(super) async fn session(Sender(caller): Sender, Id(id): Id) -> Result<Json<Transcript>> {
    Ok(Json(caller.session(&id).await?))
}

pub(super) async fn delete(Sender(caller): Sender, Id(id): Id) -> Result<StatusCode> {
    caller.delete_session(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn activity(Sender(caller): Sender, Id(id): Id) -> Result<Json<Value>> {
    Ok(Json(json!({"entries": caller.activity(&id).await?})))
}

pub(super) async fn cancel(Sender(caller): Sender, Id(id): Id) -> Result<Json<Value>> {
    Ok(Json(json!({"cancelled": caller.cancel(&id).await?})))
}
