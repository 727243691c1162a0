//! A model server that answers from a script, and keeps what it was sent.

use std::{
    collections::VecDeque,
    convert::Infallible,
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    body::Body,
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use futures::{StreamExt, stream};
use serde_json::{Value, json};

#[derive(Debug, Clone)]
pub enum Step {
    /// A body, sent in these pieces.
    Raw(Vec<String>),
    Binary(Vec<u8>),
    Status(u16, Value),
    /// Starts an answer, and never ends it.
    Stall,
    /// Says these words, and never ends.
    StallAfter(&'static str),
}

impl Step {
    /// Server-sent events with these data.
    pub fn events(events: impl IntoIterator<Item = Value>) -> Self {
        Self::Raw(events.into_iter().map(|event| format!("data: {event}\n\n")).collect())
    }

    /// An OpenAI stream with these deltas.
    pub fn deltas(deltas: impl IntoIterator<Item = Value>) -> Self {
        let end = [
            json!({"choices": [{"delta": {}, "finish_reason": "stop"}]}),
            json!({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}),
        ];
        Self::events(deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]})).chain(end))
    }

    /// Words, streamed one by one.
    pub fn say(text: &str) -> Self {
        Self::deltas(text.split_inclusive(' ').map(|word| json!({"content": word})))
    }

    pub fn call(tool: &str, args: Value) -> Self {
        Self::calls([(tool, args)])
    }

    pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        Self::deltas(calls.into_iter().enumerate().map(|(index, (name, args))| {
            let function = json!({"name": name, "arguments": args.to_string()});
            json!({"tool_calls": [{"index": index, "id": format!("call_{index}"), "function": function}]})
        }))
    }

    fn respond(self) -> Response {
        let streamed = |body| ([("content-type", "text/event-stream")], body).into_response();
        match self {
            Self::Raw(pieces) => streamed(Body::from_stream(stream::iter(pieces).map(Ok::<_, Infallible>))),
            Self::Binary(bytes) => bytes.into_response(),
            Self::Stall => streamed(Body::from_stream(stream::pending::<Result<String, Infallible>>())),
            Self::StallAfter(words) => {
                let begun = format!("data: {}\n\n", json!({"choices": [{"delta": {"content": words}}]}));
                streamed(Body::from_stream(
                    stream::iter([Ok::<_, Infallible>(begun)]).chain(stream::pending()),
                ))
            }
            Self::Status(status, body) => {
                (StatusCode::from_u16(status).unwrap(), [("retry-after", "0")], Json(body)).into_response()
            }
        }
    }
}

#[derive(Debug, Clone)]
pub struct Received {
    pub uri: String,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Received {
    /// In an OpenAI request, the names of the tools on offer.
    pub fn offered(&self) -> Vec<&str> {
        self.body["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| crate::text(&tool["function"]["name"]))
            .collect()
    }

    /// In an OpenAI request, the tools' results.
    pub fn results(&self) -> Vec<Value> {
        let results =
            self.body["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "tool");
        results.map(|message| serde_json::from_str(crate::text(&message["content"])).unwrap()).collect()
    }
}

pub struct ScriptedModel {
    pub url: String,
    received: Arc<Mutex<Vec<Received>>>,
}

impl ScriptedModel {
    /// Plays the steps in order, and refuses any request after them.
    pub async fn playing(steps: impl IntoIterator<Item = Step>) -> Self {
        let steps = Mutex::new(steps.into_iter().collect::<VecDeque<_>>());
        let over = || Step::Status(400, json!({"error": {"message": "the script is over"}}));
        Self::answering(move |_| steps.lock().unwrap().pop_front().unwrap_or_else(over)).await
    }

    pub async fn answering(answer: impl Fn(&Received) -> Step + Send + Sync + 'static) -> Self {
        let (received, answer) = (Arc::new(Mutex::new(Vec::new())), Arc::new(answer));
        let log = received.clone();
        let handler = move |uri: Uri, headers: HeaderMap, Json(body): Json<Value>| async move {
            let request = Received { uri: uri.to_string(), headers, body };
            let step = answer(&request);
            log.lock().unwrap().push(request);
            step.respond()
        };
        Self { url: crate::serve(Router::new().fallback(handler)).await, received }
    }

    pub fn requests(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    pub fn calls(&self) -> usize {
        self.received.lock().unwrap().len()
    }
}
