use super::*;

const IMAGE: &str = "/spec/containers/0/image";

fn patch_of(name: &str, container: Value) -> Value {
    json!({"name": name, "patch": {"spec": {"template": {"spec": {"containers": [container]}}}}})
}

#[tokio::test]
async fn scaling_is_applied_and_undone_and_names_who_would_revert_it() {
    let ns = Namespace::with_web("scale", 1).await;
    ns.kubectl("label deployment web kustomize.toolkit.fluxcd.io/name=apps").await;
    ns.kubectl("autoscale deployment web --min 1 --max 5").await;

    let action = ns.propose("scale_deployment", json!({"name": "web", "replicas": 2})).await;
    assert_has!(action["preview"]["reverted_by"], "Kustomization apps", "Autoscaler web");
    assert_eq!(ns.get("deployment web").await["spec"]["replicas"], 1);
    ns.apply(&action).await;
    assert_eq!(ns.get("deployment web").await["status"]["availableReplicas"], 2);

    ns.undo(&action).await;
    assert_eq!(ns.get("deployment web").await["spec"]["replicas"], 1);
}

#[tokio::test]
async fn a_change_that_another_writer_takes_back_is_reported_as_reverted() {
    let ns = Namespace::with_web("revert", 1).await;
    // Its pods never get ready, so the check cannot end before the other writer acts.
    let probe = json!({"name": "app", "readinessProbe": {"tcpSocket": {"port": 1}}});
    let action = ns.propose("patch_deployment", patch_of("web", probe)).await;
    let take_back = async {
        let has_rolled =
            async || ns.try_kubectl("rollout history deployment/web --revision 2", "").await.ok();
        eventually("the change has been made", has_rolled).await;
        ns.kubectl("rollout undo deployment/web").await
    };
    assert_eq!(tokio::join!(ns.approve(&action), take_back).0["verification"]["outcome"], "reverted");
}

