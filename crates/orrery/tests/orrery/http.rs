//! The shapes and statuses of the API.

use super::*;

#[tokio::test]
async fn a_stream_tells_each_step_in_order() {
    let rig = Rig::new([Step::call("list_pods", json!({})), Step::say("One pod.")]).await;
    let (_server, admin) = rig.serve().await;
    let stream = async || {
        let body = admin
            .request(Method::POST, "/chat/stream")
            .json(&json!({"message": "Pods?"}))
            .send()
            .await
            .unwrap()
            .text()
            .await
            .unwrap();
        let events =
            body.split("\n\n").filter_map(|event| event.strip_prefix("event: ")?.split_once("\ndata: "));
        events
            .map(|(name, data)| (name.to_owned(), serde_json::from_str::<Value>(data).unwrap()))
            .unzip::<_, _, Vec<_>, Vec<_>>()
    };

    let (names, data) = stream().await;
    assert_eq!(names, ["session", "progress", "progress", "delta", "delta", "message", "done"]);
    assert_eq!(
        ["phase", "agent", "tool", "outcome"].map(|field| text(&data[2][field])),
        ["end", "orrery", "list_pods", "success"]
    );
    assert_eq!((&data[5]["session_id"], text(&data[5]["text"])), (&data[0]["session_id"], "One pod."));

    let (names, data) = stream().await;
    assert_eq!(
        (names, &data[1]["retryable"]),
        (["session", "error", "done"].map(String::from).to_vec(), &json!(false))
    );
}

#[tokio::test]
async fn a_conversation_is_its_owners_alone() {
    let rig = Rig::new([]).await;
    let (server, admin) = rig.serve().await;
    let viewer = server.user("viewer").await;
    let own = viewer.chat(NEW, "/call list_pods").await;
    let path = format!("/session/{}", text(&own["session_id"]));

    for (method, rest) in
        [(Method::GET, ""), (Method::DELETE, ""), (Method::GET, "/activity"), (Method::POST, "/cancel")]
    {
        assert_eq!(admin.send(method, &format!("{path}{rest}"), Value::Null).await.0, 404);
    }
    assert_ne!(admin.chat(&own, "/help").await["session_id"], own["session_id"]);

    assert_eq!(column(&viewer.get(&path).await.1["messages"], "role"), ["user", "assistant"]);
    assert_eq!(
        column(&viewer.get(&format!("{path}/activity")).await.1["entries"], "operation"),
        ["list_pods"; 2]
    );
    assert_eq!(viewer.send(Method::DELETE, &path, Value::Null).await.0, 204);
    assert_eq!(viewer.get("/sessions").await.1, json!({"sessions": []}));
}

#[tokio::test]
async fn a_body_cannot_set_the_role() {
    let rig = Rig::new([]).await;
    let server = rig.orrery.serve().await;
    let viewer = server.user("viewer").await;
    let body = json!({"message": "/call scale_deployment name=web replicas=3", "role": "admin", "user_role": "admin"});
    assert_eq!(viewer.post("/chat", body).await.1["status"], "access_denied");
    assert_eq!(viewer.get("/admin/audit").await.0, 403);
    assert_eq!(
        viewer.get("/me").await.1,
        json!({"subject": "viewer-1", "role": "viewer", "autonomy_level": "L4", "model_provider": "openai",
               "model_name": "scripted", "specialists": [{"key": "k8s", "name": "Kubernetes"}, {"key": "ops_journal", "name": "Journal"}]})
    );
}

#[tokio::test]
async fn bad_requests_get_their_status_and_a_detail() {
    let rig = Rig::new([]).await;
    let (_server, admin) = rig.serve().await;
    for (path, body, expected, detail) in [
        ("/chat", json!({"message": "x".repeat(64 * 1024 + 1)}), 413, "64 KiB"),
        ("/chat", json!({"message": " "}), 422, "empty"),
        ("/chat", json!({"text": "hi"}), 422, "message"),
        ("/tools/list_pod", json!({}), 404, "Did you mean list_pods?"),
        ("/tools/list_kafka_topics", json!({}), 404, "KAFKA_BOOTSTRAP_SERVERS"),
        ("/tools/list_pods", json!({"namespace": "../x"}), 422, "namespace"),
        ("/tools/scale_deployment", json!({"name": "web", "replicas": -1}), 422, "replicas"),
        ("/confirmations/%00/decision", json!({"decision": "approve"}), 404, "no action"),
        ("/confirmations/a/decision", json!({"decision": "maybe"}), 422, "approve"),
        ("/nowhere", json!({}), 404, "no such route"),
    ] {
        let (status, answer) = admin.post(path, body).await;
        assert_eq!(status, expected, "{path}: {answer}");
        assert_has!(answer["detail"], detail);
    }
}

#[tokio::test]
async fn without_token_settings_the_api_is_closed_and_without_auth_everyone_is_a_viewer() {
    let closed = Orrery::default().with("AUTH_ENABLED", "on").serve().await;
    let (status, answer) = closed.anonymous.get("/me").await;
    assert_eq!((status, closed.anonymous.get("/readyz").await.0), (401, 200));
    assert_has!(answer, "JWT_SECRET");

    let rig = Rig::new([]).await.set("AUTH_ENABLED", "false");
    let (_server, admin) = rig.serve().await;
    assert_eq!(admin.post("/tools/scale_deployment", to(3)).await.0, 403);
}
