//! MCP servers over HTTP.

use std::sync::{Arc, Mutex};

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Redirect, Response},
    routing::{any, post},
};

use super::{mcp::await_tool, *};

#[derive(Default)]
struct Remote {
    session: u32,
    /// Each call's tool and Authorization header.
    calls: Vec<String>,
}

fn respond(remote: &Mutex<Remote>, headers: &HeaderMap, request: &Value) -> Response {
    let mut remote = remote.lock().unwrap();
    let session = remote.session.to_string();
    let result = match request["method"].as_str().unwrap_or_default() {
        "initialize" => {
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "a", "version": "1"}})
        }
        _ if headers["mcp-session-id"] != *session => return StatusCode::NOT_FOUND.into_response(),
        "tools/list" => json!({"tools": (["find", "open"].map(|name| ScriptedMcp::tool(name, "")))}),
        "tools/call" => {
            let (tool, token) =
                (text(&request["params"]["name"]), headers["authorization"].to_str().unwrap());
            remote.calls.push(format!("{tool} {token}"));
            let text = match request["params"]["arguments"]["do"].as_str() {
                Some("flood") => "x".repeat(9 << 20),
                Some("forget") => return StatusCode::NOT_FOUND.into_response(),
                _ => format!("you are {}", &token[4..]),
            };
            json!({"content": [{"type": "text", "text": text}]})
        }
        _ => return StatusCode::ACCEPTED.into_response(),
    };
    ([("mcp-session-id", session)], Json(json!({"jsonrpc": "2.0", "id": request["id"], "result": result})))
        .into_response()
}

async fn rig(router: Router) -> Rig {
    let entry = json!({"name": "remote", "description": "Far", "transport": "streamable_http",
        "url": format!("{}/mcp", orrery_testkit::serve(router).await), "headers_from_env": {"Authorization": "REMOTE_AUTH"},
        "tools": ["find", "open"], "read_only": ["find"]});
    Rig::new([]).await.with_server(entry).set("REMOTE_AUTH", "Key plain-words")
}

#[tokio::test]
async fn a_lost_session_recovers_and_no_change_is_sent_again() {
    let remote = Arc::new(Mutex::new(Remote::default()));
    let shared = remote.clone();
    let handler =
        async move |headers: HeaderMap, Json(request): Json<Value>| respond(&shared, &headers, &request);
    let (_server, admin) = rig(Router::new().route("/mcp", post(handler))).await.serve_on().await;
    await_tool(&admin, "remote_find").await;
    let forget = || remote.lock().unwrap().session += 1;

    forget();
    assert_eq!(admin.post("/tools/remote_find", json!({})).await.1["result"], "you are [REDACTED]");
    assert_has!(
        admin.post("/tools/remote_find", json!({"do": "flood"})).await.1["message"],
        "larger than 8 MiB"
    );
    for (how, state) in [("nothing", "applied"), ("forget", "unknown")] {
        let id = admin.propose("remote_open", json!({"do": how})).await;
        forget();
        assert_eq!(admin.decide(&id, "approve").await.1["state"], state);
    }
    assert_eq!(
        remote.lock().unwrap().calls,
        ["find", "find", "open", "open"].map(|tool| format!("{tool} Key plain-words"))
    );
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let followed = Arc::new(Mutex::new(false));
    let shared = followed.clone();
    let router = Router::new().route("/mcp", any(async || Redirect::temporary("/elsewhere")));
    let rig = rig(router.route("/elsewhere", any(async move || *shared.lock().unwrap() = true))).await;

    assert_has!(rig.orrery.run("inspect remote").await.stderr, "a redirect, which is never followed");
    assert!(!*followed.lock().unwrap());
}
