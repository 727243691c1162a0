use super::*;

#[tokio::test]
async fn topics_and_lag_read_as_kafkas_own_tools_show_them() {
    let (lab, topic) = (Lab::new(), topic("reads").await);
    let group = group(&topic, 2).await;

    assert_eq!(
        column(&lab.read("get_kafka_cluster_health", json!({})).await["brokers"], "id"),
        ["1", "2", "3"]
    );
    assert_has!(
        lab.read("list_kafka_topics", json!({})).await,
        format!(r#""name":"{topic}","partitions":2,"replication":3"#)
    );
    let partitions = lab.read("get_topic_metadata", json!({"topic_name": topic})).await["partitions"].take();
    assert_eq!(column(&partitions, "end_offset"), ["5", "5"]);
    assert_has!(
        kafka("topics", &format!("--describe --topic {topic}")).await,
        format!("Partition: 1\tLeader: {}", partitions[1]["leader"])
    );
    assert_eq!(
        lab.read("get_topic_config", json!({"topic_name": topic})).await["own"],
        json!({"segment.jitter.ms": "7"})
    );

    assert_has!(
        lab.read("list_consumer_groups", json!({})).await,
        format!(r#""group":"{group}","state":"Empty""#)
    );
    let lag = lab.read("get_consumer_lag", json!({"group_id": group, "topic_name": topic})).await;
    assert_eq!((&lag["total_lag"], text(&lag["problem"])), (&json!(6), "it has lag and no members"));
    assert_has!(lab.read("rank_consumer_lag", json!({})).await, format!(r#""group":"{group}","lag":6"#));
    assert_eq!(committed(&group).await, [2, 2]);
}

#[tokio::test]
async fn reading_creates_no_topic_and_no_group() {
    let (lab, name) = (Lab::new(), unique("absent"));
    for tool in ["get_topic_metadata", "get_topic_config", "delete_kafka_topic"] {
        assert_has!(lab.failure(tool, json!({"topic_name": name})).await, "There is no topic");
    }
    assert_has!(
        lab.failure("get_consumer_lag", json!({"group_id": name})).await,
        "There is no consumer group"
    );
    lab.propose("create_kafka_topic", json!({"topic_name": name})).await;

    assert!(!topic_exists(&name).await);
    assert!(!kafka("consumer-groups", "--list").await.contains(&name));
}

#[tokio::test]
async fn a_topic_is_created_grown_and_deleted_by_undo() {
    let (lab, name) = (Lab::new(), unique("life"));
    let describe = async || kafka("topics", &format!("--describe --topic {name}")).await;
    assert_has!(
        lab.failure("create_kafka_topic", json!({"topic_name": name, "replication_factor": 9})).await,
        "only 3 broker"
    );

    let created = lab.change("create_kafka_topic", json!({"topic_name": name, "num_partitions": 2})).await;
    assert_has!(describe().await, "PartitionCount: 2", "ReplicationFactor: 3");
    assert_has!(lab.failure("create_kafka_topic", json!({"topic_name": name})).await, "already exists");

    assert_has!(
        lab.failure("update_kafka_partitions", json!({"topic_name": name, "new_total_partitions": 1})).await,
        "only add"
    );
    lab.change("update_kafka_partitions", json!({"topic_name": name, "new_total_partitions": 4})).await;
    assert_has!(describe().await, "PartitionCount: 4");

    lab.undo(&created).await;
    assert!(!topic_exists(&name).await);
}

#[tokio::test]
async fn setting_one_key_leaves_the_others_and_undo_restores_inheritance() {
    let (lab, topic) = (Lab::new(), topic("config").await);
    let set = |key, value| json!({"topic_name": topic, "config_name": key, "config_value": value});
    let own = async || kafka("configs", &format!("--describe --topic {topic}")).await;
    assert_has!(lab.failure("tune_topic_config", set("retention.ms", "1")).await, "needs alter_topic_config");
    assert_has!(lab.failure("alter_topic_config", set("retention.ms", "soon")).await, "Invalid value soon");

    let internal =
        json!({"topic_name": "__consumer_offsets", "config_name": "max.message.bytes", "config_value": "0"});
    group(&topic, 0).await;
    assert_has!(lab.failure("tune_topic_config", internal).await, "Kafka's own topic");

    lab.change("tune_topic_config", set("compression.type", "zstd")).await;
    let altered = lab.change("alter_topic_config", set("retention.ms", "3600000")).await;
    assert_has!(altered["preview"]["impact"], "are deleted");
    assert_has!(own().await, "  segment.jitter.ms=7", "  compression.type=zstd", "  retention.ms=3600000");

    lab.undo(&altered).await;
    let after = own().await;
    assert!(after.contains("  compression.type=zstd") && !after.contains("retention.ms"), "{after}");
}

#[tokio::test]
async fn offsets_are_reset_every_way_and_really_undone() {
    let (lab, topic) = (Lab::new(), topic("reset").await);
    let group = group(&topic, 2).await;
    let to = |to| json!({"group_id": group, "topic_name": topic, "to": to});

    lab.change(
        "reset_consumer_group_offsets",
        json!({"group_id": group, "topic_name": topic, "to": "+1", "partitions": [1]}),
    )
    .await;
    assert_eq!(committed(&group).await, [2, 3]);
    let skipped = lab.change("reset_consumer_group_offsets", to("latest")).await;
    assert_has!(skipped["preview"]["impact"], "5 messages will be skipped");
    assert_eq!(committed(&group).await, [5, 5]);
    lab.undo(&skipped).await;
    assert_eq!(committed(&group).await, [2, 3]);

    for (destination, offset) in
        [("earliest", "0"), ("now-1h", "0"), ("2999-01-01T00:00:00Z", "5"), ("4", "4")]
    {
        assert_eq!(
            column(
                &lab.propose("reset_consumer_group_offsets", to(destination)).await["preview"]["diff"],
                "after"
            ),
            [offset; 2]
        );
    }
    assert_has!(lab.failure("reset_consumer_group_offsets", to("99")).await, "offsets 0 to 5");

    let outdated = lab.propose("reset_consumer_group_offsets", to("earliest")).await;
    super::group(&topic, 4).await;
    assert_eq!(
        (text(&lab.approve(&outdated).await["state"]), committed(&group).await),
        ("stale", vec![4, 4])
    );
}

#[tokio::test]
async fn a_group_is_deleted_only_once_its_members_have_left() {
    let (lab, topic) = (Lab::new(), topic("members").await);
    let group = group(&topic, 0).await;
    let options = format!(
        "--topic {topic} --group {group} --consumer-property client.id=reader --consumer-property session.timeout.ms=6000"
    );
    let consumer = tool("console-consumer", &options).stdout(Stdio::null()).spawn().unwrap();
    let members = async || {
        lab.read("describe_consumer_groups", json!({"group_ids": [group, "nobody"]})).await["members"].take()
    };
    let member = eventually("it has its partitions", async || {
        members().await.get(0).filter(|member| member["assigned"] != json!([])).cloned()
    })
    .await;
    assert_eq!(
        (text(&member["client_id"]), &member["assigned"]),
        ("reader", &json!([format!("{topic} [0, 1]")]))
    );

    assert_has!(
        lab.failure("delete_consumer_group", json!({"group_id": group})).await,
        "active members (reader)"
    );
    assert_has!(
        lab.propose("delete_kafka_topic", json!({"topic_name": topic})).await["preview"]["impact"],
        "10 messages",
        format!("{group} (1 member")
    );

    drop(consumer);
    eventually("it has left", async || (members().await == json!([])).then_some(())).await;
    lab.change("delete_consumer_group", json!({"group_id": group})).await;
    assert!(!kafka("consumer-groups", "--list").await.contains(&group));
}

#[tokio::test]
async fn a_topic_made_again_under_the_same_name_is_not_the_one_approved() {
    let (lab, name) = (Lab::new(), unique("twin"));
    let create = format!("--create --topic {name}");
    kafka("topics", &create).await;
    let action = lab.propose("delete_kafka_topic", json!({"topic_name": name})).await;
    kafka("topics", &format!("--delete --topic {name}")).await;
    kafka("topics", &create).await;

    assert_eq!(lab.approve(&action).await["state"], "stale");
    assert!(topic_exists(&name).await);
}
