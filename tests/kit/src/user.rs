//! A client of a server, with or without a token.

use reqwest::{Method, redirect::Policy};
use serde_json::{Value, json};

use crate::{eventually, text};

#[derive(Clone)]
pub struct User {
    http: reqwest::Client,
    url: String,
    token: Option<String>,
}

impl User {
    pub fn at(url: &str) -> Self {
        let http = reqwest::Client::builder().no_proxy().redirect(Policy::none()).tls_certs_only([]);
        Self { http: http.build().unwrap(), url: url.into(), token: None }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn token(&self) -> &str {
        self.token.as_deref().unwrap_or_default()
    }

    #[must_use]
    pub fn bearing(&self, token: &str) -> Self {
        Self { token: Some(token.into()), ..self.clone() }
    }

    /// A client of this server, with another client's token.
    #[must_use]
    pub fn holding(&self, other: &Self) -> Self {
        Self { token: other.token.clone(), ..self.clone() }
    }

    pub fn request(&self, method: Method, path: &str) -> reqwest::RequestBuilder {
        let request = self.http.request(method, format!("{}{path}", self.url));
        if let Some(token) = &self.token { request.bearer_auth(token) } else { request }
    }

    pub async fn send(&self, method: Method, path: &str, body: Value) -> (u16, Value) {
        let request = self.request(method, path);
        let response = if body.is_null() { request } else { request.json(&body) }.send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap_or_default())
    }

    pub async fn get(&self, path: &str) -> (u16, Value) {
        self.send(Method::GET, path, Value::Null).await
    }

    pub async fn post(&self, path: &str, body: Value) -> (u16, Value) {
        self.send(Method::POST, path, body).await
    }

    /// Sends a message in the conversation of an `earlier` answer, or with null in a new one.
    pub async fn chat(&self, earlier: &Value, message: &str) -> Value {
        let (status, answer) =
            self.post("/chat", json!({"message": message, "session_id": earlier["session_id"]})).await;
        assert_eq!(status, 200, "{answer}");
        answer
    }

    /// Raises an action, and gives its id.
    pub async fn propose(&self, tool: &str, args: Value) -> String {
        let (status, answer) = self.post(&format!("/tools/{tool}"), args).await;
        assert_eq!(status, 202, "{answer}");
        text(&answer["action"]["action_id"]).into()
    }

    pub async fn decide(&self, id: &str, decision: &str) -> (u16, Value) {
        self.post(&format!("/confirmations/{id}/decision"), json!({"decision": decision})).await
    }

    /// Waits until the action has a value at `pointer`, and gives the action.
    pub async fn await_action(&self, id: &str, pointer: &str, value: &str) -> Value {
        let look = async || {
            Some(self.get(&format!("/actions/{id}")).await.1)
                .filter(|action| action.pointer(pointer) == Some(&json!(value)))
        };
        eventually(&format!("action {id} has {value} at {pointer}"), look).await
    }
}
