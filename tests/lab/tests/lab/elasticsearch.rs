use orrery_testkit::Method;

use super::*;

fn lab() -> Lab {
    Lab::on(Orrery::default().with("ELASTICSEARCH_URL", OPENSEARCH))
}

pub(super) async fn send(method: Method, path: &str, body: Value) -> Value {
    let request = User::at(OPENSEARCH).request(method, path);
    let response = if body.is_null() { request } else { request.json(&body) }.send().await.unwrap();
    let (status, answer) = (response.status(), response.json().await.unwrap());
    assert!(status.is_success(), "{answer}");
    answer
}

async fn setting(index: &str, name: &str) -> Value {
    send(Method::GET, &format!("/{index}/_settings?flat_settings"), Value::Null).await[index]["settings"]
        [name]
        .take()
}

async fn finding_about(lab: &Lab, index: &str) -> Option<Value> {
    findings(&lab.triage("").await).find(|finding| finding["cause"]["name"] == index).cloned()
}

#[tokio::test]
async fn an_index_is_read_in_every_way() {
    let (lab, index) = (lab(), unique("orders"));
    send(Method::PUT, &format!("/_index_template/{index}"), json!({"index_patterns": [index], "template": {"settings": {"number_of_replicas": 0}, "aliases": {format!("{index}-all"): {}}}})).await;
    for status in [200, 500, 503] {
        send(
            Method::POST,
            &format!("/{index}/_doc?refresh"),
            json!({"http": {"status": status}, "password": "hunter2"}),
        )
        .await;
    }
    send(Method::PUT, &format!("/_snapshot/{index}"), json!({"type": "fs", "settings": {"location": index}}))
        .await;
    send(Method::PUT, &format!("/_snapshot/{index}/first?wait_for_completion"), json!({"indices": index}))
        .await;

    let one = json!({"index": index});
    let reads = [
        ("get_cluster_health", &one, "green"),
        ("get_cluster_stats", &json!({}), "heap_max"),
        ("get_nodes_info", &json!({}), "\"is_master\":true"),
        ("get_pending_tasks", &json!({}), "\"tasks\":"),
        ("get_cluster_settings", &json!({}), "watermark.flood_stage"),
        ("list_indices", &json!({"pattern": format!("{index}*")}), "\"documents\":3"),
        ("get_index_stats", &one, "\"writes\":3"),
        ("get_index_mappings", &one, "{\"name\":\"http.status\",\"type\":\"long\"}"),
        ("get_index_settings", &one, "\"index.number_of_replicas\":\"0\""),
        ("get_shard_allocation", &one, "STARTED"),
        ("explain_shard_allocation", &one, "started"),
        ("count_documents", &json!({"index": index, "query": "http.status:>=500"}), "\"count\":2"),
        ("list_index_templates", &json!({}), &index),
        ("list_aliases", &json!({}), &format!("{index}-all")),
        ("list_ilm_policies", &json!({}), "no lifecycle management"),
        ("explain_ilm_status", &one, "no lifecycle management"),
        ("list_snapshot_repositories", &json!({}), &index),
        ("list_snapshots", &json!({"repository": index}), "SUCCESS"),
    ];
    for (tool, args, expected) in reads {
        assert_has!(lab.read(tool, args.clone()).await, expected);
    }
    let found = lab.read("search", json!({"index": index, "query": {"range": {"http.status": {"gte": 500}}}, "sort": "http.status:desc"})).await;
    assert_eq!(
        (&found["total"], &found["hits"][0]["http"]["status"], &found["hits"][0]["password"]),
        (&json!(2), &json!(503), &json!("[REDACTED]"))
    );
    assert_has!(lab.failure("get_cluster_health", json!({"index": "no-such"})).await, "no such index");

    for vague in [format!("{index}*"), format!("{index}-all"), "_all".into(), "..".into()] {
        assert_eq!(lab.call("delete_index", json!({"index": vague})).await.code, 1, "{vague}");
    }
    assert_has!(lab.change("delete_index", one).await["preview"]["impact"], "3 documents", "-all loses it");
    assert_eq!(User::at(OPENSEARCH).get(&format!("/{index}")).await.0, 404);
    send(Method::DELETE, &format!("/_snapshot/{index}"), Value::Null).await;
}

