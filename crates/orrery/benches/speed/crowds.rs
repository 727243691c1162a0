//! Large answers from HTTP targets, as far as the model, beside curl fetching the same.

use std::sync::{Arc, Mutex};

use axum::{Router, http::Uri};
use orrery_testkit::{Orrery, ScriptedModel, Step, crowds, serve};
use serde_json::Value;

use crate::measure::{median_ms, report};

const MS_PER_MB: f64 = 20.0;

pub(crate) async fn run() {
    for (setting, tool, args, answer) in crowds() {
        let fetched = Arc::new(Mutex::new(Vec::new()));
        let log = fetched.clone();
        let url = serve(Router::new().fallback(async move |uri: Uri| {
            let body = answer(&uri.to_string());
            log.lock().unwrap().push((uri, body.len()));
            body
        }))
        .await;
        let script = move |request: &orrery_testkit::Received| {
            if request.results().is_empty() { Step::call(tool, args.clone()) } else { Step::say("Seen.") }
        };
        let model = ScriptedModel::answering(script).await;
        let server = Orrery::default().with_model(&model).with(setting, &url).with_tokens().serve().await;
        let admin = server.user("admin").await;
        let turn =
            async || assert_eq!(admin.chat(&Value::Null, "What stands out?").await["response"], "Seen.");

        turn().await;
        let (urls, sizes): (Vec<_>, Vec<_>) =
            fetched.lock().unwrap().iter().map(|(uri, bytes)| (format!("{url}{uri}"), *bytes)).unzip();
        let curl = async || {
            let mut curl = tokio::process::Command::new("curl");
            assert!(
                curl.env_clear()
                    .arg("-gs")
                    .args(&urls)
                    .stdout(std::process::Stdio::null())
                    .status()
                    .await
                    .unwrap()
                    .success()
            );
        };
        let megabytes = sizes.iter().sum::<usize>() as f64 / 1e6;
        let target = median_ms(5, curl).await + MS_PER_MB * megabytes;
        report(&format!("{tool}, {megabytes:.1} MB"), median_ms(5, turn).await, "ms", Some(target));
    }
}
