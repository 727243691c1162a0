//! One session with a server: its handshake, its tools, its calls.

use std::{
    error::Error,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use orrery_core::{ToolError, digest, redact};
use rmcp::{
    ClientHandler, RoleClient, ServiceError,
    model::{
        CallToolRequestParams, ClientCapabilities, ClientConfig, ErrorCode, Implementation, ProtocolVersion,
    },
    service::{
        ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, NotificationContext, RunningService,
        serve_client_with_lifecycle,
    },
};
use serde_json::Value;
use tokio::{sync::Mutex, time::timeout};

use crate::{
    definition,
    result::{self, Secrets},
    transport::{self, Child, MESSAGE_BYTES, Transport},
};

const MOST_PAGES: usize = 64;
const MOST_LISTED: usize = 5000;

/// It offers a server nothing: no sampling, no roots and no questions to the user.
struct Listener {
    tools_changed: Arc<AtomicBool>,
}

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(
            ClientCapabilities::default(),
            Implementation::new("orrery", env!("CARGO_PKG_VERSION")),
        )
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.store(true, Ordering::Relaxed);
    }
}

pub(crate) struct Link {
    client: RunningService<RoleClient, Listener>,
    child: Mutex<Option<Child>>,
    secrets: Secrets,
    /// Set when the server says that its tools have changed, or a call has failed.
    in_doubt: Arc<AtomicBool>,
}

impl Link {
    /// Every error completes the sentence "It cannot be used: …".
    pub(crate) async fn open(transport: &Transport) -> Result<Self, String> {
        // The older handshake first: some servers end, or say nothing, on a method that they do not know.
        let newer = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
        match Self::greet(transport, ClientLifecycleMode::Initialize).await {
            Err(Refused { is_answer: true, why }) => Self::greet(transport, newer).await.map_err(|_| why),
            greeted => greeted.map_err(|refused| refused.why),
        }
        .map_err(|why| tidy(&transport.secrets(), &why))
    }

    async fn greet(transport: &Transport, lifecycle: ClientLifecycleMode) -> Result<Self, Refused> {
        let in_doubt = Arc::<AtomicBool>::default();
        let listener = Listener { tools_changed: in_doubt.clone() };
        let (greeted, mut child) = match transport {
            Transport::Stdio(program) => {
                let (child, stdout, stdin) = program.start()?;
                let pipes = transport::over_pipes(stdout, stdin);
                (serve_client_with_lifecycle(listener, pipes, lifecycle).await, Some(child))
            }
            Transport::Http(endpoint, headers) => (
                serve_client_with_lifecycle(listener, transport::over_http(endpoint, headers)?, lifecycle)
                    .await,
                None,
            ),
        };
        let client = match greeted {
            Ok(client) => client,
            Err(ClientInitializeError::JsonRpcError(error)) => {
                return Err(Refused {
                    is_answer: true,
                    why: format!("it refused the handshake: {}", error.message),
                });
            }
            Err(ClientInitializeError::TransportError { error, .. }) if child.is_none() => {
                return Err(http_failure(&*error.error).into());
            }
            Err(error) => {
                return Err(last_words(&mut child).await.unwrap_or_else(|| error.to_string()).into());
            }
        };
        // A listing is asked for to learn what is true now.
        client.set_response_cache_config(ClientCacheConfig::disabled()).await;
        Ok(Self { client, child: Mutex::new(child), secrets: transport.secrets(), in_doubt })
    }

    pub(crate) fn is_in_doubt(&self) -> bool {
        self.in_doubt.load(Ordering::Relaxed) || self.client.is_transport_closed()
    }

    /// The definition of each of its tools.
    pub(crate) async fn list(&self) -> Result<Vec<Value>, String> {
        self.in_doubt.store(false, Ordering::Relaxed);
        let (mut definitions, mut page) = (Vec::new(), None);
        for _ in 0..MOST_PAGES {
            let listed = match self.client.list_tools(page).await {
                Ok(listed) => listed,
                Err(error) => return Err(self.explain(error).await),
            };
            definitions.extend(listed.tools.iter().map(definition::of));
            match listed.next_cursor.filter(|cursor| !cursor.is_empty()) {
                _ if definitions.len() > MOST_LISTED => break,
                Some(cursor) => {
                    page = Some(rmcp::model::PaginatedRequestParams::default().with_cursor(Some(cursor)))
                }
                None => return Ok(definitions),
            }
        }
        Err(format!("it lists more than {MOST_LISTED} tools or {MOST_PAGES} pages"))
    }

