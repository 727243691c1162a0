//! The official Python SDKs as Orrery's clients, and OpenTelemetry's own messages as the reader of its traces.

use std::sync::{Arc, Mutex};

use axum::{Router, body::Bytes, http::HeaderMap, routing::post};
use orrery_testkit::{FakeCluster, ScriptedModel, Server, Step};

use super::*;

fn script(name: &str) -> Command {
    let mut python = client("mcp-python", "-B");
    python.arg(format!("{}/clients/{name}.py", env!("CARGO_MANIFEST_DIR")));
    python
}

async fn as_agent(name: &str, args: &[&str], orrery: &Orrery, server: &Server) {
    let (agent, person) =
        (server.user_with("--subject admin-1 --role admin --agent coder").await, server.user("admin").await);
    let mut python = script(name);
    python.args(args).envs([
        ("URL", agent.url()),
        ("AGENT_TOKEN", agent.token()),
        ("PERSON_TOKEN", person.token()),
        ("DOCKER_HOST", "none"),
    ]);
    python.env("HOME", orrery.home()).env("KUBECONFIG", orrery.home().join("kubeconfig"));
    attempt(python, "").await.unwrap_or_else(|complaint| panic!("{args:?}: {complaint}"));
}

async fn rig() -> (FakeCluster, ScriptedModel, Orrery) {
    let scale = Step::call("scale_deployment", json!({"name": "web", "replicas": 3}));
    let model =
        ScriptedModel::playing([Step::call("list_pods", json!({})), Step::say("One pod runs."), scale]).await;
    let cluster = FakeCluster::start().await;
    let orrery = Orrery::default().with_tokens().with_model(&model).with_clusters(&[("test", &cluster.url)]);
    (cluster, model, orrery)
}

#[tokio::test]
async fn mcps_sdk_lists_calls_is_held_at_a_change_and_sees_it_complete() {
    let (cluster, _model, orrery) = rig().await;
    let (server, binary) = (orrery.serve().await, Orrery::binary().display().to_string());
    let ways =
        [("http", "auto"), ("http", "legacy"), ("relay", "auto"), ("relay", "legacy"), ("local", "auto")];
    for ((way, mode), replicas) in ways.into_iter().zip(3..) {
        as_agent("with_mcp", &[way, mode, &binary, &replicas.to_string()], &orrery, &server).await;
    }
    assert_eq!(cluster.world().writes, 4);
}

#[tokio::test]
async fn a2as_sdk_streams_is_held_at_a_change_and_sees_it_complete() {
    let (cluster, _model, orrery) = rig().await;
    as_agent("with_a2a", &[], &orrery, &orrery.serve().await).await;
    assert_eq!(cluster.world().writes, 1);
}

#[tokio::test]
async fn a_turn_is_one_trace_with_no_content_in_it() {
    let (exports, (_cluster, _model, orrery)) = (Arc::new(Mutex::new(Vec::new())), rig().await);
    let kept = exports.clone();
    let collect = async move |headers: HeaderMap, body: Bytes| {
        assert_eq!(headers["x-key"], "a b");
        // Messages that follow each other read as one.
        kept.lock().unwrap().extend_from_slice(&body);
    };
    let collector = orrery_testkit::serve(Router::new().route("/v1/traces", post(collect))).await;
    let server = orrery
        .clone()
        .with("OTEL_EXPORTER_OTLP_ENDPOINT", collector)
        .with("OTEL_EXPORTER_OTLP_HEADERS", "x-key=a%20b")
        .serve()
        .await;
    server.user("admin").await.chat(&Value::Null, "which private pods run?").await;
    assert!(server.stop().await);

    let (file, mut reader) = (orrery.home().join("export"), script("read_traces"));
    std::fs::write(&file, &*exports.lock().unwrap()).unwrap();
    reader.arg(file);
    let spans: Value = serde_json::from_str(&attempt(reader, "").await.unwrap()).unwrap();
    assert_eq!(
        column(&spans, "name"),
        ["invoke_agent orrery", "chat scripted", "execute_tool list_pods", "chat scripted"]
    );
    assert_eq!(column(&spans, "parent")[1..], ["invoke_agent orrery"; 3]);
    assert_has!(spans[1]["all"], "gen_ai.usage.input_tokens", "int_value: 100");
    assert!(
        ["private", "web-1", "One pod", "admin-1"].iter().all(|content| !spans.to_string().contains(content)),
        "{spans}"
    );
}
