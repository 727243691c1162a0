//! The real binary, against a scripted model and a scripted cluster.

#![cfg(test)]

mod agents;
mod approvals;
mod automation;
mod catalog;
mod cli;
mod console;
mod coverage;
mod crashes;
mod digests;
mod generated;
mod http;
mod identity;
mod journal;
mod mcp;
mod mcp_http;
mod operations;
mod plugins;
mod policy;
mod remote;
mod routing;
mod snapshots;
mod targets;
mod triage;
mod turns;

use orrery_testkit::{
    FakeCluster, Method, Orrery, ScriptedMcp, ScriptedModel, Server, Step, User, assert_has, column,
    eventually, text,
};
use serde_json::{Value, json};

const NEW: &Value = &Value::Null;

struct Rig {
    cluster: FakeCluster,
    model: ScriptedModel,
    orrery: Orrery,
}

impl Rig {
    async fn new(steps: impl IntoIterator<Item = Step>) -> Self {
        Self::with_model(ScriptedModel::playing(steps).await).await
    }

    async fn with_model(model: ScriptedModel) -> Self {
        let cluster = FakeCluster::start().await;
        let orrery =
            Orrery::default().with_model(&model).with_clusters(&[("test", &cluster.url)]).with_tokens();
        Self { cluster, model, orrery }
    }

    fn set(self, name: &str, value: impl ToString) -> Self {
        Self { orrery: self.orrery.with(name, value), ..self }
    }

    /// A server, and an admin of it.
    async fn serve(&self) -> (Server, User) {
        let server = self.orrery.serve().await;
        let admin = server.user("admin").await;
        (server, admin)
    }

    /// The same, where the rig is needed only to stay alive.
    async fn serve_on(self) -> ((Server, Self), User) {
        let (server, admin) = self.serve().await;
        ((server, self), admin)
    }

    fn writes(&self) -> u32 {
        self.cluster.world().writes
    }

    /// Runs SQL on a store behind Orrery's back.
    async fn tamper(&self, store: &str, sql: &'static str) {
        use sqlx::{Connection, Executor};
        sqlx::any::install_default_drivers();
        let url = format!("sqlite://{}", self.orrery.data(store).display());
        sqlx::AnyConnection::connect(&url).await.unwrap().execute(sql).await.unwrap();
    }
}

fn to(replicas: u32) -> Value {
    json!({"name": "web", "replicas": replicas})
}

fn scale(replicas: u32) -> Step {
    Step::call("scale_deployment", to(replicas))
}

fn delegate(agent: &str) -> Step {
    Step::call("delegate", json!({"agent": agent, "request": "Do it."}))
}

/// The id of the first action in a chat's answer.
fn raised(answer: &Value) -> &str {
    text(&answer["actions"][0]["action_id"])
}

/// Switches on every specialist but Kubernetes, with all their targets at `url`.
fn with_every_target(orrery: Orrery, url: &str) -> Orrery {
    let address = url.trim_start_matches("http://");
    let orrery =
        orrery.with("KAFKA_BOOTSTRAP_SERVERS", address).with("DOCKER_HOST", format!("tcp://{address}"));
    let urls = ["PROMETHEUS_URL", "ALERTMANAGER_URL", "LOKI_URL", "ELASTICSEARCH_URL"];
    urls.into_iter()
        .fold(orrery.with("ORRERY_RUNBOOKS_DIR", "."), |orrery, setting| orrery.with(setting, url))
}