    /// Sends the call once.
    pub(crate) async fn call(&self, tool: &str, args: &Value, patience: Duration) -> Result<Value, Failed> {
        let call = CallToolRequestParams::new(tool.to_owned())
            .with_arguments(args.as_object().cloned().unwrap_or_default());
        // The peer's own method, since the client's would send it again to a server that asks for input.
        let error = match timeout(patience, self.client.peer().call_tool(call)).await {
            Ok(Ok(result)) => return result::read(result, &self.secrets).map_err(Failed::Finally),
            Ok(Err(ServiceError::McpError(error))) if error.code == ErrorCode::INVALID_PARAMS => {
                let why =
                    format!("The server refused the arguments: {}", tidy(&self.secrets, &error.message));
                return Err(Failed::Finally(ToolError::Rejected(why)));
            }
            Ok(Err(error)) => Failed::PerhapsLost(self.explain(error).await),
            Err(_) => Failed::Finally(ToolError::Unavailable(format!(
                "The server did not answer within {} (call_timeout_seconds).",
                orrery_core::text::count(patience.as_secs(), "second")
            ))),
        };
        self.in_doubt.store(true, Ordering::Relaxed);
        Err(error)
    }

    async fn explain(&self, error: ServiceError) -> String {
        let mut child = self.child.lock().await;
        let why = match error {
            ServiceError::McpError(error) => format!("it answered with an error: {}", error.message),
            ServiceError::ResponseTooLarge { .. } => too_large(),
            ServiceError::UnexpectedResponse => {
                "its answer is not a plain result: it is malformed, or asks for input or a task".into()
            }
            ServiceError::TransportSend(error) if child.is_none() => http_failure(&*error.error),
            ServiceError::TransportClosed | ServiceError::TransportSend(_) => {
                last_words(&mut child).await.unwrap_or_else(|| "it closed the connection".into())
            }
            other => other.to_string(),
        };
        tidy(&self.secrets, &why)
    }

    pub(crate) async fn close(mut self) {
        if self.is_in_doubt() {
            // Lets the cancellation of an abandoned call go out first.
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        let _ = self.client.close_with_timeout(Duration::from_secs(1)).await;
        if let Some(child) = self.child.into_inner() {
            child.end().await;
        }
    }
}

pub(crate) enum Failed {
    Finally(ToolError),
    /// The session may be gone, which only a listing can tell.
    PerhapsLost(String),
}

struct Refused {
    is_answer: bool,
    why: String,
}

impl From<String> for Refused {
    fn from(why: String) -> Self {
        Self { is_answer: false, why }
    }
}

async fn last_words(child: &mut Option<Child>) -> Option<String> {
    child.as_mut()?.last_words().await
}

fn http_failure(error: &(dyn Error + Send + Sync + 'static)) -> String {
    use rmcp::transport::streamable_http_client::StreamableHttpError as Http;
    match error.downcast_ref::<Http<reqwest::Error>>() {
        Some(Http::Client(error)) => {
            let cause = orrery_net::root_cause(error);
            let hints = [
                ("UnknownIssuer", "; name its authority with ca_file"),
                ("CertificateRequired", "; set client_cert_file and client_key_file"),
                ("InvalidContentType", "; that port does not speak https"),
            ];
            let hint = hints.iter().find(|(sign, _)| cause.contains(sign)).map_or("", |(_, hint)| hint);
            cause + hint
        }
        Some(Http::AuthRequired(_) | Http::InsufficientScope(_)) => {
            "it refused the credentials; check headers_from_env".into()
        }
        Some(Http::ResponseBodyTooLarge { .. }) => too_large(),
        Some(Http::UnexpectedServerResponse(answer)) if answer.starts_with("HTTP 3") => {
            "it answered with a redirect, which is never followed; give the final URL".into()
        }
        _ => error.to_string(),
    }
}

fn too_large() -> String {
    format!("its answer is larger than {} MiB", MESSAGE_BYTES >> 20)
}

fn tidy(secrets: &Secrets, text: &str) -> String {
    digest::cut(redact::text(&secrets.hide(text)).trim().trim_end_matches('.'), 1024)
}
