use orrery_testkit::{ScriptedModel, Step};

use super::*;

#[tokio::test]
async fn strimzi_and_eck_resources_are_read_and_asked_for_changes() {
    let mut ns = Namespace::new("operators").await;
    ns.lab.orrery = ns.lab.orrery.clone().with("ELASTICSEARCH_URL", OPENSEARCH);
    for file in ["strimzi", "eck", "strimzi-objects", "eck-objects"] {
        let apply = format!("apply -f {}/crds/{file}.yaml", env!("CARGO_MANIFEST_DIR"));
        eventually(file, async || ns.try_kubectl(&apply, "").await.ok()).await;
    }
    eventually("they are discovered", async || {
        (ns.call("list_kibana_instances", json!({})).await.code == 0).then_some(())
    })
    .await;
    for tool in [
        "list_strimzi_clusters",
        "list_strimzi_topics",
        "list_kafka_users",
        "list_kafka_connectors",
        "list_eck_clusters",
        "list_kibana_instances",
    ] {
        let listed = ns.read(tool, json!({})).await;
        let rows = listed.as_object().unwrap().values().find_map(Value::as_array).unwrap();
        assert_eq!(
            rows.iter().map(|row| (row["name"] == "healthy", row["problem"].is_null())).collect::<Vec<_>>(),
            [(false, false), (true, true)],
            "{listed}"
        );
    }
    for tool in [
        "describe_strimzi_cluster",
        "get_kafka_connect_status",
        "get_mirrormaker2_status",
        "describe_eck_cluster",
        "describe_kibana",
    ] {
        let problem = async |name: &str| ns.read(tool, json!({"name": name})).await["problem"].is_string();
        assert_eq!([problem("healthy").await, problem("broken").await], [false, true], "{tool}");
    }
    assert_has!(ns.read("get_kafka_rebalance_status", json!({"name": "proposed"})).await, "dataToMoveMB");
    assert_eq!(ns.read("get_eck_operator_events", json!({})).await["count"], 0);
    assert_has!(
        ns.failure("approve_kafka_rebalance", json!({"name": "waiting"})).await,
        "only a ProposalReady"
    );

    let ready = |state: &str| json!([{"type": state, "status": "True"}]);
    let requests = [
        (
            "approve_kafka_rebalance",
            "kafkarebalance/proposed",
            "strimzi.io/rebalance",
            json!({"conditions": ready("Rebalancing")}),
        ),
        (
            "restart_kafka_connector",
            "kafkaconnector/broken",
            "strimzi.io/restart-task",
            json!({"conditions": ready("Ready"), "connectorStatus": {"tasks": []}}),
        ),
    ];
    for (tool, object, annotation, status) in requests {
        let as_the_operator = async {
            eventually(annotation, async || {
                ns.get(object).await["metadata"]["annotations"].get(annotation).cloned()
            })
            .await;
            ns.kubectl(&format!(
                "patch {object} --type merge -p {}",
                json!({"metadata": {"annotations": {annotation: null}}, "status": status})
            ))
            .await;
        };
        tokio::join!(ns.change(tool, json!({"name": object.split_once('/').unwrap().1})), as_the_operator);
    }

    let model = ScriptedModel::playing([Step::say("Yes.")]).await;
    ns.orrery.clone().with_model(&model).run("ask is the connector up").await;
    assert!(model.requests()[0].offered().contains(&"list_kafka_connectors"));
}
