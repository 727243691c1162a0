//! `orrery mcp`: MCP on stdin and stdout, from this process's engine or from a server's.

use orrery_core::layout::string;
use orrery_engine::Caller;
use orrery_net::{Endpoint, NetError, Options};
use reqwest::{Method, StatusCode};
use rmcp::{
    ErrorData, Peer, RoleClient, RoleServer, ServerHandler, ServiceError, ServiceExt,
    model::{CallToolRequestParams, CallToolResponse, ListToolsResult, PaginatedRequestParams, ServerConfig},
    service::RequestContext,
    transport::{
        StreamableHttpClientTransport, stdio, streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use url::Url;

use crate::mcp::{Tools, introduction};

pub async fn serve_stdio(caller: Caller) -> Result<(), String> {
    serve(Tools { caller: Some(caller), ..Tools::default() }).await
}

async fn serve(handler: impl ServerHandler) -> Result<(), String> {
    let running = handler
        .serve(stdio())
        .await
        .map_err(|error| format!("No MCP client greeted this program on stdin: {error}."))?;
    running.waiting().await.map(drop).map_err(|error| error.to_string())
}

/// Passes everything on to a server's `/mcp`.
pub async fn relay(server: &Url, token: &str) -> Result<(), String> {
    let endpoint = Endpoint::with(server.clone(), Options::default());
    let unusable =
        |why: &dyn std::fmt::Display| format!("Cannot use the server at {}: {why}", endpoint.origin());
    // The transport would not pass on why a token is refused.
    let knock = async {
        let response = endpoint
            .request(Method::GET, &["mcp"])?
            .bearer_auth(token)
            .timeout(orrery_net::IDENTITY_PATIENCE)
            .send()
            .await?;
        Ok::<_, NetError>((
            response.url().to_string(),
            response.status(),
            response.json().await.unwrap_or_default(),
        ))
    };
    let (url, status, body): (_, _, serde_json::Value) = knock.await.map_err(|error| unusable(&error))?;
    if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
        return Err(format!("{} The token comes from ORRERY_TOKEN.", string(&body["detail"])));
    }
    let client = endpoint.client().map_err(|error| unusable(&error))?.clone();
    let transport = StreamableHttpClientTransport::with_client(
        client,
        StreamableHttpClientTransportConfig::with_uri(url).auth_header(token),
    );
    let upstream = ().serve(transport).await.map_err(|error| unusable(&error))?;
    serve(Relay(upstream.peer().clone())).await
}

struct Relay(Peer<RoleClient>);

fn relayed(error: ServiceError) -> ErrorData {
    match error {
        ServiceError::McpError(error) => error,
        other => ErrorData::internal_error(format!("Orrery's server did not answer: {other}"), None),
    }
}

impl ServerHandler for Relay {
    fn get_info(&self) -> ServerConfig {
        introduction()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        self.0.list_all_tools().await.map(ListToolsResult::with_all_items).map_err(relayed)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        // The two sides may speak different versions of the protocol, so only the call itself goes across.
        let call =
            CallToolRequestParams::new(request.name).with_arguments(request.arguments.unwrap_or_default());
        let answer = self.0.call_tool(call).await.map_err(relayed)?;
        let fresh = if answer.is_error == Some(true) {
            rmcp::model::CallToolResult::error
        } else {
            rmcp::model::CallToolResult::success
        };
        Ok(fresh(answer.content).into())
    }
}
