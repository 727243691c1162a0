//! Whom the cluster sees, and what one person may spend.

use super::*;

#[tokio::test]
async fn only_a_fit_and_verified_name_reaches_the_cluster() {
    let rig = Rig::new([])
        .await
        .set("ORRERY_IMPERSONATION", "Kubernetes")
        .set("ORRERY_SERVICE_CLIENTS", "ci=admin");
    let server = rig.orrery.serve().await;
    let verified = |email: &str| json!({"email": email, "email_verified": true});
    let cases = [
        (
            json!({"email": "a@example.com", "email_verified": true, "groups": ["sre", "system:masters", " system:masters", "a\r\nb"]}),
            Some("a@example.com sre"),
        ),
        (json!({"email": "boss@example.com", "email_verified": false}), Some("u1")),
        (json!({"email": "boss@example.com", "email_verified": "true"}), Some("u1")),
        (verified("boss@example.com\n"), Some("u1")),
        (verified("a\r\nImpersonate-Group: system:masters"), Some("u1")),
        (json!({"act": {"sub": "bot"}}), Some("u1")),
        (verified("system:admin"), None),
        (verified(" system:admin"), None),
        (json!({"sub": "system:serviceaccount:kube-system:default"}), None),
        (json!({"azp": "ci"}), None),
    ];
    for (claims, seen_as) in cases {
        let status = server.user_claiming(claims.clone()).post("/tools/list_pods", json!({})).await.0;
        let seen = std::mem::take(&mut rig.cluster.world().seen_as);
        assert_eq!(
            (status, seen.first().map(String::as_str)),
            (if seen_as.is_some() { 200 } else { 403 }, seen_as),
            "{claims}"
        );
    }
    assert_has!(
        server.user_claiming(json!({"azp": "ci"})).post("/triage", json!({})).await.1["coverage_holes"],
        "not a verified user"
    );
    assert_eq!(
        (rig.orrery.call("list_pods", json!({})).await.code, rig.cluster.world().seen_as.len()),
        (3, 0)
    );

    let lenient = rig.orrery.clone().with("ORRERY_IMPERSONATION_FALLBACK", "service");
    assert_eq!(
        (lenient.call("list_pods", json!({})).await.code, rig.cluster.world().seen_as.pop()),
        (0, Some(String::new()))
    );
}

#[tokio::test]
async fn a_change_is_previewed_applied_and_verified_as_its_owner_whoever_approves_last() {
    let mut rig = Rig::new([])
        .await
        .set("ORRERY_IMPERSONATION", "kubernetes")
        .set("ORRERY_IMPERSONATE_K8S_USER_PREFIX", "oidc:");
    rig.orrery = rig.orrery.with_file("ORRERY_POLICY_CONFIG", "rules: [{match: {}, approvals: 2}]");
    let server = rig.orrery.serve().await;
    let [owner, second] = ["a", "b"]
        .map(|name| server.user_claiming(json!({"email": name, "email_verified": true, "groups": [name]})));
    let id = owner.propose("scale_deployment", to(3)).await;
    owner.decide(&id, "approve").await;
    second.decide(&id, "approve").await;
    owner.await_action(&id, "/verification/outcome", "worked").await;

    let mut seen = rig.cluster.world().seen_as.clone();
    seen.dedup();
    assert_eq!(seen, ["oidc:a a"]);
}

#[tokio::test]
async fn a_kubeconfig_that_impersonates_by_itself_stops_startup() {
    let kubeconfig = "{current-context: a, clusters: [{name: a, cluster: {server: 'http://unused.invalid'}}], \
        contexts: [{name: a, context: {cluster: a, user: a}}], users: [{name: a, user: {as: root}}]}";
    let orrery =
        Orrery::default().with_file("KUBECONFIG", kubeconfig).with("ORRERY_IMPERSONATION", "kubernetes");
    assert_has!(orrery.run("tools").await.stderr, "whose own `as` would replace the person");
}

