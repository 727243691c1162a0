//! An API server that holds the demonstration's bad rollout among healthy pods, and answers at once.

use std::{collections::HashMap, sync::Arc};

use axum::{
    Router,
    body::Bytes,
    http::{Method, StatusCode, Uri},
};
use orrery_testkit::text;
use serde_json::{Value, json};

pub(crate) async fn with_a_bad_rollout(pods: usize) -> String {
    let archive = include_bytes!("../../demo/incident.json.gz");
    let archive: Value = serde_json::from_reader(flate2::read::GzDecoder::new(&archive[..])).unwrap();
    let (recorded, healthy) =
        (&archive["parts"][0]["data"], serde_json::from_str::<Value>(&crate::triage::dump(pods)).unwrap());
    let (mut answers, mut groups) = (HashMap::<String, Bytes>::new(), [Vec::new(), Vec::new()]);
    for kind in recorded["kinds"].as_array().unwrap() {
        let [api_version, plural, name] =
            ["api_version", "plural", "kind"].map(|key| text(&kind["resource"][key]));
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let scope = if kind["resource"]["namespaced"] == true { "Namespaced" } else { "Cluster" };
        let resource = json!({"resource": plural, "responseKind": {"kind": name}, "scope": scope, "verbs": ["get", "list"]});
        groups[usize::from(!group.is_empty())].push(
            json!({"metadata": {"name": group}, "versions": [{"version": version, "resources": [resource]}]}),
        );

        let root = format!("/{}/{api_version}", if group.is_empty() { "api" } else { "apis" });
        let list = |items: Vec<&Value>| Bytes::from(json!({"metadata": {}, "items": items}).to_string());
        let in_shop: Vec<_> =
            kind["objects"]["shop"].as_object().into_iter().flatten().map(|(_, object)| object).collect();
        let own = kind["objects"]
            .as_object()
            .unwrap()
            .values()
            .flat_map(|objects| objects.as_object().unwrap().values());
        let more = healthy["items"].as_array().unwrap().iter().filter(|object| object["kind"] == name);
        answers.insert(format!("{root}/{plural}"), list(own.chain(more).collect()));
        for object in &in_shop {
            answers.insert(
                format!("{root}/namespaces/shop/{plural}/{}", text(&object["metadata"]["name"])),
                object.to_string().into(),
            );
        }
        answers.insert(format!("{root}/namespaces/shop/{plural}"), list(in_shop));
    }
    answers.extend(
        ["/api", "/apis"]
            .into_iter()
            .zip(groups)
            .map(|(path, items)| (path.into(), json!({"items": items}).to_string().into())),
    );
    let log = text(recorded["logs"].as_object().unwrap().values().next().unwrap()).to_owned();

    let answers = Arc::new(answers);
    let answer = async move |method: Method, uri: Uri| match answers.get(uri.path()) {
        _ if uri.path().ends_with("/log") => Ok(Bytes::from(log.clone())),
        Some(object) if method != Method::GET => {
            Ok(String::from_utf8_lossy(object).replace("db-primry", "db-primary").into())
        }
        found => found.cloned().ok_or(StatusCode::NOT_FOUND),
    };
    orrery_testkit::serve(Router::new().fallback(answer)).await
}