#[tokio::test]
async fn a_yellow_index_a_block_and_a_failed_shard_are_each_found_and_mended() {
    let (lab, index) = (lab(), unique("ailing"));
    let put = async |settings| send(Method::PUT, &format!("/{index}/_settings"), settings).await;
    let nowhere = "index.routing.allocation.require._name";
    send(
        Method::PUT,
        &format!("/{index}?wait_for_active_shards=0"),
        json!({"settings": {nowhere: "nowhere"}}),
    )
    .await;
    assert_has!(finding_about(&lab, &index).await.unwrap()["title"], "is red", "nowhere");

    // A file where the shard's folder belongs.
    let folder =
        lab_file("run/opensearch/data/nodes/0/indices").join(text(&setting(&index, "index.uuid").await));
    std::fs::create_dir_all(&folder).unwrap();
    let owner =
        std::os::unix::fs::MetadataExt::uid(&lab_file("run/opensearch/data/nodes").metadata().unwrap());
    folder.ancestors().take(2).for_each(|path| std::os::unix::fs::chown(path, Some(owner), None).unwrap());
    std::fs::write(folder.join("0"), "").unwrap();
    put(json!({nowhere: null})).await;
    let failed = eventually("it gives up", async || {
        finding_about(&lab, &index).await.filter(|finding| finding["fix"]["tool"] == "retry_shard_allocation")
    })
    .await;
    std::fs::remove_file(folder.join("0")).unwrap();
    lab.change(text(&failed["fix"]["tool"]), json!({})).await;

    let fix = finding_about(&lab, &index).await.unwrap()["fix"].take();
    assert_eq!(fix, json!({"tool": "set_index_replicas", "args": {"index": index, "replicas": 0}}));
    assert_eq!(
        lab.orrery
            .run(&format!("call set_index_replicas index={index} replicas=0 --role operator"))
            .await
            .code,
        3
    );
    let raised = lab.triage(" --fix").await["actions"].take();
    let own = raised.as_array().unwrap().iter().find(|action| action["args"] == fix["args"]).unwrap();
    assert_eq!(lab.apply(own).await["level"], "destructive");
    assert_has!(
        lab.read("load_memory", json!({"query": "yellow index"})).await["fixes_that_worked"],
        "is yellow",
        "from 1 to 0"
    );
    assert_eq!(
        (setting(&index, "index.number_of_replicas").await, finding_about(&lab, &index).await),
        (json!("0"), None)
    );
    assert_eq!(
        lab.propose("set_index_replicas", json!({"index": index, "replicas": 1})).await["level"],
        "confirm"
    );

    put(json!({"index.blocks.read_only": true})).await;
    lab.change("clear_read_only_block", json!({"index": index})).await;
    assert_eq!(setting(&index, "index.blocks.read_only").await, Value::Null);
    send(Method::DELETE, &format!("/{index}"), Value::Null).await;
}

#[tokio::test]
async fn a_secured_cluster_is_asked_as_the_person_and_its_faults_survive_a_snapshot() {
    let (_server, url) = stand_in("elasticsearch").await;
    let lab = Lab::on(
        Orrery::default().with("ELASTICSEARCH_URL", &url).with("ELASTICSEARCH_API_KEY", "bGFiOmtleQ=="),
    );
    let report = lab.triage("").await;
    assert_eq!(column(&report["findings"], "check").len(), 3);
    assert_eq!(
        (&report["findings"][0]["cause"]["name"], &report["findings"][0]["affected"][0]["name"]),
        (&json!("node-1"), &json!("logs-000002"))
    );
    assert_has!(report["findings"], "flood_stage", "rollover_alias", "No space left on device");
    assert_has!(lab.read("list_ilm_policies", json!({})).await, "30d");
    lab.orrery.run("snapshot own.gz").await;
    assert_eq!(
        column(&lab.triage(" --snapshot own.gz").await["findings"], "id"),
        column(&report["findings"], "id")
    );

    let orrery = Orrery::default()
        .with("ELASTICSEARCH_URL", &url)
        .with("ELASTICSEARCH_USERNAME", "orrery")
        .with("ELASTICSEARCH_PASSWORD", "lab-secret");
    let server = orrery.with("ORRERY_IMPERSONATION", "elasticsearch").with_tokens().serve().await;
    for (name, expected) in [
        ("reader@lab.example", "green"),
        ("other@lab.example", "unauthorized to run as"),
        ("Elastic", "is reserved"),
        ("_xpack", "is reserved"),
    ] {
        let user = server.user_claiming(json!({"email": name, "email_verified": true}));
        assert_has!(user.post("/tools/get_cluster_health", json!({})).await.1, expected);
    }
}
