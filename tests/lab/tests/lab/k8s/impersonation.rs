//! The API server's own RBAC and audit log, for the person who asked.

use orrery_testkit::{ScriptedModel, Step, User};

use super::*;

#[tokio::test]
async fn two_people_get_their_own_answers_and_the_audit_log_names_each() {
    let namespace = Namespace::with_web("as-user", 1).await;
    let name = &namespace.name;
    let [editor, outsider] = ["editor", "outsider"].map(|who| format!("{who}@{name}.example"));
    namespace.kubectl(&format!("create clusterrole {name} --verb=impersonate --resource=users,groups")).await;
    namespace.kubectl(&format!("create clusterrolebinding {name} --clusterrole={name} --user=agent")).await;
    namespace.kubectl(&format!("create rolebinding edit --clusterrole=edit --group={name}")).await;

    let pods = json!({"namespace": name});
    let call = Step::call("list_pods", pods.clone());
    let model = ScriptedModel::answering(move |request| {
        request.results().first().map_or(call.clone(), |result| Step::say(text(&result["status"])))
    });
    let orrery =
        Orrery::default().with_model(&model.await).with_tokens().with("ORRERY_IMPERSONATION", "kubernetes");
    let server = orrery.with("KUBECONFIG", lab_file("run/k8s/agent.kubeconfig").display()).serve().await;
    let person = |email: &str, group: &str| {
        server.user_claiming(json!({"email": email, "email_verified": true, "groups": [group]}))
    };
    let people = [person(&editor, name), person(&outsider, "system:masters")];
    eventually("the rules hold", async || {
        (people[0].post("/tools/list_pods", pods.clone()).await.0 == 200).then_some(())
    })
    .await;

    let ask = async |user: &User| user.chat(&Value::Null, "which pods run?").await["response"].take();
    assert_eq!(tokio::join!(ask(&people[0]), ask(&people[1])), (json!("success"), json!("error")));
    let calls = (0..200).map(|n| {
        people[n % 2]
            .post("/tools/list_pods", json!({"namespace": name, "label_selector": format!("call!=n{n}")}))
    });
    for (n, (status, answer)) in futures::future::join_all(calls).await.into_iter().enumerate() {
        assert_eq!(status, [200, 502][n % 2], "{answer}");
    }

    let scale = json!({"namespace": name, "name": "web", "replicas": 2});
    assert_has!(
        people[1].post("/tools/scale_deployment", scale.clone()).await.1["message"],
        outsider.as_str(),
        "forbidden"
    );
    let id = people[0].propose("scale_deployment", scale).await;
    people[0].decide(&id, "approve").await;
    people[0].await_action(&id, "/verification/outcome", "worked").await;
    let triage = async |user: &User| {
        user.post("/triage", json!({"namespaces": [name]})).await.1["coverage_holes"].to_string()
    };
    assert_eq!(
        [triage(&people[0]).await, triage(&people[1]).await].map(|holes| holes.contains("pods")),
        [false, true]
    );

    let log = std::fs::read_to_string(lab_file("run/k8s/audit.log")).unwrap();
    let events: Vec<Value> = log
        .lines()
        .filter(|line| line.contains(name))
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect();
    let named = |part: &str| {
        let events = events.iter().filter(|event| text(&event["requestURI"]).contains(part));
        events
            .map(|event| text(&event["impersonatedUser"]["username"]))
            .collect::<std::collections::BTreeSet<_>>()
    };
    for n in 0..200 {
        assert_eq!(named(&format!("%3Dn{n}&")), [[&*editor, &*outsider][n % 2]].into());
    }
    assert_eq!((named("/scale"), named("/").len()), ([&*editor].into(), 2));
}
