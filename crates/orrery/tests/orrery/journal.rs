//! Notes, bookmarks, memory and runbooks.

use super::*;

async fn read(user: &User, tool: &str, args: Value) -> Value {
    let (status, mut answer) = user.post(&format!("/tools/{tool}"), args).await;
    assert_eq!(status, 200, "{answer}");
    answer["result"].take()
}

#[tokio::test]
async fn notes_and_preferences_are_one_persons_and_keep_no_secret() {
    let server = Orrery::default().with_tokens().serve().await;
    let (one, other) = (server.user("viewer").await, server.user("admin").await);
    let note = json!({"title": "Redis", "content": "Migrating with password=hunter2", "tags": ["Cache"]});
    let id = read(&one, "save_note", note).await;
    read(&one, "set_preference", json!({"key": "api_token", "value": "hunter2"})).await;
    read(&one, "log_operation", json!({"operation": "failover", "details": "by hand"})).await;

    let asks = [
        ("list_notes", json!({"tag": "cache"}), "Redis"),
        ("search_notes", json!({"query": "redis migrations"}), "Redis"),
        ("get_preferences", json!({}), "api_token"),
        ("get_session_summary", json!({}), "failover"),
    ];
    for (tool, args, own) in asks {
        let [mine, theirs] = [read(&one, tool, args.clone()).await, read(&other, tool, args).await]
            .map(|result| result.to_string());
        assert!(mine.contains(own) && !mine.contains("hunter2") && !theirs.contains(own), "{tool}: {mine}");
    }
    assert_has!(other.post("/tools/delete_note", id.clone()).await.1, "no such note");
    read(&one, "delete_note", id).await;
    assert_eq!(read(&one, "list_notes", json!({})).await["count"], 0);
}

#[tokio::test]
async fn a_bookmark_is_everyones_once_approved_and_can_be_undone() {
    let server = Orrery::default().with_tokens().serve().await;
    let (viewer, admin) = (server.user("viewer").await, server.user("admin").await);
    assert_has!(
        admin.post("/tools/add_team_bookmark", json!({"name": "a", "url": "javascript:x"})).await.1,
        "http or https"
    );
    let id =
        admin.propose("add_team_bookmark", json!({"name": "edge", "url": "https://example.com/d"})).await;
    let count = async || read(&viewer, "list_team_bookmarks", json!({})).await["count"].take();
    assert_eq!(count().await, 0);
    admin.decide(&id, "approve").await;
    assert_eq!(count().await, 1);
    let undo = admin.post(&format!("/actions/{id}/undo"), Value::Null).await.1["action"].take();
    assert_eq!(undo["tool_name"], "remove_team_bookmark");
    admin.decide(text(&undo["action_id"]), "approve").await;
    assert_eq!(count().await, 0);
}

#[tokio::test]
async fn memory_has_only_ones_own_conversations_and_is_never_preloaded() {
    let rig = Rig::new([Step::say("The resolver was at fault."), Step::say("Hello.")]).await;
    let (server, admin) = rig.serve().await;
    admin.chat(NEW, "Why the DNS timeouts?").await;
    admin.chat(NEW, "Hello").await;
    assert!(!rig.model.requests()[1].body.to_string().contains("resolver"));
    let found = read(&admin, "load_memory", json!({"query": "dns timeout"})).await;
    assert_eq!(column(&found["conversations"], "answered"), ["The resolver was at fault."]);
    assert_eq!(
        read(&server.user("viewer").await, "load_memory", json!({"query": "dns"})).await["conversations"],
        json!([])
    );
}

#[tokio::test]
async fn a_runbook_is_picked_up_without_a_restart_and_attached_to_its_finding() {
    let incident = concat!(env!("CARGO_MANIFEST_DIR"), "/demo/incident.json.gz");
    let orrery = Orrery::default()
        .with_tokens()
        .with("ORRERY_SNAPSHOT", incident)
        .with("ORRERY_RUNBOOKS_DIR", "books");
    let books = orrery.home().join("books");
    std::fs::create_dir_all(books.join("k8s")).unwrap();
    std::fs::write(books.join("lunch.md"), "# Lunch\nThe cart comes at noon, unless its rollout is bad.")
        .unwrap();
    let server = orrery.serve().await;
    let admin = server.user("admin").await;
    assert!(!admin.post("/triage", json!({})).await.1.to_string().contains("runbook"));

    std::fs::write(
        books.join("k8s/Deploys.MD"),
        "\u{feff}# Deploys\r\n## Bad rollouts\r\nRoll back first.\r\n## Canaries\r\nWait.",
    )
    .unwrap();
    let first =
        read(&admin, "search_knowledge", json!({"query": "what about a canary"})).await["sections"][0].take();
    assert_eq!((text(&first["section"]), text(&first["text"])), ("Deploys > Canaries", "Wait."));
    assert_has!(
        admin.post("/triage", json!({})).await.1["findings"][0]["evidence"],
        "runbook k8s/Deploys.MD, Deploys > Bad rollouts",
        "Roll back first."
    );
}

#[tokio::test]
async fn a_summary_has_each_action_of_its_own_conversation_once() {
    let (_server, admin) = Rig::new([]).await.serve_on().await;
    admin.propose("scale_deployment", to(7)).await;
    let first = admin.chat(NEW, "/call scale_deployment name=web replicas=3").await;
    admin.chat(&first, "/call scale_deployment name=web replicas=3").await;
    let summary = admin.chat(&first, "/call get_session_summary").await;
    let summary = text(&summary["response"]);
    assert!(summary.matches(raised(&first)).count() == 1 && !summary.contains("to 7"), "{summary}");
}
