//! Triage, on snapshots recorded in the lab.

use std::path::PathBuf;

use super::*;

pub(super) fn recording(file: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(file)
}

pub(super) fn on_the_incident() -> Orrery {
    Orrery::default().with("ORRERY_SNAPSHOT", recording("demo/incident.json.gz").display())
}

/// The findings above `info`.
pub(super) fn incidents(report: &Value) -> Vec<&Value> {
    report["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] != "info").collect()
}

fn meets(finding: &Value, expected: &Value) -> bool {
    let cause = &finding["cause"];
    let is_among = |field: &str| text(&expected[field]).split('|').any(|allowed| cause[field] == allowed);
    let words =
        [vec![text(&finding["title"]).to_owned()], column(&finding["evidence"], "text")].concat().join("\n");
    let detail = regex::Regex::new(&format!("(?i){}", text(&expected["detail"]))).unwrap();
    is_among("kind")
        && is_among("name")
        && (cause["namespace"] == expected["namespace"] || cause["kind"] == "Namespace")
        && detail.is_match(&words)
}

#[tokio::test]
async fn every_recorded_fault_is_one_finding_and_nothing_else_is() {
    let files = std::fs::read_dir(recording("tests/recorded"))
        .unwrap()
        .map(|entry| entry.unwrap().path().display().to_string());
    let batches: Vec<_> = files.filter_map(|file| Some(file.strip_suffix(".json.gz")?.to_owned())).collect();
    assert!(!batches.is_empty());
    for batch in batches {
        let report = Orrery::default()
            .pipe(&["triage", "--json", "--snapshot", &format!("{batch}.json.gz")], "")
            .await;
        let report: Value = serde_json::from_str(&report.stdout).unwrap();
        let cases: Vec<Value> =
            serde_json::from_slice(&std::fs::read(format!("{batch}.expected.json")).unwrap()).unwrap();
        let mut unclaimed = incidents(&report);
        for (case, expected) in cases
            .iter()
            .flat_map(|case| case["expects"].as_array().unwrap().iter().map(move |expected| (case, expected)))
        {
            let found = unclaimed.iter().position(|finding| meets(finding, expected));
            unclaimed.remove(found.unwrap_or_else(|| panic!("{batch}: {} wants {expected}", case["case"])));
        }
        assert_eq!(column(&json!(unclaimed), "title"), [""; 0], "{batch}");
    }
}

#[tokio::test]
async fn a_bad_rollout_and_the_lag_that_it_causes_are_one_finding() {
    let report = on_the_incident().run("triage --json").await.json(0);
    let [finding] = incidents(&report)[..] else { panic!("{report}") };

    assert_eq!(
        [&report["severity"], &report["outcome"], &finding["check"]],
        ["critical", "complete", "k8s.bad_rollout"]
    );
    assert_eq!(
        finding["cause"],
        json!({"system": "k8s", "cluster": "lab", "kind": "Deployment", "namespace": "shop", "name": "cart"})
    );
    assert!(column(&finding["affected"], "name").contains(&"cart-events".into()));
    assert_has!(finding["evidence"], "cannot resolve db-primry", "KAFKA_GROUP_ID=cart-events");
    assert_eq!(
        finding["fix"],
        json!({"tool": "rollback_deployment", "args": {"name": "cart", "namespace": "shop", "revision": 1}})
    );
    assert_eq!(on_the_incident().run("triage --json").await.json(0), report);
}

#[tokio::test]
async fn what_could_not_be_looked_at_is_never_healthy() {
    let fixed = || Orrery::default().with("ORRERY_SNAPSHOT", recording("demo/fixed.json.gz").display());
    assert_eq!(fixed().run("triage --json --fail-on degraded").await.json(0)["severity"], "healthy");
    assert_eq!(on_the_incident().run("triage --fail-on critical").await.code, 3);

    let (_port, nobody) = orrery_testkit::closed_port();
    for (orrery, line, why) in [
        (Orrery::default(), "triage --json", "No system is configured"),
        (
            Orrery::default().with_clusters(&[("prod", &format!("http://{nobody}"))]),
            "triage --json",
            "Cannot reach",
        ),
        (fixed().with("ORRERY_DISABLED_TOOLS", "k8s.list_pods"), "triage --json", "ORRERY_DISABLED_TOOLS"),
        (
            fixed().with("ORRERY_DISABLED_TOOLS", "kafka.rank_consumer_lag"),
            "triage --json",
            "ORRERY_DISABLED_TOOLS",
        ),
        (fixed(), "triage --json --namespace shpo", "no such namespace"),
    ] {
        let report = orrery.run(line).await.json(2);
        assert_eq!([&report["severity"], &report["outcome"]], ["unknown", "incomplete"], "{why}");
        assert_has!(report["coverage_holes"], why);
    }
}

#[tokio::test]
async fn an_explanation_is_one_model_call_and_its_failure_loses_nothing() {
    let model = ScriptedModel::playing([Step::say("A typo.")]).await;
    let orrery = on_the_incident().with_model(&model);
    assert_eq!(orrery.run("triage --explain --json").await.json(0)["explanation"], "A typo.");
    assert_eq!(model.calls(), 1);
    assert_has!(model.requests()[0].body, "db-primry");

    assert_has!(orrery.run("triage --explain").await.stdout, "db-primry", "There is no explanation");
}

#[tokio::test]
async fn the_model_can_call_triage() {
    let model = ScriptedModel::playing([
        Step::call("triage", json!({"namespace": "shop"})),
        Step::say("It is cart."),
    ])
    .await;
    on_the_incident().with_model(&model).run("ask what is wrong?").await;
    assert_eq!(model.requests()[1].results()[0]["result"]["findings"][0]["cause"]["name"], "cart");
}

#[tokio::test]
async fn a_fix_is_an_ordinary_action_and_on_a_snapshot_says_that_it_is_not_real() {
    let server = on_the_incident().with_tokens().serve().await;
    let (viewer, admin) = (server.user("viewer").await, server.user("admin").await);
    assert_has!(viewer.post("/triage", json!({"fix": true})).await.1["notes"], "needs the admin role");

    let report = admin.post("/triage", json!({"fix": true})).await.1;
    assert_eq!(report["actions"][0]["finding_id"], report["findings"][0]["id"]);
    assert_has!(report["actions"][0]["preview"], "edits a copy in memory", "db-primary");
    admin.decide(raised(&report), "approve").await;
    admin.await_action(raised(&report), "/verification/outcome", "unobserved").await;

    let deployment = admin
        .post("/tools/get_resources", json!({"kind": "deploy", "name": "cart", "namespace": "shop"}))
        .await
        .1;
    assert_has!(deployment["result"]["object"]["spec"], "db-primary");
    assert_eq!(column(&viewer.get("/triage/runs").await.1["runs"], "severity"), ["critical"]);
}

#[tokio::test]
async fn an_operator_mutes_a_finding_for_everyone_and_on_record() {
    let server = on_the_incident().with_tokens().serve().await;
    let (viewer, operator) = (server.user("viewer").await, server.user("operator").await);
    let id = operator.post("/triage", Value::Null).await.1["findings"][0]["id"].take();
    let mute = |duration| format!("/mute {} {duration} Being fixed", text(&id));
    assert_eq!(viewer.chat(NEW, &mute("1d")).await["status"], "access_denied");

    operator.chat(NEW, &mute("1d")).await;
    assert_has!(viewer.chat(NEW, "/triage").await["response"], "0 faults", "1 muted");
    assert_has!(
        server.user("admin").await.get("/admin/audit?outcome=muted").await.1,
        "Being fixed",
        "operator-1"
    );

    operator.chat(NEW, &mute("0s")).await;
    assert_has!(viewer.chat(NEW, "/triage").await["response"], "db-primry");
}

#[tokio::test]
async fn the_demo_tells_its_whole_story_with_no_set_up() {
    let orrery = Orrery::default();
    let script = "/triage\n/fix\n/role admin\n/fix\nyes\n/triage\n/undo\nyes\n/triage\n/audit\nWhy?\n";
    let output = orrery.pipe(&["demo", "--terminal"], script).await;

    let mut rest = output.stdout.as_str();
    for next in [
        "This is a recording",
        "Critical: 1 fault",
        "needs the admin role",
        "+ spec.template.spec.containers[app].env[DB_HOST].value: db-primary",
        "second recording",
        "Healthy: 0 faults",
        "brings the fault back",
        "Critical: 1 fault",
        "access_denied",
        "approved",
    ] {
        rest =
            rest.split_once(next).unwrap_or_else(|| panic!("no {next:?} in its place: {}", output.stdout)).1;
    }
    assert_has!(output.stderr, "No model is configured");
    assert_eq!(std::fs::read_dir(orrery.home()).unwrap().count(), 0);
}
