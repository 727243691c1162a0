use orrery_testkit::{Method, ScriptedModel, Step};

use super::*;

fn lab() -> Lab {
    Lab::on(Orrery::default().with("PROMETHEUS_URL", PROMETHEUS).with("ALERTMANAGER_URL", ALERTMANAGER))
}

#[tokio::test]
async fn prometheus_is_queried_and_its_dead_targets_and_failing_rules_are_found() {
    let (lab, name, (_port, dead)) = (lab(), unique("job"), orrery_testkit::closed_port());
    let rule = name.replace('-', "_");
    // Two series that lose the one label in which they differ.
    let clash = r#"label_replace({__name__=~"up|scrape_duration_seconds", job="self"}, "a", "b", "", "")"#;
    let files = [
        (
            format!("targets/{name}.json"),
            json!([{"targets": [dead], "labels": {"job": name, "namespace": name}}]),
        ),
        (
            format!("rules/{name}.yml"),
            json!({"groups": [{"name": name, "rules": [{"record": rule, "expr": clash}]}]}),
        ),
    ];
    files.iter().for_each(|(file, content)| {
        std::fs::write(lab_file("run/prometheus").join(file), content.to_string()).unwrap()
    });
    User::at(PROMETHEUS).request(Method::POST, "/-/reload").send().await.unwrap();

    let own = |report: &Value| {
        findings(report)
            .filter(|finding| finding["cause"].to_string().contains(&name))
            .map(|finding| text(&finding["check"]).to_owned())
            .collect::<Vec<_>>()
    };
    let report = eventually("both are found", async || {
        Some(lab.triage("").await).filter(|report| own(report).len() == 2)
    })
    .await;
    assert_has!(json!(own(&report)), "observability.target_down", "observability.failing_rule");
    assert!(!report.to_string().contains("Watchdog"));
    assert_has!(lab.read("get_prometheus_targets", json!({})).await, name, "connection refused");
    assert_has!(lab.read("get_prometheus_rules", json!({})).await, rule, "same labelset", "vector(1)");
    assert_has!(lab.read("get_prometheus_alerts", json!({})).await, "Watchdog", "heartbeat");
    assert_has!(lab.read("query_prometheus", json!({"query": "up{job=\"self\"} * 41 + 1"})).await, "42");
    assert_has!(
        lab.read("list_prometheus_metrics", json!({"match": "tsdb_head"})).await,
        "prometheus_tsdb_head_series"
    );
    assert_has!(lab.read("get_prometheus_metadata", json!({"metric": "go_goroutines"})).await, "gauge");
    assert_has!(lab.failure("query_prometheus", json!({"query": "up{"})).await, "parse error");

    files.iter().for_each(|(file, _)| std::fs::remove_file(lab_file("run/prometheus").join(file)).unwrap());
    User::at(PROMETHEUS).request(Method::POST, "/-/reload").send().await.unwrap();
}

#[tokio::test]
async fn a_range_is_drawn_for_the_person_and_summed_up_for_the_model() {
    let step = json!({"query": "vector(time() >= bool 1700001800) * 90 + 10", "start": "1700000000", "end": "1700003600", "step": "60"});
    let model =
        ScriptedModel::playing([Step::call("query_prometheus_range", step), Step::say("It rose.")]).await;
    assert_has!(lab().orrery.with_model(&model).run("ask graph it").await.stdout, "▁▁█", "10 to 100");
    let summary = model.requests()[1].results()[0].to_string();
    assert!(summary.contains("2023-11-14T22:43:20Z") && !summary.contains("points"), "{summary}");
}

#[tokio::test]
async fn a_silence_mutes_exactly_the_alerts_that_its_preview_lists() {
    let (lab, team, alertmanager) = (lab(), unique("team"), User::at(ALERTMANAGER));
    let alerts = ["db-1", "db-2", "my-db-3", "web"]
        .map(|host| json!({"labels": {"alertname": "Full", "namespace": team, "host": host}}));
    alertmanager.request(Method::POST, "/api/v2/alerts").json(&alerts).send().await.unwrap();
    let muted = async || {
        let all =
            alertmanager.get(&format!("/api/v2/alerts?active=false&filter=namespace%3D%22{team}%22")).await.1;
        let mut hosts: Vec<_> = all
            .as_array()
            .unwrap()
            .iter()
            .filter(|alert| alert["status"]["state"] == "suppressed")
            .map(|alert| text(&alert["labels"]["host"]).to_owned())
            .collect();
        hosts.sort();
        hosts
    };
    assert_has!(lab.read("get_active_alerts", json!({})).await, "my-db-3");
    assert_has!(lab.read("get_alert_groups", json!({})).await, "alertname=Full");

    let matchers =
        json!([{"name": "namespace", "value": team}, {"name": "host", "value": "db-.", "isRegex": true}]);
    let card = lab.propose("create_silence", json!({"matchers": matchers, "comment": "resizing"})).await;
    let listed = card["preview"]["impact"].to_string();
    assert_eq!(
        ["=db-1", "=db-2", "=my-db-3", "=web"].map(|host| listed.contains(host)),
        [true, true, false, false]
    );
    let silence = lab.apply(&card).await;
    assert_eq!(muted().await, ["db-1", "db-2"]);
    let report = lab.triage(&format!(" --namespace {team}")).await.to_string();
    assert!(report.contains("and 1 more alike") && !report.contains("=db-1"), "{report}");

    lab.undo(&silence).await;
    assert!(muted().await.is_empty());
    lab.change("create_silence", json!({"matchers": matchers, "comment": team})).await;
    let silences = lab.read("get_silences", json!({})).await;
    let own = silences["silences"]
        .as_array()
        .unwrap()
        .iter()
        .find(|one| text(&one["comment"]).contains(&team))
        .unwrap();
    let ended = lab.change("delete_silence", json!({"silence_id": own["id"]})).await;
    assert!(muted().await.is_empty());
    lab.undo(&ended).await;
    assert_eq!(muted().await.len(), 2);
}

#[tokio::test]
async fn lokis_lines_are_paged_past_its_limit_within_one_tenant() {
    let (_loki, url) = stand_in("loki").await;
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos() - 60_000_000_000;
    // Three to an instant, so that a page ends inside one.
    let values: Vec<_> =
        (0..12_000).map(|n| json!([(now + n / 3).to_string(), format!("line {n}")])).collect();
    let push = User::at(&url).request(Method::POST, "/loki/api/v1/push").header("x-scope-orgid", "shop");
    push.json(&json!({"streams": [{"stream": {"app": "cart"}, "values": values}]})).send().await.unwrap();

    let lab = Lab::on(Orrery::default().with("LOKI_URL", &url).with("LOKI_TENANT", "shop"));
    let all = lab.read("query_loki_logs", json!({"query": "{app=\"cart\"}", "limit": 20_000})).await;
    assert_eq!(text(&all["logs"]).lines().collect::<std::collections::HashSet<_>>().len(), 12_000);
    assert_has!(
        lab.read("query_loki_range", json!({"query": "{app=\"cart\"} |= \"line 777\""})).await,
        "line 7771"
    );
    assert_has!(lab.read("get_loki_labels", json!({})).await, "app");
    assert_has!(lab.read("get_loki_label_values", json!({"label": "app"})).await, "cart");
    let other = Lab::on(lab.orrery.clone().with("LOKI_TENANT", "other"));
    assert!(!other.read("get_loki_label_values", json!({"label": "app"})).await.to_string().contains("cart"));
}
