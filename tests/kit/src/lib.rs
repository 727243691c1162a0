//! Scripted servers and process helpers for tests and benchmarks. They fake the wire, never Orrery's code.

#![expect(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

mod cluster;
mod crowds;
mod fuzz;
mod mcp;
mod model;
mod process;
mod user;

use std::time::{Duration, Instant};

use axum::serve::ListenerExt;

pub use reqwest::{Method, Response};

pub use self::{
    cluster::{FakeCluster, World},
    crowds::{Answer, crowds},
    fuzz::fuzz,
    mcp::ScriptedMcp,
    model::{Received, ScriptedModel, Step},
    process::{Orrery, Output, Server},
    user::User,
};

const PATIENCE: Duration = Duration::from_secs(120);

/// Polls until `look` gives a value.
pub async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = look().await {
            return value;
        }
        assert!(started.elapsed() < PATIENCE, "timed out waiting until {what}");
        tokio::time::sleep(Duration::from_millis(10).max(started.elapsed() / 20)).await;
    }
}

/// Serves `router` on a free loopback port until the test ends, and gives its URL.
pub async fn serve(router: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let listener = listener.tap_io(|connection| connection.set_nodelay(true).unwrap());
    tokio::spawn(
        axum::serve(listener, router.layer(axum::extract::DefaultBodyLimit::disable())).into_future(),
    );
    url
}

/// A loopback address that refuses connections for as long as the socket is kept.
pub fn closed_port() -> (tokio::net::TcpSocket, String) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    (socket, address)
}

/// The text of a JSON string.
pub fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

/// One field of each row, with anything but text as its JSON.
pub fn column(rows: &serde_json::Value, field: &str) -> Vec<String> {
    let rows = rows.as_array().unwrap_or_else(|| panic!("{rows} is not a list"));
    rows.iter().map(|row| row[field].as_str().map_or_else(|| row[field].to_string(), Into::into)).collect()
}

/// Asserts that something, as text, contains each of the parts.
#[macro_export]
macro_rules! assert_has {
    ($whole:expr, $($part:expr),+ $(,)?) => {{
        let whole = $whole.to_string();
        $(assert!(whole.contains(&*$part), "{:?} is not in: {whole}", $part);)+
    }};
}
