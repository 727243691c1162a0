//! Composed agents, and editing while the server runs.

use super::{mcp::await_tool, *};

fn agent(name: &str, tools: &[&str]) -> Value {
    json!({"name": name, "description": "Looks", "instruction": "Look first.", "tools": tools})
}

async fn save(user: &User, version: u32, off: &[&str], agents: &[Value]) -> (u16, Value) {
    user.send(
        Method::PUT,
        "/admin/catalog",
        json!({"version": version, "disabled_specialists": off, "agents": agents}),
    )
    .await
}

async fn editable(steps: impl IntoIterator<Item = Step>) -> Rig {
    Rig::new(steps).await.set("ORRERY_ADMIN_EDITING", true)
}

#[tokio::test]
async fn a_wrong_agent_stops_startup_with_its_file_line_and_a_suggestion() {
    let (tracker, desk) = (ScriptedMcp::new("tracker"), ScriptedMcp::new("desk"));
    let orrery = Orrery::default().with_file(
        "ORRERY_MCP_CONFIG",
        json!({"servers": [tracker.entry(json!({})), desk.entry(json!({}))]}),
    );
    let cases = [
        ("looker", "list_pod", "line 6: list_pod matches no tool. Did you mean list_pods?"),
        ("looker", "kafka.list_pods", "line 6: kafka.list_pods matches nothing. Did you mean k8s.list_pods?"),
        ("looker", "find", "line 6: find is ambiguous. Write tracker_find or desk_find."),
        ("looker", "tracker.unlisted", "line 6: tracker.unlisted matches no tool."),
        ("looker", "delegate", "line 6: delegate is the engine's own"),
        (
            "k8s",
            "list_pods",
            "line 3: The name k8s is taken by a built-in specialist. Choose another, such as team_k8s.",
        ),
        ("tracker", "list_pods", "line 3: The name tracker is taken by the specialist at"),
        ("triage", "list_pods", "line 3: The name triage is reserved"),
        ("list_pods", "list_pods", "line 3: list_pods is the name of a tool."),
        ("Looker", "list_pods", "line 3: A name has 2 to 41 lower-case letters"),
    ];
    for (name, tool, expected) in cases {
        let file = format!(
            "\u{feff}# Ours\r\nagents:\r\n- name: {name}\r\n  description: a\r\n  instruction: b\r\n  tools: [{tool}]\r\n"
        );
        let started = orrery
            .clone()
            .with_file("ORRERY_AGENTS_CONFIG", file)
            .with("ORRERY_LISTEN", "127.0.0.1:0")
            .run("serve")
            .await;
        assert_eq!(started.code, 1);
        assert_has!(started.stderr, format!("orrery_agents_config.yaml, {expected}"));
    }
    assert_eq!(tracker.starts().len(), 0);
}

#[tokio::test]
async fn a_composed_agent_has_its_brief_and_only_its_tools_with_their_guards() {
    let mut rig =
        Rig::new([Step::calls([("scale_deployment", to(3)), ("list_pods", json!({}))]), Step::say("No.")])
            .await;
    let tools = ["k8s.get_events", "scale_deployment", "kafka.get_consumer_lag"];
    rig.orrery = rig.orrery.with_file("ORRERY_AGENTS_CONFIG", json!({"agents": [agent("looker", &tools)]}));
    let (server, admin) = rig.serve().await;

    let listed = admin.get("/admin/agents").await.1;
    assert_eq!(listed, rig.orrery.run("tools --json").await.json(0));
    assert_eq!(
        (&listed["agents"][2]["source"], column(&listed["agents"][2]["tools"], "guard")),
        (&json!("declarative"), vec!["read".into(), "confirm".into()])
    );
    assert_has!(listed["agents"][2]["withheld"], "get_consumer_lag", "Kafka is not configured");

    server.user("viewer").await.chat(NEW, "@looker scale web").await;
    let request = rig.model.requests().pop().unwrap();
    assert_has!(request.body["messages"][0]["content"], "Look first.");
    assert_eq!(column(&request.results().into(), "status"), ["access_denied", "error"]);
}

