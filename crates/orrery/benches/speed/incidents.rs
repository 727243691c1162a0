//! From Alertmanager's webhook to a posted card, beside a bare triage of the same cluster.

use std::time::Instant;

use axum::{Json, Router, routing::post};
use orrery_testkit::Orrery;
use serde_json::{Value, json};

use crate::measure::{median, median_ms, report};

const TOKEN: &str = "a-token-for-the-webhook";

pub(crate) async fn run() {
    for pods in [50, 5000] {
        let (posted, mut posts) = tokio::sync::mpsc::unbounded_channel();
        let keep = async move |Json(post): Json<Value>| drop(posted.send((Instant::now(), post)));
        let sink = orrery_testkit::serve(Router::new().route("/", post(keep))).await;
        let cluster = crate::estate::with_a_bad_rollout(pods).await;
        let (mut bare, mut to_card) = (Vec::new(), Vec::new());
        for _ in 0..7 {
            let server = (Orrery::default().with_tokens().with_clusters(&[("bench", &cluster)]))
                .with_file("ORRERY_AUTOMATION_CONFIG", json!({"routes": [{"webhook": {"url": sink}}]}))
                .with("ORRERY_WEBHOOK_TOKEN", TOKEN)
                .serve()
                .await;
            let admin = server.user("admin").await;
            bare.push(
                median_ms(3, async || assert_eq!(admin.post("/triage", Value::Null).await.0, 200)).await,
            );

            let labels = json!({"alertname": "CartDown", "namespace": "shop", "deployment": "cart"});
            let alerts = json!({"alerts": [{"status": "firing", "labels": labels, "startsAt": jiff::Timestamp::now()}]});
            let started = Instant::now();
            assert_eq!(admin.bearing(TOKEN).post("/hooks/alertmanager", alerts).await.0, 202);
            let (at, post) = posts.recv().await.unwrap();
            assert_eq!(post["action"]["tool_name"], "rollback_deployment", "{post}");
            to_card.push((at - started).as_secs_f64() * 1000.0);
        }
        let bare = median(bare);
        report(&format!("bare triage of {pods} pods over HTTP"), bare, "ms", None);
        report("  webhook to card", median(to_card), "ms", Some(2.0 * bare));
    }
}
