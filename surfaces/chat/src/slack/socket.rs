//! Socket Mode: Slack's events over a connection that Orrery opens, so that it needs no public address.

use std::{sync::Arc, time::Duration};

use futures::{SinkExt, StreamExt};
use orrery_core::layout::string;
use orrery_engine::jobs;
use orrery_net::{Endpoint, Options, root_cause};
use orrery_settings::SecretString;
use reqwest::Method;
use reqwest_websocket::{Message, Upgrade, WebSocket};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::{Slack, events};
use crate::{
    Chat,
    wire::{Fault, PATIENCE},
};

const PING_AFTER: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

struct Line {
    slack: Arc<Slack>,
    chat: Chat,
    token: SecretString,
    stop: CancellationToken,
    socket: Option<WebSocket>,
    last_heard: Instant,
    pause: Duration,
}

fn broken(error: reqwest_websocket::Error) -> Fault {
    let why = match error {
        // Its own words would hold the URL, which is a credential.
        reqwest_websocket::Error::Reqwest(error) => orrery_net::NetError::from(error).to_string(),
        error => root_cause(&error),
    };
    Fault::Failed(format!("The connection to Slack failed: {why}."))
}

impl Slack {
    pub(crate) fn listen(self: &Arc<Self>, chat: &Chat, stop: &CancellationToken) {
        let Some(token) = self.settings.app_token.clone() else { return };
        let (slack, chat, last_heard) = (self.clone(), chat.clone(), Instant::now());
        let line =
            Line { slack, chat, token, stop: stop.clone(), socket: None, last_heard, pause: Duration::ZERO };
        jobs::repeat(
            "slack",
            Duration::ZERO,
            stop,
            Arc::new(tokio::sync::Mutex::new(line)),
            |line| async move {
                let mut line = line.lock().await;
                line.stop.clone().run_until_cancelled(line.next()).await.unwrap_or(Ok(()))
            },
        );
    }

    pub(super) async fn socket_url(&self, token: &SecretString) -> Result<Url, Fault> {
        let opened = self.api.call(token, "apps.connections.open", json!({})).await?;
        let scheme = if self.settings.api_url.scheme() == "https" { "https:" } else { "http:" };
        let url = string(&opened["url"])
            .split_once(':')
            .and_then(|(_, rest)| format!("{scheme}{rest}").parse().ok());
        url.ok_or_else(|| Fault::Failed("Slack gave no address to connect to.".into()))
    }
}

impl Line {
    async fn connect(&mut self) -> Result<WebSocket, Fault> {
        tokio::time::sleep(self.pause).await;
        self.pause = (self.pause * 2).clamp(Duration::from_secs(1), LONGEST_PAUSE);
        let endpoint = Endpoint::with(
            self.slack.socket_url(&self.token).await?,
            Options { upgrades: true, ..Options::default() },
        );
        let request = endpoint.request(Method::GET, &[])?.upgrade();
        let opened = timeout(PATIENCE, async { request.send().await?.into_websocket().await }).await;
        self.last_heard = Instant::now();
        opened
            .map_err(|_| Fault::Failed("Slack did not accept the connection in time.".into()))?
            .map_err(broken)
    }

    /// Takes one frame. The socket is kept only if all goes well.
    async fn next(&mut self) -> Result<(), Fault> {
        let mut socket = match self.socket.take() {
            Some(socket) => socket,
            None => self.connect().await?,
        };
        match timeout(PING_AFTER, socket.next()).await {
            Err(_) if self.last_heard.elapsed() > PING_AFTER * 2 => {
                return Err(Fault::Failed("Slack has gone silent.".into()));
            }
            Err(_) => socket.send(Message::Ping(Default::default())).await.map_err(broken)?,
            Ok(None | Some(Ok(Message::Close { .. }))) => return Ok(()),
            Ok(Some(frame)) => {
                self.last_heard = Instant::now();
                let envelope: Value = match frame.map_err(broken)? {
                    Message::Text(text) => serde_json::from_str(&text).unwrap_or_default(),
                    _ => Value::Null,
                };
                match string(&envelope["type"]) {
                    "disconnect" => return Ok(()),
                    "hello" => tracing::info!("connected to Slack"),
                    // Only a connection that outlasts its greeting has proved itself.
                    _ => self.pause = Duration::ZERO,
                }
                if let Some(id) = envelope.get("envelope_id") {
                    match self.chat.hear(events::read(&envelope["payload"])).await {
                        Ok(()) => socket
                            .send(Message::Text(json!({"envelope_id": id}).to_string()))
                            .await
                            .map_err(broken)?,
                        Err(error) => tracing::warn!(%error, "an event was not stored"),
                    }
                }
            }
        }
        self.socket = Some(socket);
        Ok(())
    }
}
