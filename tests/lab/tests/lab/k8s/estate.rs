//! One fault, seen by four systems.

use orrery_testkit::Method;

use super::*;

/// A Prometheus that scrapes the namespace's Service through the API server, and alerts when it cannot.
pub(super) async fn prometheus(
    ns: &Namespace,
    group: Option<&str>,
    alertmanager: &str,
) -> (tokio::process::Child, String) {
    let (home, address) = (ns.orrery.home(), free_address());
    let down = json!({"alert": "WebDown", "expr": "up == 0", "labels": {"severity": "critical"}});
    let stalled = |group| json!({"alert": "OrdersStalled", "expr": "max by (namespace) (up) == 0", "labels": {"consumergroup": group}});
    let rules = json!({"groups": [{"name": "web", "rules": Value::from_iter(std::iter::once(down).chain(group.map(stalled)))}]});
    let config = json!({
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": ["rules.yml"],
        "alerting": {"alertmanagers": [{"static_configs": [{"targets": [alertmanager.trim_start_matches("http://")]}]}]},
        "scrape_configs": [{
            "job_name": "shop", "scheme": "https", "tls_config": {"ca_file": lab_file("run/k8s/ca.crt")},
            "authorization": {"credentials_file": lab_file("run/k8s/admin.token")},
            "metrics_path": format!("/api/v1/namespaces/{}/services/web:8080/proxy/metrics", ns.name),
            "static_configs": [{"targets": ["127.0.0.1:6443"], "labels": {"namespace": ns.name, "service": "web"}}],
        }],
    });
    std::fs::write(home.join("rules.yml"), rules.to_string()).unwrap();
    std::fs::write(home.join("prometheus.yml"), config.to_string()).unwrap();
    let mut command = client(
        "prometheus",
        &format!("--config.file prometheus.yml --storage.tsdb.path tsdb --web.listen-address {address}"),
    );
    (command.current_dir(home).stderr(Stdio::null()).spawn().unwrap(), format!("http://{address}"))
}

/// A Deployment, `web`, that serves metrics until its `A` is changed.
pub(super) async fn serve_orders(ns: &Namespace, group: &str) {
    let script = r#"[ "$A" = 1 ] || { echo "FATAL cannot parse $A"; exit 1; }; echo 'orders 1' >/tmp/metrics; exec httpd -fp 8080 -h /tmp"#;
    ns.workload("Deployment", "web", 0, script).await;
    ns.kubectl(r#"patch deployment/web -p {"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}"#)
        .await;
    ns.kubectl(&format!("set env deployment/web CONSUMER_GROUP={group}")).await;
    ns.kubectl("scale deployment/web --replicas 1").await;
    ns.kubectl("expose deployment/web --port 8080").await;
    ns.rolled_out("deployment/web").await;
}

#[tokio::test]
async fn a_bad_rollout_with_its_lag_alerts_and_dead_target_is_one_finding_and_a_yellow_index_another() {
    let mut ns = Namespace::new("estate").await;
    let group = crate::kafka::group(&crate::kafka::topic("estate").await, 1).await;
    serve_orders(&ns, &group).await;
    crate::elasticsearch::send(Method::PUT, &format!("/{}", ns.name), Value::Null).await;
    let (_prometheus, url) = prometheus(&ns, Some(&group), ALERTMANAGER).await;
    ns.lab.orrery = ns
        .lab
        .orrery
        .clone()
        .with("PROMETHEUS_URL", url)
        .with("ALERTMANAGER_URL", ALERTMANAGER)
        .with("ELASTICSEARCH_URL", OPENSEARCH);
    let scraped = async || {
        eventually("it is scraped", async || {
            ns.orrery
                .call("query_prometheus", json!({"query": "orders and up == 1"}))
                .await
                .stdout
                .contains("orders")
                .then_some(())
        })
        .await
    };
    scraped().await;

    ns.kubectl("set env deployment/web A=oops").await;
    // Other tests have their faults in the same servers.
    let own = async |options: &str| {
        let report = ns.triage(&format!(" --namespace {}{options}", ns.name)).await;
        findings(&report)
            .filter(|one| {
                one["severity"] != "info"
                    && [&ns.name, &group].iter().any(|name| one["cause"].to_string().contains(*name))
            })
            .cloned()
            .collect::<Vec<_>>()
    };
    let is_joined = |found: &Vec<Value>| {
        found.len() == 2
            && [&*group, "WebDown", "OrdersStalled", "ScrapeTarget"]
                .iter()
                .all(|effect| found[0]["affected"].to_string().contains(effect))
    };
    let found = eventually("it is all one finding", async || {
        Some(own("").await).filter(|found| is_joined(found) && found[0]["fix"].is_object())
    })
    .await;
    assert_eq!(
        found.iter().map(|one| text(&one["cause"]["kind"])).collect::<Vec<_>>(),
        ["Deployment", "Index"]
    );
    let replayed = async || {
        ns.orrery.run(&format!("snapshot own.gz --namespace {}", ns.name)).await;
        is_joined(&own(" --snapshot own.gz").await).then_some(())
    };
    eventually("a snapshot shows the same", replayed).await;

    ns.change(text(&found[0]["fix"]["tool"]), found[0]["fix"]["args"].clone()).await;
    scraped().await;
    crate::elasticsearch::send(Method::DELETE, &format!("/{}", ns.name), Value::Null).await;
}

#[tokio::test]
async fn a_target_is_reached_through_a_proxy_with_a_private_authority_a_token_and_a_path() {
    let ns = Namespace::new("proxied").await;
    let script = "mkdir -p /tmp/api/v2; echo [] >/tmp/api/v2/silences; exec httpd -fp 8080 -h /tmp";
    ns.workload("Deployment", "web", 1, script).await;
    ns.kubectl("expose deployment/web --port 8080").await;
    let url = format!("https://127.0.0.1:6443/api/v1/namespaces/{}/services/web:8080/proxy", ns.name);
    let token = std::fs::read_to_string(lab_file("run/k8s/admin.token")).unwrap();
    let distrustful =
        Orrery::default().with("ALERTMANAGER_URL", url).with("ALERTMANAGER_BEARER_TOKEN", token);
    assert_has!(distrustful.call("get_silences", json!({})).await.stdout, "certificate");
    let orrery = distrustful.with("ALERTMANAGER_CA_CERTS", lab_file("run/k8s/ca.crt").display());
    eventually("it answers", async || (orrery.call("get_silences", json!({})).await.code == 0).then_some(()))
        .await;
}
