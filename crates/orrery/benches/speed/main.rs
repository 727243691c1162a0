//! Orrery's own overhead, measured on the real binary with a model and a cluster that answer at once.

#![expect(
    clippy::unwrap_used,
    clippy::print_stdout,
    reason = "a benchmark prints, and stops if it cannot measure"
)]

mod catalog;
mod console;
mod crowds;
mod estate;
mod incidents;
mod measure;
mod triage;

use std::time::Instant;

use futures::future::LocalBoxFuture;
use orrery_testkit::{FakeCluster, Orrery, ScriptedModel, Server, Step, User, closed_port};
use serde_json::{Value, json};

use self::measure::{cpu_ms, median_ms, memory_mib, report};

const TURNS: u32 = 2000;
const STARTS: usize = 21;
const QUESTION: &str = "Which pods are running?";
const ANSWER: &str = "One pod is running, and it is healthy.";

/// The Python Orrery's figures on a machine of the same size, and the share of each that is our target.
const CPU_TARGET_MS: f64 = 42.0 / 20.0;
const MEMORY_TARGET_MIB: f64 = 315.0 / 10.0;
const START_TARGET_MS: f64 = 4500.0 / 40.0;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let named: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let parts: [(&str, LocalBoxFuture<'_, ()>); 6] = [
        ("turns", Box::pin(overhead())),
        ("crowds", Box::pin(crowds::run())),
        ("catalog", Box::pin(catalog::run())),
        ("console", Box::pin(console::run())),
        ("triage", Box::pin(triage::run())),
        ("incidents", Box::pin(incidents::run())),
    ];
    for (_, part) in
        parts.into_iter().filter(|(name, _)| named.is_empty() || named.iter().any(|one| one == name))
    {
        part.await;
    }
}

async fn overhead() {
    let model = ScriptedModel::answering(|request| {
        match request.body["messages"].as_array().unwrap().last().unwrap() {
            last if last["role"] == "tool" => Step::say(ANSWER),
            _ => Step::call("list_pods", json!({})),
        }
    });
    let (model, cluster, (_port, broker)) = (model.await, FakeCluster::start().await, closed_port());
    let fresh = || {
        let orrery = Orrery::default().with_model(&model).with_clusters(&[("bench", &cluster.url)]);
        orrery
            .with("KAFKA_BOOTSTRAP_SERVERS", &broker)
            .with("ORRERY_CHAT_RATE_LIMIT", "1000000/second")
            .with("ORRERY_CALL_RATE_LIMIT", "1000000/second")
            .with_tokens()
    };

    // The token is minted beforehand, and each start is on an empty store.
    let token = fresh().serve().await.user("admin").await;
    let start = async || {
        let server = fresh().serve().await;
        ask(&server.anonymous.holding(&token), &Value::Null).await;
    };
    report("serve: start to first answer", median_ms(STARTS, start).await, "ms", Some(START_TARGET_MS));
    let local = async || assert_eq!(fresh().pipe(&["ask", QUESTION], "").await.stdout.trim(), ANSWER);
    report("ask: start to exit", median_ms(STARTS, local).await, "ms", Some(START_TARGET_MS));

    let orrery = fresh();
    let server = orrery.serve().await;
    let admin = server.user("admin").await;
    ask(&admin, &Value::Null).await;
    report("idle memory, after one turn", memory_mib(server.pid(), "VmRSS:"), "MiB", Some(MEMORY_TARGET_MIB));
    report(
        "prompt of its second model call",
        model.requests().pop().unwrap().body.to_string().len() as f64 / 1000.0,
        "kB",
        None,
    );
    turns(&server, &admin).await;

    let conversation = ask(&admin, &Value::Null).await;
    for _ in 0..500 {
        ask(&admin, &conversation).await;
    }
    report(
        "turn 500 of a conversation",
        median_ms(21, async || drop(ask(&admin, &conversation).await)).await,
        "ms",
        None,
    );

    for pods in [5000, 50_000] {
        cluster.world().pods = (0..pods).map(|n| FakeCluster::pod(&format!("pod-{n}"), None)).collect();
        let before = cpu_ms(server.pid());
        for _ in 0..10 {
            ask(&admin, &Value::Null).await;
        }
        report(
            &format!("CPU for a turn over {pods} pods"),
            (cpu_ms(server.pid()) - before) / 10.0,
            "ms",
            None,
        );
    }
    for lines in [100_000, 1_000_000] {
        let log: String = (0..lines)
            .map(|n| format!("12:00:00 INFO served request {n} for user {} in 3ms\n", n % 977))
            .collect();
        let piped = async || assert_eq!(orrery.pipe(&["ask", "@k8s What failed?"], &log).await.code, 0);
        cluster.world().pods.truncate(1);
        report(&format!("ask with {lines} piped log lines"), median_ms(5, piped).await, "ms", None);
    }
}

async fn ask(user: &User, conversation: &Value) -> Value {
    let answer = user.chat(conversation, QUESTION).await;
    assert_eq!(answer["response"], ANSWER);
    answer
}

/// One-tool turns, one after another, each in a new conversation and with the record on.
async fn turns(server: &Server, admin: &User) {
    let (cpu_before, started) = (cpu_ms(server.pid()), Instant::now());
    for _ in 0..TURNS {
        ask(admin, &Value::Null).await;
    }
    let wall_ms = started.elapsed().as_secs_f64() * 1000.0;
    // Reading the record waits for its last batch.
    let last = admin.get("/admin/audit?limit=1").await.1["entries"][0].take();
    assert_eq!((&last["seq"], &last["outcome"]), (&json!(2 * (TURNS + 1)), &json!("success")));

    report(
        "CPU for one turn",
        (cpu_ms(server.pid()) - cpu_before) / f64::from(TURNS),
        "ms",
        Some(CPU_TARGET_MS),
    );
    report("wall time for one turn", wall_ms / f64::from(TURNS), "ms", None);
    report(&format!("memory after {TURNS} turns"), memory_mib(server.pid(), "VmRSS:"), "MiB", None);
}
