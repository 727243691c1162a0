//! Just enough of a Kubernetes API server to list pods, read a log and scale one Deployment, `default/web`.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
};

use axum::{
    Json, Router,
    extract::{Query, Request, State},
    http::StatusCode,
    middleware::{Next, from_fn_with_state},
    routing::{get, patch},
};
use serde_json::{Value, json};

type Parameters = Query<HashMap<String, String>>;

#[derive(Default)]
pub struct World {
    pub pods: Vec<Value>,
    pub log: String,
    pub replicas: i64,
    /// Changes with every write, as a resource version does.
    pub version: u64,
    /// Makes a write take effect and never be answered.
    pub stalls_writes: bool,
    /// This many writes lose a race with a status update.
    pub races: u32,
    /// With this, the only token that it takes.
    pub token: Option<&'static str>,
    pub sheds_a_request: bool,
    pub writes: u32,
    pub requests: u32,
    /// For each request, the user and the groups that it impersonated.
    pub seen_as: Vec<String>,
    /// The API groups that discovery shows.
    pub operators: Vec<&'static str>,
}

#[derive(Clone)]
pub struct FakeCluster {
    pub url: String,
    world: Arc<Mutex<World>>,
}

impl FakeCluster {
    pub async fn start() -> Self {
        let world = World { pods: vec![Self::pod("web-1", None)], replicas: 2, ..World::default() };
        let cluster = Self { url: String::new(), world: Arc::new(Mutex::new(world)) };
        let count = async |State(cluster): State<Self>, request: Request, next: Next| {
            let names = ["impersonate-user", "impersonate-group"]
                .iter()
                .flat_map(|name| request.headers().get_all(*name));
            let names = names.map(|name| name.to_str().unwrap()).collect::<Vec<_>>().join(" ");
            cluster.world().seen_as.push(names);
            cluster.world().requests += 1;
            let token = request.headers().get("authorization").and_then(|token| token.to_str().ok());
            if cluster.world().token.is_some_and(|wanted| token != Some(&format!("Bearer {wanted}"))) {
                return Err(StatusCode::UNAUTHORIZED);
            }
            if std::mem::take(&mut cluster.world().sheds_a_request) {
                return Err(StatusCode::TOO_MANY_REQUESTS);
            }
            Ok(next.run(request).await)
        };
        let router = Router::new()
            .route("/api/v1/namespaces/{namespace}/pods", get(pods))
            .route("/api/v1/namespaces/default/pods/web-1", get(async || Json(Self::pod("web-1", None))))
            .route(
                "/api/v1/namespaces/default/pods/web-1/log",
                get(async |State(cluster): State<Self>| cluster.world().log.clone()),
            )
            .route("/apis/apps/v1/namespaces/default/deployments/web", get(deployment))
            .route("/apis/apps/v1/namespaces/default/deployments/web/scale", patch(scale))
            .route("/apis/autoscaling/v2/{*rest}", get(async || Json(json!({"items": []}))))
            .route("/api", get(discovery))
            .route("/apis", get(discovery))
            .fallback(async || (StatusCode::NOT_FOUND, Json(json!({"message": "not found"}))))
            .layer(from_fn_with_state(cluster.clone(), count))
            .with_state(cluster.clone());
        Self { url: crate::serve(router).await, ..cluster }
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    /// A running pod, or one that is `waiting` for that reason.
    pub fn pod(name: &str, waiting: Option<&str>) -> Value {
        let state =
            waiting.map_or_else(|| json!({"running": {}}), |reason| json!({"waiting": {"reason": reason}}));
        json!({
            "metadata": {"name": name, "namespace": "default", "creationTimestamp": "2024-01-01T00:00:00Z"},
            "spec": {"nodeName": "node-1", "containers": [{"name": "app"}]},
            "status": {"phase": "Running", "containerStatuses": [{"name": "app", "ready": waiting.is_none(), "state": state}]},
        })
    }
}

async fn pods(State(cluster): State<FakeCluster>, Query(query): Parameters) -> Json<Value> {
    let world = cluster.world();
    let number = |name: &str| query.get(name).map(|value| value.parse::<usize>().unwrap());
    let start = number("continue").unwrap_or(0);
    let end = world.pods.len().min(start + number("limit").unwrap_or(world.pods.len()));
    let next = if end < world.pods.len() { end.to_string() } else { String::new() };
    Json(json!({"metadata": {"continue": next}, "items": world.pods[start..end]}))
}

async fn discovery(State(cluster): State<FakeCluster>) -> Json<Value> {
    let versions = json!([{"version": "v1", "resources": [{"resource": "things", "verbs": ["list"]}]}]);
    let group = |name| json!({"metadata": {"name": name}, "versions": versions});
    Json(json!({"items": cluster.world().operators.iter().map(group).collect::<Value>()}))
}

async fn deployment(State(cluster): State<FakeCluster>) -> Json<Value> {
    let World { replicas, version, .. } = *cluster.world();
    Json(json!({
        "metadata": {"name": "web", "namespace": "default", "uid": "u1", "resourceVersion": version.to_string()},
        "spec": {"replicas": replicas},
        "status": {"replicas": replicas, "updatedReplicas": replicas, "availableReplicas": replicas},
    }))
}

async fn scale(
    State(cluster): State<FakeCluster>,
    Query(query): Parameters,
    Json(patch): Json<Value>,
) -> (StatusCode, Json<Value>) {
    let is_real = !query.contains_key("dryRun");
    let stalls = {
        let mut world = cluster.world();
        if is_real && world.races > 0 {
            (world.races, world.version) = (world.races - 1, world.version + 1);
        }
        if patch["metadata"]["resourceVersion"].as_str() != Some(&world.version.to_string()) {
            return (StatusCode::CONFLICT, Json(json!({"message": "the object has been modified"})));
        }
        if is_real {
            world.replicas = patch["spec"]["replicas"].as_i64().unwrap();
            (world.writes, world.version) = (world.writes + 1, world.version + 1);
        }
        is_real && world.stalls_writes
    };
    if stalls {
        std::future::pending::<()>().await;
    }
    (StatusCode::OK, Json(patch))
}