#[tokio::test]
async fn a_rollback_restores_the_old_pods_and_its_undo_is_seen_to_fail() {
    let ns = Namespace::with_web("rollback", 2).await;
    let good = ns.get("deployment web").await["spec"]["template"].take();
    assert_has!(ns.failure("rollback_deployment", json!({"name": "web"})).await, "no such earlier revision");
    ns.kubectl(r#"patch deployment web -p {"spec":{"strategy":{"type":"Recreate","rollingUpdate":null},"template":{"spec":{"containers":[{"name":"app","image":"localhost/busybox:2","command":["false"],"env":[{"name":"ADDED"}]}]}}}}"#).await;
    eventually("the bad pods run", async || {
        (ns.pods("web", IMAGE).await == ["localhost/busybox:2"; 2]).then_some(())
    })
    .await;

    let action = ns.change("rollback_deployment", json!({"name": "web"})).await;

    assert_has!(action["preview"], "back to revision 1", "env[ADDED]", "with downtime");
    assert_eq!(ns.get("deployment web").await["spec"]["template"], good);
    assert_eq!(ns.pods("web", IMAGE).await, ["localhost/busybox:1"; 2]);

    let undo = ns.orrery.run(&format!("actions undo {} --json", text(&action["action_id"]))).await.json(4);
    let seen = ns.approve(&undo["action"]).await["verification"].take();
    assert_has!(seen, r#""outcome":"failed""#, "exit code 1");

    // Pausing a broken rollout works, though its pods do not.
    ns.change("patch_deployment", json!({"name": "web", "patch": {"spec": {"paused": true}}})).await;
}

#[tokio::test]
async fn a_restart_replaces_the_pods() {
    let ns = Namespace::with_web("restart", 1).await;
    let before = ns.pods("web", "/metadata/uid").await;
    ns.change("restart_deployment", json!({"name": "web"})).await;
    let after = ns.pods("web", "/metadata/uid").await;
    assert!(after.len() == 1 && after != before);
}

#[tokio::test]
async fn a_patch_is_applied_exactly_and_its_undo_restores_the_hidden_secret() {
    let ns = Namespace::with_web("patch", 1).await;
    ns.workload("StatefulSet", "db", 1, SLEEP).await;
    ns.rolled_out("statefulset/db").await;
    let env = json!([{"name": "DB_PASSWORD", "value": "swordfish"}, {"name": "A", "$patch": "delete"}, {"name": "B", "value": "2"}]);
    let container = json!({"name": "app", "image": "localhost/busybox:2", "env": env, "resources": {"limits": {"memory": "64Mi"}}});

    for (tool, kind, name) in
        [("patch_deployment", "deployment", "web"), ("patch_statefulset", "statefulset", "db")]
    {
        let spec = async || ns.get(&format!("{kind} {name}")).await["spec"].take();
        let before = spec().await;
        let action = ns.change(tool, patch_of(name, container.clone())).await;
        assert!(
            !action.to_string().contains("swordfish") && !action.to_string().contains("hunter2"),
            "{action}"
        );
        assert_has!(action["preview"]["hidden"], "env[DB_PASSWORD]");
        assert_has!(spec().await, "swordfish", "64Mi");
        assert_eq!(ns.pods(name, IMAGE).await, ["localhost/busybox:2"]);

        ns.undo(&action).await;
        assert_eq!(spec().await, before);
    }
}

#[tokio::test]
async fn a_patch_outside_the_allowlist_or_the_schema_gets_no_card() {
    let ns = Namespace::with_web("allow", 1).await;
    for (container, said) in [
        (json!({"name": "app", "securityContext": {"privileged": true}}), "securityContext.privileged"),
        (json!({"name": "app", "image": "localhost/busybox:1", "$patch": "replace"}), "Kubernetes refused"),
        (json!({"name": "app", "command": null}), "containers[app].command"),
        (json!({"name": "second", "image": "localhost/busybox:1"}), "containers[second]"),
        (json!({"name": "app", "imag": "x"}), "refused: strict decoding error: unknown field"),
        (json!({"name": "app", "image": "localhost/busybox:1"}), "Nothing to do"),
    ] {
        assert_has!(ns.failure("patch_deployment", patch_of("web", container)).await, said);
    }
}

#[tokio::test]
async fn an_edit_or_a_namesake_makes_an_action_stale_and_unrelated_churn_does_not() {
    let ns = Namespace::with_web("stale", 1).await;
    let new_image = || patch_of("web", json!({"name": "app", "image": "localhost/busybox:2"}));

    let action = ns.propose("patch_deployment", new_image()).await;
    ns.kubectl("set env deployment/web A=edited").await;
    assert_eq!(ns.approve(&action).await["state"], "stale");

    let action = ns.propose("scale_deployment", json!({"name": "web", "replicas": 3})).await;
    ns.kubectl("delete deployment web").await;
    ns.workload("Deployment", "web", 1, SLEEP).await;
    assert_eq!(ns.approve(&action).await["state"], "stale");

    let action = ns.propose("patch_deployment", new_image()).await;
    ns.kubectl("scale deployment web --replicas 2").await;
    ns.apply(&action).await;
    assert_eq!(ns.pods("web", IMAGE).await, ["localhost/busybox:2"; 2]);
}

#[tokio::test]
async fn an_eviction_respects_the_budget_and_its_preview_evicts_nothing() {
    let ns = Namespace::with_web("evict", 1).await;
    let pod = json!({"pod_name": ns.pods("web", "/metadata/name").await[0]});
    ns.kubectl("create poddisruptionbudget web --selector app=web --min-available 1").await;
    assert_has!(ns.failure("evict_pod", pod.clone()).await, "disruption budget");
    ns.kubectl("delete poddisruptionbudget web").await;

    let action = ns.propose("evict_pod", pod.clone()).await;
    assert_eq!(ns.pods("web", "/metadata/name").await, [text(&pod["pod_name"])]);
    ns.apply(&action).await;
    assert_ne!(ns.pods("web", "/metadata/name").await, [text(&pod["pod_name"])]);
}

/// On a node of its own, since the other tests need the real one open.
#[tokio::test]
async fn a_node_is_cordoned_and_uncordoned() {
    let (ns, whole) = (Namespace::new("cordon").await, Lab::new());
    ns.create("v1", "Node", &ns.name, json!({"spec": {"taints": [{"key": "lab", "effect": "NoSchedule"}]}}))
        .await;
    let (node, object) = (json!({"name": ns.name}), format!("node {}", ns.name));
    assert_has!(whole.failure("uncordon_node", node.clone()).await, "not cordoned");

    let action = whole.change("cordon_node", node).await;
    assert_eq!(ns.get(&object).await["spec"]["unschedulable"], true);
    whole.undo(&action).await;
    assert_eq!(ns.get(&object).await["spec"]["unschedulable"], Value::Null);
    ns.kubectl(&format!("delete {object}")).await;
}
