use super::*;

/// A namespace whose one Deployment was broken by its second revision, and that finding.
async fn broken(name: &str) -> (Namespace, Value) {
    let ns = Namespace::new(name).await;
    ns.workload(
        "Deployment",
        "web",
        1,
        r#"[ "$A" = 1 ] && exec sleep 1d; echo "FATAL cannot parse $A"; exit 1"#,
    )
    .await;
    ns.rolled_out("deployment/web").await;
    ns.kubectl("set env deployment/web A=oops").await;
    let has_the_log = |finding: &Value| finding["title"].to_string().contains("cannot parse oops");
    let finding = eventually("triage names it", async || {
        Some(first_finding(&ns, ns.orrery.clone(), "").await).filter(has_the_log)
    })
    .await;
    (ns, finding)
}

async fn first_finding(ns: &Namespace, orrery: Orrery, options: &str) -> Value {
    let output = orrery
        .with("ORRERY_SPECIALISTS", "k8s")
        .run(&format!("triage --json{options} --namespace {}", ns.name))
        .await;
    let findings = output.json(output.code)["findings"].take();
    findings
        .as_array()
        .unwrap()
        .iter()
        .find(|finding| finding["cause"]["namespace"] == ns.name)
        .cloned()
        .unwrap_or_default()
}

#[tokio::test]
async fn a_bad_rollout_is_found_live_and_in_every_kind_of_snapshot_and_its_fix_heals() {
    let (ns, finding) = broken("triage").await;
    assert_eq!(finding["check"], "k8s.bad_rollout");

    let home = ns.orrery.home();
    let take = async || {
        ns.orrery.run(&format!("snapshot own.gz --namespace {}", ns.name)).await;
        let dump = format!("cluster-info dump --namespaces {}", ns.name);
        ns.kubectl(&format!("{dump} --output-directory {}", home.join("folder").display())).await;
        for (file, line) in [
            ("get.json", "get all -o json"),
            ("get.yaml", "get all -o yaml"),
            ("dump.txt", &dump),
            ("dump.yaml", &format!("{dump} -o yaml")),
        ] {
            std::fs::write(home.join(file), ns.kubectl(line).await).unwrap();
        }
        let mut checks = Vec::new();
        for file in ["own.gz", "folder", "get.json", "get.yaml", "dump.txt", "dump.yaml"] {
            checks.push(
                first_finding(&ns, ns.orrery.clone(), &format!(" --snapshot {file}")).await["check"].take(),
            );
        }
        // Between restarts a young crash loop runs for a moment, and may be caught so.
        checks.iter().all(|check| *check == finding["check"]).then_some(())
    };
    eventually("every snapshot shows it", take).await;
    let replayed = Lab::new().orrery.with("ORRERY_SNAPSHOT", home.join("own.gz").display());
    assert_eq!(
        replayed
            .call("get_resources", json!({"kind": "deploy", "name": "web", "namespace": ns.name}))
            .await
            .code,
        0
    );

    ns.change(text(&finding["fix"]["tool"]), finding["fix"]["args"].clone()).await;
    assert_eq!(first_finding(&ns, ns.orrery.clone(), "").await, Value::Null);
}

#[tokio::test]
async fn a_user_of_one_namespace_gets_its_findings_and_the_holes() {
    let (ns, finding) = broken("narrow").await;
    ns.kubectl("create serviceaccount reader").await;
    ns.kubectl(&format!("create rolebinding reader --clusterrole view --serviceaccount {}:reader", ns.name))
        .await;
    let mut kubeconfig: Value = serde_json::from_str(&ns.kubectl("config view --raw -o json").await).unwrap();
    kubeconfig["users"][0]["user"] = json!({"token": ns.kubectl("create token reader").await.trim()});
    kubeconfig["contexts"][0]["context"]["namespace"] = ns.name.as_str().into();
    let orrery = Orrery::default().with("KUBECONFIG", "narrow");
    std::fs::write(orrery.home().join("narrow"), kubeconfig.to_string()).unwrap();

    let seen = async || {
        Some(orrery.run("triage --json").await.json(2))
            .filter(|report| report["findings"][0]["id"] == finding["id"])
    };
    let report = eventually("the reader sees it", seen).await;
    assert_has!(report["coverage_holes"], format!("namespaces other than {}", ns.name), "nodes", "secrets");
}
