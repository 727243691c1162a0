mod changes;
mod console;
mod estate;
mod impersonation;
mod incidents;
mod operators;
mod reads;
mod triage;

use super::*;

const SLEEP: &str = "echo started with DB_PASSWORD=hunter2; sleep 1d";

/// A namespace of its own, which is also the default one of Orrery's calls.
struct Namespace {
    name: String,
    lab: Lab,
}

impl std::ops::Deref for Namespace {
    type Target = Lab;

    fn deref(&self) -> &Lab {
        &self.lab
    }
}

impl Namespace {
    async fn new(name: &str) -> Self {
        let name = unique(name);
        let namespace = Self { lab: Lab { defaults: json!({"namespace": name}), ..Lab::new() }, name };
        namespace.kubectl(&format!("create namespace {}", namespace.name)).await;
        eventually("pods are admitted", async || {
            namespace.try_kubectl("get serviceaccount default", "").await.ok()
        })
        .await;
        namespace
    }

    async fn try_kubectl(&self, line: &str, input: &str) -> Result<String, String> {
        attempt(client("kubectl", &format!("-n {} {line}", self.name)), input).await
    }

    async fn kubectl(&self, line: &str) -> String {
        self.try_kubectl(line, "").await.unwrap()
    }

    async fn get(&self, object: &str) -> Value {
        serde_json::from_str(&self.kubectl(&format!("get {object} -o json")).await).unwrap()
    }

    async fn create(&self, api_version: &str, kind: &str, name: &str, mut object: Value) {
        (object["apiVersion"], object["kind"], object["metadata"]["name"]) =
            (api_version.into(), kind.into(), name.into());
        // A custom kind is served a moment after its definition.
        eventually(&format!("{object} is accepted"), async || {
            self.try_kubectl("apply -f -", &object.to_string()).await.ok()
        })
        .await;
    }

    /// A Deployment or StatefulSet that runs `script`.
    async fn workload(&self, kind: &str, name: &str, replicas: u32, script: &str) {
        let env = json!([{"name": "A", "value": "1"}, {"name": "DB_PASSWORD", "value": "hunter2"}]);
        let container = json!({"name": "app", "image": "localhost/busybox:1", "command": ["sh", "-c", script], "env": env});
        let template = json!({"metadata": {"labels": {"app": name}}, "spec": {"terminationGracePeriodSeconds": 0, "containers": [container]}});
        let spec =
            json!({"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template});
        self.create("apps/v1", kind, name, json!({"spec": spec})).await;
    }

    async fn with_web(name: &str, replicas: u32) -> Self {
        let namespace = Self::new(name).await;
        namespace.workload("Deployment", "web", replicas, SLEEP).await;
        namespace.rolled_out("deployment/web").await;
        namespace
    }

    async fn rolled_out(&self, workload: &str) {
        self.kubectl(&format!("rollout status {workload} --timeout=120s")).await;
    }

    /// A field of each of an app's pods, once none is terminating.
    async fn pods(&self, app: &str, pointer: &str) -> Vec<String> {
        let settled = async || {
            Some(self.get(&format!("pods -l app={app}")).await)
                .filter(|pods| !pods.to_string().contains("deletionTimestamp"))
        };
        let pods = eventually("old pods are gone", settled).await;
        pods["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|pod| text(pod.pointer(pointer).unwrap()).into())
            .collect()
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        let _ =
            client("kubectl", &format!("delete namespace {} --wait=false", self.name)).into_std().output();
    }
}