#[tokio::test]
async fn messages_past_the_rate_are_refused_but_a_decision_never_is() {
    let rig = Rig::new([]).await.set("ORRERY_CHAT_RATE_LIMIT", "1/day");
    let (server, admin) = rig.serve().await;
    let card = admin.chat(NEW, "/call scale_deployment name=web replicas=3").await;
    let refused =
        admin.request(Method::POST, "/chat").json(&json!({"message": "/help"})).send().await.unwrap();
    assert_eq!((refused.status().as_u16(), refused.headers().contains_key("retry-after")), (429, true));

    let laden = json!({"message": "deny 0123456789", "data": "anything"});
    assert_eq!(admin.post("/chat", laden).await.0, 429);

    server.user("viewer").await.chat(NEW, "/help").await;
    assert_eq!(
        admin.chat(&card, &format!("approve {}", raised(&card))).await["actions"][0]["state"],
        "applied"
    );
}

#[tokio::test]
async fn a_refused_look_at_what_is_for_admins_is_on_record() {
    let rig = Rig::new([]).await;
    let (server, admin) = rig.serve().await;
    assert_eq!(server.user("viewer").await.get("/admin/audit").await.0, 403);
    assert_has!(admin.get("/admin/audit").await.1["entries"], "the record needs the admin role");
}

#[tokio::test]
async fn a_days_tokens_are_counted_across_servers_for_each_person_and_for_all() {
    // Each of its answers costs 110.
    let rig = Rig::with_model(ScriptedModel::answering(|_| Step::say("Yes.")).await).await;
    let rig = rig.set("ORRERY_DAILY_TOKEN_BUDGET_PER_USER", 200).set("ORRERY_DAILY_TOKEN_BUDGET", 300);
    let ((first, admin), second) = (rig.serve().await, rig.orrery.serve().await);
    let (elsewhere, viewer) = (second.anonymous.holding(&admin), first.user("viewer").await);
    let ask = async |user: &User| user.post("/chat", json!({"message": "well?"})).await;

    assert_eq!([ask(&admin).await.0, ask(&elsewhere).await.0], [200; 2]);
    assert_has!(ask(&admin).await.1["detail"], "Your model tokens for today are spent");
    assert_eq!([ask(&viewer).await.0, ask(&viewer).await.0], [200, 429]);
    assert_has!(viewer.post("/triage", json!({"explain": true})).await.1["notes"], "Everyone's model tokens");
    assert_eq!(
        (viewer.chat(NEW, "/whoami").await["status"].take(), rig.model.calls()),
        (json!("success"), 3)
    );
}

#[tokio::test]
async fn a_turn_that_is_stopped_still_costs_its_prompt() {
    let rig = Rig::new([Step::Stall]).await.set("ORRERY_DAILY_TOKEN_BUDGET_PER_USER", 200);
    let rig = rig.set("ORRERY_TURN_TIMEOUT_SECONDS", 1);
    let (_server, admin) = rig.serve().await;
    let ask = async || admin.post("/chat", json!({"message": "well?"})).await.0;
    assert_eq!(ask().await, 200);
    eventually("the budget is spent", async || (ask().await == 429).then_some(())).await;
}

#[tokio::test]
async fn a_models_change_that_is_previewed_afresh_still_needs_what_a_models_does() {
    let mut rig = Rig::new([Step::call("scale_deployment", to(3))]).await;
    rig.orrery = rig.orrery.with_file("ORRERY_POLICY_CONFIG", "rules: [{match: {agent: '*'}, approvals: 2}]");
    let server = rig.orrery.serve().await;
    let [owner, second] =
        ["a", "b"].map(|name| server.user_claiming(json!({"email": name, "email_verified": true})));
    let card = owner.chat(NEW, "Scale web").await;
    let id = raised(&card);
    rig.cluster.world().replicas = 7;
    owner.decide(id, "approve").await;
    assert_eq!(second.decide(id, "approve").await.1["state"], "stale");
    assert_eq!(
        owner.post(&format!("/actions/{id}/retry"), Value::Null).await.1["action"]["approvals_needed"],
        2
    );
}
