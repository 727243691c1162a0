use super::*;

const IMAGE: &str = "lab/busybox:1";

async fn docker(line: &str) -> String {
    attempt(client("docker", line), "").await.unwrap().trim().into()
}

async fn run(options: &str, script: &str) {
    let mut command = client("docker", &format!("run -d {options} {IMAGE} sh -c"));
    command.arg(script);
    attempt(command, "").await.unwrap();
}

async fn names() -> Vec<String> {
    let mut names: Vec<String> = docker("ps -a --format {{.Names}}").await.lines().map(Into::into).collect();
    names.sort();
    names
}

/// One test, because a prune concerns the whole host.
#[tokio::test]
async fn a_docker_host_is_read_diagnosed_changed_and_pruned() {
    let lab = Lab::on(Orrery::default().with("DOCKER_HOST", docker_host()));
    for name in names().await {
        docker(&format!("rm -f {name}")).await;
    }
    reads(&lab).await;
    faults(&lab).await;
    changes(&lab).await;
    removals(&lab).await;
}

async fn reads(lab: &Lab) {
    let (network, service) =
        (unique("net"), "-l com.docker.compose.project=shop -l com.docker.compose.service");
    docker(&format!("network create {network}")).await;
    let options =
        format!("--name web --network {network} -v data:/data -m 32m -e DB_PASSWORD=hunter2 {service}=web");
    run(&options, "trap exit TERM; echo out; echo err >&2; sleep 1d & wait").await;
    let web = json!({"container_name": "web"});
    let reads = [
        ("list_containers", &json!({}), "\"name\":\"web\""),
        ("inspect_container", &web, "\"DB_PASSWORD\":\"[REDACTED]\""),
        ("get_container_stats", &web, "\"memory_limit\":\"32.0 MiB\""),
        ("get_container_logs", &json!({"container_name": "web", "since": "5m"}), "\"lines\":2"),
        ("docker_compose_status", &json!({"project": "shop"}), "\"service\":\"web\""),
        ("list_images", &json!({}), IMAGE),
        ("list_networks", &json!({}), &network),
        ("inspect_network", &json!({"network_name": network}), "\"name\":\"web\""),
        ("list_volumes", &json!({}), "\"used_by\":[\"web\"]"),
        ("inspect_volume", &json!({"volume_name": "data"}), "/volumes/data/_data"),
        ("system_df", &json!({}), "\"kind\":\"Containers\",\"count\":1,\"unused\":0"),
    ];
    for (tool, args, expected) in reads {
        assert_has!(lab.read(tool, args.clone()).await, expected);
    }
    let id = docker("inspect web --format {{.Id}}").await;
    assert_has!(
        lab.failure("stop_container", json!({"container_name": &id[..8]})).await,
        "Call it by that name"
    );
    docker(&format!("network disconnect {network} web")).await;
    docker(&format!("network rm {network}")).await;
}

async fn faults(lab: &Lab) {
    run("--name looping --restart always", "echo FATAL no config; echo bye; exit 1").await;
    // Docker misses a kill that comes before it has begun to watch for one.
    run(
        "--name greedy -m 8m --memory-swap 8m",
        "until [ -e /tmp/go ]; do sleep 0.1; done; exec tail /dev/zero",
    )
    .await;
    docker("exec -d greedy touch /tmp/go").await;
    run("--name sick --health-cmd false --health-interval 100ms --health-retries 1", "sleep 1d").await;
    run("--name crashed -l com.docker.compose.project=shop -l com.docker.compose.service=db", "exit 3").await;
    run("--name done", "echo error").await;
    let found = |report: &Value| {
        let mut found: Vec<_> = findings(report)
            .map(|one| format!("{} {}", text(&one["cause"]["name"]), text(&one["check"])))
            .collect();
        found.sort();
        println!("{found:?}");
        found
    };
    let expected = [
        "crashed docker.crashed_service",
        "greedy docker.out_of_memory",
        "looping docker.restart_loop",
        "sick docker.unhealthy",
    ];
    let report = eventually("all four are found", async || {
        Some(lab.triage("").await).filter(|report| found(report) == expected)
    })
    .await;
    assert_has!(report["findings"], "FATAL no config", "8.0 MiB");
    lab.orrery.run("snapshot own.gz").await;
    assert_eq!(found(&lab.triage(" --snapshot own.gz").await), expected);
    docker("rm -f looping sick greedy").await;
}

async fn changes(lab: &Lab) {
    let (web, state) = (json!({"container_name": "web"}), async |field| {
        docker(&format!("inspect web --format {{{{.State.{field}}}}}")).await
    });
    let stopped = lab.change("stop_container", web.clone()).await;
    assert_eq!((&*state("Status").await, &stopped["preview"]["can_undo"]), ("exited", &json!(true)));
    lab.change("start_container", web.clone()).await;
    let started = state("StartedAt").await;
    lab.change("restart_container", web).await;
    assert!(state("StartedAt").await > started && state("Status").await == "running");
}

async fn removals(lab: &Lab) {
    let card = lab.propose("prune_containers", json!({})).await;
    assert_has!(card["preview"]["impact"], "Removes crashed", "Removes done");
    docker(&format!("create --name later {IMAGE} true")).await;
    lab.apply(&card).await;
    assert_eq!(names().await, ["later", "web"]);

    let listed = docker("commit -m listed later").await;
    let card = lab.propose("prune_images", json!({})).await;
    let later = docker("commit -m later later").await;
    lab.apply(&card).await;
    let images = docker("images -aq --no-trunc").await;
    assert!(!images.contains(&listed) && images.contains(&later));

    docker(&format!("tag {later} lab/team/app:2")).await;
    assert_has!(lab.failure("remove_image", json!({"image_name": IMAGE})).await, "is used by");
    lab.change("remove_image", json!({"image_name": "lab/team/app:2"})).await;
    assert_eq!(docker("images --format {{.Repository}}:{{.Tag}}").await, IMAGE);
    docker("rm -f later web").await;
}