#[tokio::test]
async fn only_a_human_admin_saves_a_catalog_that_builds_and_every_attempt_is_on_record() {
    let rig = editable([]).await;
    let (server, admin) = rig.serve().await;
    let looker = [agent("looker", &["list_pods"])];
    let (operator, machine) =
        (server.user("operator").await, server.user_with("--subject a --role admin --agent bot").await);
    for path in ["/admin/agents", "/admin/catalog", "/admin/catalog/history"] {
        assert_eq!(operator.get(path).await.0, 403);
    }
    assert_eq!(
        (save(&operator, 0, &[], &looker).await.0, save(&machine, 0, &[], &looker).await.0),
        (403, 403)
    );
    let (status, refusal) = save(&admin, 0, &["k8"], &[agent("looker", &["list_pod"])]).await;
    assert_eq!(status, 422);
    assert_has!(refusal["detail"], "Did you mean list_pods?", "Did you mean k8s?");
    assert_eq!(admin.send(Method::PUT, "/admin/catalog", json!({"version": 0})).await.0, 422);

    assert_eq!(save(&admin, 0, &[], &looker).await.1["applied_version"], 1);
    assert_eq!(save(&admin, 0, &[], &[]).await.0, 409);
    assert_eq!(save(&admin, 1, &[], &[]).await.0, 200);
    let back = admin.post("/admin/catalog/rollback", json!({"version": 2, "to": 1})).await.1;
    assert_eq!(back["catalog"], json!({"version": 3, "disabled_specialists": [], "agents": looker}));
    assert_eq!(column(&admin.get("/admin/catalog/history").await.1["versions"], "version"), ["3", "2", "1"]);
    assert_eq!(
        column(&admin.get("/admin/audit?tool=catalog").await.1["entries"], "outcome").join(" "),
        "access_denied access_denied invalid invalid saved conflict saved rolled_back"
    );

    let (_server, admin) = rig.set("ORRERY_ADMIN_EDITING", false).serve_on().await;
    assert_eq!(save(&admin, 3, &[], &[]).await.0, 403);
    assert_eq!(column(&admin.get("/me").await.1["specialists"], "key"), ["k8s", "ops_journal", "looker"]);
}

#[tokio::test]
async fn a_specialist_that_is_switched_off_is_gone_from_agents_triage_and_pending_actions() {
    let rig = editable([]).await;
    let (_server, admin) = rig.serve().await;
    let id = admin.propose("scale_deployment", to(3)).await;
    assert_eq!(save(&admin, 0, &["k8s"], &[agent("looker", &["list_pods"])]).await.0, 200);
    let before = rig.cluster.world().requests;

    assert_eq!(admin.decide(&id, "approve").await.0, 409);
    assert_has!(
        admin.post(&format!("/actions/{id}/retry"), json!({})).await.1["detail"],
        "switched Kubernetes off"
    );
    assert_eq!(admin.post("/tools/list_pods", json!({})).await.0, 404);
    assert_has!(
        admin.post("/chat", json!({"message": "@looker look"})).await.1["detail"],
        "switched Kubernetes off"
    );
    admin.post("/triage", json!({"fix": true})).await;
    assert_eq!(rig.cluster.world().requests, before);
}

#[tokio::test]
async fn stored_edits_that_no_longer_fit_switch_nothing_back_on_and_the_environment_is_the_ceiling() {
    let tracker = ScriptedMcp::new("tracker");
    let rig = editable([]).await;
    let without_tracker = rig
        .orrery
        .clone()
        .with("ORRERY_DISABLED_SPECIALISTS", "kafka")
        .with("KAFKA_BOOTSTRAP_SERVERS", "unused.invalid");
    let (server, admin) = rig.with_server(tracker.entry(json!({}))).serve_on().await;
    await_tool(&admin, "tracker_find").await;
    assert_eq!(save(&admin, 0, &["k8s", "tracker"], &[agent("finder", &["tracker.find"])]).await.0, 200);

    let restarted = without_tracker.serve().await;
    let admin = restarted.anonymous.holding(&admin);
    let view = admin.get("/admin/catalog").await.1;
    assert_has!(view["problems"], "Agent finder: tracker.find matches no tool", "tracker matches nothing");
    assert_eq!(column(&admin.get("/me").await.1["specialists"], "key"), ["ops_journal"]);
    assert_eq!(save(&admin, 1, &[], &[]).await.0, 200);
    assert_eq!(column(&admin.get("/me").await.1["specialists"], "key"), ["k8s", "ops_journal"]);
    drop(server);
}
