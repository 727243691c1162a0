use super::*;

const URL: &str = "https://orrery.example/google-chat/events";

async fn google() -> (Service, FakeCluster, Orrery) {
    let (google, (cluster, orrery)) = (Service::start("google_chat").await, with_cluster().await);
    let (url, account) = (google.control.url(), google.control.get("/control/service-account").await.1);
    let orrery = orrery
        .with_file("GOOGLE_CHAT_SERVICE_ACCOUNT_FILE", account)
        .with("GOOGLE_CHAT_API_URL", url)
        .with("GOOGLE_CHAT_PUBSUB_URL", url)
        .with("GOOGLE_CHAT_JWKS_URL", format!("{url}/jwks"))
        .with("GOOGLE_CHAT_ADMIN_EMAILS", "Admin@example.com");
    (google, cluster, orrery)
}

#[tokio::test]
async fn each_kind_of_signed_event_raises_a_card_that_only_its_admin_can_press() {
    let add_on = "service-123456789@gcp-sa-gsuiteaddons.iam.gserviceaccount.com";
    let modes = [("project", "123456789", ""), ("url", URL, ""), ("addon", URL, add_on)];
    futures::future::join_all(modes.map(async |(mode, audience, identity)| {
        let (google, cluster, orrery) = google().await;
        let server = orrery
            .with("GOOGLE_CHAT_AUDIENCE", audience)
            .with("GOOGLE_CHAT_IDENTITIES", identity)
            .serve()
            .await;
        google
            .tell(
                "subscribe",
                json!({"urls": [route(&server, "/google-chat/events")], "mode": mode, "audience": audience}),
            )
            .await;
        let say = async |how: &str, value: Value| {
            google
                .tell("say", json!({"user": "admin", "space": "spaces/OPS", "text": SCALE, how: value}))
                .await
        };

        for forgery in ["signature", "audience", "expired", "identity"] {
            assert_eq!(say("forge", forgery.into()).await["statuses"], json!([401]), "{mode} {forgery}");
        }
        say("age", 900.into()).await;
        let thread = say("copies", 3.into()).await["thread"].take();
        let card = google.shows(&["from 2 to 3"]).await;
        assert_eq!((&card["thread"], &card["buttons"]), (&thread, &json!(["Approve", "Deny"])));

        let press = async |user| {
            google
                .tell(
                    "press",
                    json!({"user": user, "message": card["name"], "label": "Approve", "copies": 2}),
                )
                .await
        };
        press("viewer").await;
        assert_eq!(google.shows(&["you have the viewer role"]).await["only_for"], "viewer");
        press("admin").await;
        assert_eq!(
            google.shows(&["Approved by admin@example.com", "Verified"]).await["buttons"],
            json!(["Undo"])
        );
        assert_eq!((google.messages().await.len(), cluster.world().writes), (2, 1));
        google.assert_rules_kept().await;
    }))
    .await;
}

#[tokio::test]
async fn doctor_tries_the_subscription() {
    let (_google, _cluster, orrery) = google().await;
    for (project, status) in [("lab", "ok"), ("typo", "failed")] {
        let orrery = orrery
            .clone()
            .with("GOOGLE_CHAT_PUBSUB_SUBSCRIPTION", format!("projects/{project}/subscriptions/chat"));
        assert_has!(
            orrery.run("doctor --json").await.stdout,
            format!(r#""name":"google_chat","status":"{status}""#)
        );
    }
}

#[tokio::test]
async fn over_pubsub_a_decision_is_typed_and_a_redelivered_or_malformed_event_does_nothing() {
    let (google, cluster, orrery) = google().await;
    cluster.world().log = HOSTILE.into();
    let model = ScriptedModel::playing([Step::say(&format!("Beware {HOSTILE}"))]).await;
    let _server = orrery
        .with_model(&model)
        .with("GOOGLE_CHAT_PUBSUB_SUBSCRIPTION", "projects/lab/subscriptions/chat")
        .serve()
        .await;
    let say = async |user, space, thread: &Value, words: &str| {
        google
            .tell("say", json!({"user": user, "space": space, "thread": thread, "text": words, "copies": 2}))
            .await["thread"]
            .take()
    };

    google.tell("publish", json!({"data": "{not json"})).await;
    google.tell("fail", json!({"method": "create", "times": 1, "status": 503, "after": true})).await;
    say("bot", "spaces/OPS", &Value::Null, "whoami").await;
    let thread = say("admin", "spaces/OPS", &Value::Null, SCALE).await;
    let card = google.shows(&["from 2 to 3"]).await;
    assert_eq!(card["buttons"], json!([]));
    say("admin", "spaces/OPS", &thread, "yes").await;
    google.shows(&["Nothing was decided"]).await;
    say("admin", "spaces/OPS", &thread, &format!("approve {}", action_on(&card))).await;
    assert_eq!(google.shows(&["+ spec.replicas", "Verified"]).await["name"], card["name"]);

    say("viewer", "spaces/DM-viewer", &Value::Null, "call get_pod_logs pod_name=web-1").await;
    google.shows(&[HOSTILE]).await;
    say("viewer", "spaces/DM-viewer", &Value::Null, "what does it say?").await;
    google.shows(&["Beware"]).await;
    say("admin", "spaces/SHARED", &Value::Null, "call list_pods").await;
    assert_eq!(google.shows(&["other organisations"]).await["only_for"], "admin");

    eventually("all is acknowledged", async || (google.state().await["unacked"] == 0).then_some(())).await;
    assert_eq!((google.messages().await.len(), cluster.world().writes), (6, 1));
    google.assert_rules_kept().await;
}
