//! Every tool against its real server. Each change is read back with that system's own client.

#![cfg(test)]

mod agents;
mod chat;
mod docker;
mod elasticsearch;
mod k8s;
mod kafka;
mod keycloak;
mod mcp;
mod observability;
mod replicas;
mod stories;

use std::{path::PathBuf, process::Stdio};

use orrery_testkit::{Orrery, User, assert_has, column, eventually, text};
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, process::Command};

const BROKERS: &str = "127.0.0.1:19092";

const PROMETHEUS: &str = "http://127.0.0.1:20090";
const ALERTMANAGER: &str = "http://127.0.0.1:20093";
const OPENSEARCH: &str = "http://127.0.0.1:20200";

fn docker_host() -> String {
    format!("unix://{}", lab_file("run/docker/docker.sock").display())
}

fn free_address() -> String {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

/// A server that cannot be installed, as its vendor documents it, and its URL.
async fn stand_in(name: &str) -> (tokio::process::Child, String) {
    let (address, mut python) = (free_address(), Command::new(lab_file("env/stand-ins/bin/python")));
    python
        .arg(format!("{}/stand_ins/{name}.py", env!("CARGO_MANIFEST_DIR")))
        .arg(address.rsplit(':').next().unwrap());
    let server = python.env_clear().env("PYTHONDONTWRITEBYTECODE", "1").kill_on_drop(true).spawn().unwrap();
    eventually("it listens", async || tokio::net::TcpStream::connect(&address).await.ok()).await;
    (server, format!("http://{address}"))
}

fn findings(report: &Value) -> impl Iterator<Item = &Value> {
    report["findings"].as_array().unwrap().iter()
}

fn lab_file(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("ORRERY_LAB_DIR").expect("run these with `cargo xtask lab test`"))
        .join(path)
}

/// A name that no earlier run has used.
fn unique(name: &str) -> String {
    format!("{name}-{}", std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() % 100_000_000)
}

/// One of the systems' own clients, with words separated by spaces.
fn client(program: &str, line: &str) -> Command {
    let mut command = Command::new(lab_file("bin").join(program));
    command.args(line.split(' ')).env_clear().env("PATH", "/usr/bin:/bin").env("HOME", lab_file("run/k8s"));
    command.env("KUBECONFIG", lab_file("run/k8s/admin.kubeconfig")).kill_on_drop(true);
    command
}

/// Its output, or its complaint.
async fn attempt(mut command: Command, input: &str) -> Result<String, String> {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).await.unwrap();
    let output = child.wait_with_output().await.unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    if output.status.success() { Ok(stdout) } else { Err(stdout + &stderr) }
}

/// Orrery in the lab. `defaults` join the arguments of every call.
struct Lab {
    orrery: Orrery,
    defaults: Value,
}

impl Lab {
    fn new() -> Self {
        let orrery = Orrery::default().with("KUBECONFIG", lab_file("run/k8s/admin.kubeconfig").display());
        Self::on(orrery.with("KAFKA_BOOTSTRAP_SERVERS", BROKERS))
    }

    fn on(orrery: Orrery) -> Self {
        Self { orrery, defaults: json!({}) }
    }

    async fn triage(&self, options: &str) -> Value {
        let output = self.orrery.run(&format!("triage --json{options}")).await;
        output.json(output.code)
    }

    async fn call(&self, tool: &str, args: Value) -> orrery_testkit::Output {
        let mut all = self.defaults.clone();
        all.as_object_mut().unwrap().extend(args.as_object().unwrap().clone());
        self.orrery.call(tool, all).await
    }

    async fn read(&self, tool: &str, args: Value) -> Value {
        self.call(tool, args).await.json(0)["result"].take()
    }

    /// The message of a call that fails.
    async fn failure(&self, tool: &str, args: Value) -> String {
        text(&self.call(tool, args).await.json(1)["message"]).into()
    }

    async fn propose(&self, tool: &str, args: Value) -> Value {
        self.call(tool, args).await.json(4)["action"].take()
    }

    /// The action once it has ended and been verified, however that went.
    async fn approve(&self, action: &Value) -> Value {
        let output = self.orrery.run(&format!("actions approve {} --json", text(&action["action_id"]))).await;
        output.json(output.code)
    }

    async fn apply(&self, action: &Value) -> Value {
        let action = self.approve(action).await;
        assert_eq!(action["verification"]["outcome"], "worked", "{action}");
        action
    }

    async fn change(&self, tool: &str, args: Value) -> Value {
        self.apply(&self.propose(tool, args).await).await
    }

    async fn undo(&self, action: &Value) {
        self.apply(&self.orrery.run(&format!("actions undo {} --json", text(&action["action_id"]))).await.json(4)["action"]).await;
    }
}

#[tokio::test]
async fn every_tool_is_named_in_a_lab_test() {
    let sources = [
        include_str!("k8s/reads.rs"),
        include_str!("k8s/changes.rs"),
        include_str!("kafka/tools.rs"),
        include_str!("k8s/operators.rs"),
        include_str!("observability.rs"),
        include_str!("elasticsearch.rs"),
        include_str!("docker.rs"),
    ]
    .concat();
    // The journal has no server but the store.
    let orrery = Lab::new()
        .orrery
        .with("ORRERY_DISABLED_SPECIALISTS", "ops_journal")
        .with("DOCKER_HOST", docker_host());
    let urls = ["PROMETHEUS_URL", "ALERTMANAGER_URL", "LOKI_URL", "ELASTICSEARCH_URL"];
    let catalog = urls
        .into_iter()
        .fold(orrery, |orrery, url| orrery.with(url, PROMETHEUS))
        .run("tools --json")
        .await
        .json(0);
    let tools =
        catalog["agents"].as_array().unwrap().iter().flat_map(|agent| column(&agent["tools"], "name"));
    assert_eq!(tools.filter(|tool| !sources.contains(&format!("\"{tool}\""))).collect::<Vec<_>>(), [""; 0]);
}
