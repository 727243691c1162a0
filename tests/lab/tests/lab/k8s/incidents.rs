//! From a bad rollout to its recovery, with nobody asking.

use orrery_testkit::{ScriptedModel, Server, Step};

use super::*;
use crate::chat::Service;

const TOKEN: &str = "a-token-for-the-webhook";

struct Watched {
    ns: Namespace,
    slack: Service,
}

impl Watched {
    async fn new(name: &str) -> Self {
        let (ns, slack) = tokio::join!(Namespace::new(name), Service::start("slack"));
        estate::serve_orders(&ns, "none").await;
        Self { ns, slack }
    }

    fn orrery(&self) -> Orrery {
        // Other tests have their faults in the same cluster, and on its nodes.
        let name = &self.ns.name;
        let plan = json!({"namespaces": [name], "min_interval_seconds": 1, "routes": [{"match": {"namespace": name}, "slack": "COPS"}]});
        let orrery = Orrery::default()
            .with_tokens()
            .with("KUBECONFIG", lab_file("run/k8s/admin.kubeconfig").display());
        self.slack
            .with_socket(orrery)
            .with_file("ORRERY_AUTOMATION_CONFIG", plan)
            .with("ORRERY_WEBHOOK_TOKEN", TOKEN)
    }

    /// Rolls out a bad value, and waits until triage blames that.
    async fn break_it(&self, value: &str) {
        self.ns.kubectl(&format!("set env deployment/web A={value}")).await;
        let is_blamed = async || {
            let report = self.ns.triage(&format!(" --namespace {}", self.ns.name)).await;
            findings(&report)
                .any(|one| one["check"] == "k8s.bad_rollout" && one["title"].to_string().contains(value))
                .then_some(())
        };
        eventually("triage blames the rollout", is_blamed).await;
    }

    /// Tells of alerts about `web` as Alertmanager would.
    async fn alert(&self, server: &Server, numbers: std::ops::Range<u32>) {
        let alert = |n: u32| {
            let labels = json!({"alertname": format!("Kind{}", n % 7), "namespace": self.ns.name, "deployment": "web", "shard": n.to_string()});
            json!({"status": "firing", "labels": labels, "startsAt": jiff::Timestamp::now()})
        };
        let body = json!({"alerts": numbers.map(alert).collect::<Value>()});
        assert_eq!(server.anonymous.bearing(TOKEN).post("/hooks/alertmanager", body).await.0, 202);
    }

    async fn threads(&self) -> usize {
        self.slack
            .messages()
            .await
            .iter()
            .filter(|message| message["thread_ts"].is_null() && message["only_for"].is_null())
            .count()
    }

    async fn value(&self) -> Value {
        self.ns.get("deployment/web").await["spec"]["template"]["spec"]["containers"][0]["env"][0]["value"]
            .take()
    }
}

async fn story(model: Option<ScriptedModel>) {
    let watched = Watched::new(if model.is_some() { "explained" } else { "story" }).await;
    let (Watched { ns, slack }, address) = (&watched, free_address());
    let (name, alertmanager_url) = (&ns.name, format!("http://{address}"));
    ns.kubectl(&format!("create clusterrole {name} --verb=impersonate --resource=users")).await;
    ns.kubectl(&format!("create clusterrolebinding {name} --clusterrole={name} --user=agent")).await;
    ns.kubectl("create rolebinding edit --clusterrole=edit --user=admin@example.com --user=agent").await;
    let (_prometheus, prometheus_url) = estate::prometheus(ns, None, &alertmanager_url).await;
    let orrery = (model.iter().fold(watched.orrery(), Orrery::with_model))
        .with("KUBECONFIG", lab_file("run/k8s/agent.kubeconfig").display())
        .with("ORRERY_IMPERSONATION", "kubernetes")
        .with("PROMETHEUS_URL", prometheus_url)
        .with("ALERTMANAGER_URL", &alertmanager_url);
    let server = orrery.serve().await;
    let hook = json!({"url": format!("{}/hooks/alertmanager", server.anonymous.url()), "http_config": {"authorization": {"credentials": TOKEN}}});
    let config = json!({"route": {"receiver": "orrery", "group_wait": "1s", "group_interval": "1s"}, "receivers": [{"name": "orrery", "webhook_configs": [hook]}]});
    std::fs::write(orrery.home().join("alertmanager.yml"), config.to_string()).unwrap();
    let line = format!(
        "--config.file alertmanager.yml --storage.path alerts --cluster.listen-address= --web.listen-address {address}"
    );
    let _alertmanager =
        client("alertmanager", &line).current_dir(orrery.home()).stderr(Stdio::null()).spawn().unwrap();

    ns.kubectl("set env deployment/web A=<!channel>http://evil.test").await;
    let card = slack.shows(&["Proposed fix", "Waiting for approval"]).await;
    let opening = slack.shows(&["Cause: Deployment", "FATAL cannot parse <!channel>http://evil.test"]).await;
    slack.press("UVIEWER", &card, "Approve").await;
    slack.shows(&["you have the viewer role"]).await;
    assert_ne!(watched.value().await, "1");
    slack.press("UADMIN", &card, "Approve").await;
    assert_eq!(slack.shows(&["Recovered"]).await["thread_ts"], opening["ts"]);
    slack.shows(&["Closed after"]).await;
    slack.shows(&["Approved by admin@example.com", "Verified"]).await;
    if model.is_some() {
        assert_eq!(slack.shows(&["A model's reading", "Roll it back."]).await["thread_ts"], opening["ts"]);
    }

    let cards = slack
        .messages()
        .await
        .iter()
        .filter(|message| text(&message["text"]).contains("Proposed fix"))
        .count();
    assert_eq!(
        (watched.value().await, watched.threads().await, cards),
        ("1".into(), 1, 1),
        "{:#?}",
        slack.messages().await
    );
    let log = std::fs::read_to_string(lab_file("run/k8s/audit.log")).unwrap();
    let writes = log.lines().filter(|line| {
        [name, "/deployments/web", r#""username":"agent""#].iter().all(|part| line.contains(*part))
    });
    let writes = writes.map(|line| serde_json::from_str::<Value>(line).unwrap());
    let writers: Vec<_> = writes
        .filter(|event| event["verb"] != "get" && !text(&event["requestURI"]).contains("dryRun"))
        .map(|mut event| event["impersonatedUser"]["username"].take())
        .collect();
    assert_eq!(writers, ["admin@example.com"]);

    let incidents = orrery.run("incident list --json").await.json(0);
    let id = text(
        &incidents["incidents"]
            .as_array()
            .unwrap()
            .iter()
            .find(|one| one["finding"]["cause"]["namespace"] == **name)
            .unwrap()["id"],
    );
    let timeline = orrery.run(&format!("incident export {id}")).await.stdout;
    let steps = [
        "WebDown",
        "proposed action",
        "viewer@example.com was refused",
        "admin@example.com approved",
        "ended as applied",
        "checked (worked)",
        "Recovered",
    ];
    let from = timeline.find("## Timeline").unwrap();
    assert!(
        steps
            .map(|step| timeline[from..].find(step).unwrap_or_else(|| panic!("{step}: {timeline}")))
            .is_sorted(),
        "{timeline}"
    );
    assert_eq!(orrery.run(&format!("incident snapshot {id} then.gz")).await.stderr, "");
    let then = Orrery::default()
        .run(&format!("triage --json --snapshot {}", orrery.home().join("then.gz").display()))
        .await;
    assert_has!(then.stdout, "WebDown");
    assert!(!then.stdout.contains("hunter2"));
    slack.assert_rules_kept().await;
}

#[tokio::test]
async fn an_alert_becomes_one_card_that_rolls_back_as_the_admin_who_presses_it() {
    story(Some(ScriptedModel::answering(|_| Step::say("Roll it back.")).await)).await;
}

#[tokio::test]
async fn the_same_story_needs_no_model() {
    story(None).await;
}

#[tokio::test]
async fn on_two_replicas_a_storm_is_one_thread_and_a_fix_that_a_controller_reverts_is_not_tried_again() {
    let watched = Watched::new("reverted").await;
    let (Watched { ns, slack }, postgres) = (&watched, replicas::Postgres::new());
    let orrery = postgres.behind(watched.orrery());
    let (server, other) = (orrery.serve().await, orrery.serve().await);
    watched.break_it("oops").await;
    let started = std::time::Instant::now();
    for batch in 0..100 {
        watched.alert(if batch % 2 == 0 { &server } else { &other }, batch * 50..(batch + 1) * 50).await;
    }
    let (card, admin) =
        (slack.shows(&["Revision", "Waiting for approval"]).await, server.user("admin").await);
    let looks = admin.get("/admin/audit?tool=triage&outcome=allowed&limit=1000").await.1["entries"]
        .as_array()
        .unwrap()
        .len();
    assert!(looks as u64 <= started.elapsed().as_secs() + 1, "{looks} looks in {:?}", started.elapsed());

    let controller = async {
        eventually("the fix has landed", async || (watched.value().await == "1").then_some(())).await;
        ns.kubectl("set env deployment/web A=oops").await;
    };
    tokio::join!(slack.press("UADMIN", &card, "Approve"), controller);
    assert_eq!(slack.shows(&["Over to you", "reverted", "What was tried"]).await["thread_ts"], card["ts"]);

    watched.alert(&server, 5000..5001).await;
    let count = async || {
        admin.get("/admin/audit?tool=triage&outcome=success&limit=1000").await.1["entries"]
            .as_array()
            .unwrap()
            .len()
    };
    let before = count().await;
    eventually("it has looked again, and again", async || (count().await > before + 2).then_some(())).await;
    assert_eq!(admin.get("/actions").await.1["actions"].as_array().unwrap().len(), 1);
    assert_eq!((watched.threads().await, watched.value().await), (1, "oops".into()));
    slack.assert_rules_kept().await;
}

#[tokio::test]
async fn auto_approve_heals_on_record_and_only_as_often_as_its_rule_allows() {
    let watched = Watched::new("auto").await;
    let Watched { ns, slack } = &watched;
    let policy = json!({"auto_approve": [{"check": "k8s.bad_rollout", "match": {"namespace": ns.name}, "max_per_hour": 1}]});
    let server = watched.orrery().with_file("ORRERY_POLICY_CONFIG", policy).serve().await;
    watched.break_it("oops").await;
    watched.alert(&server, 0..1).await;
    slack.shows(&["Approved by Orrery (automation) (auto_approve, line 1", "Verified"]).await;
    slack.shows(&["Recovered"]).await;
    let recorded =
        server.user("admin").await.get("/admin/audit?outcome=auto_approved").await.1["entries"].take();
    assert_eq!(
        (watched.value().await, column(&recorded, "tool")),
        ("1".into(), vec!["rollback_deployment".into()])
    );

    ns.workload(
        "Deployment",
        "cart",
        1,
        r#"[ "$A" = 1 ] || { echo "FATAL cannot parse $A"; exit 1; }; sleep 1d"#,
    )
    .await;
    ns.rolled_out("deployment/cart").await;
    ns.kubectl("set env deployment/cart A=wrong").await;
    watched.alert(&server, 1..2).await;
    slack.shows(&["I have not approved it by myself", "allows 1 an hour"]).await;
    assert_eq!(slack.shows(&["cart", "Waiting for approval"]).await["buttons"], json!(["Approve", "Deny"]));
    slack.assert_rules_kept().await;
}

#[tokio::test]
async fn three_rounds_walk_back_through_the_revisions_and_then_hand_over() {
    let watched = Watched::new("rounds").await;
    let Watched { ns, slack } = &watched;
    // Only the first round can go without a person, since its fix does not work.
    let policy = json!({"auto_approve": [{"check": "k8s.*", "match": {}, "max_per_hour": 9}]});
    let server = watched.orrery().with_file("ORRERY_POLICY_CONFIG", policy).serve().await;
    for value in ["bad2", "bad3", "bad4"] {
        ns.kubectl(&format!("set env deployment/web A={value}")).await;
        eventually("it has a revision", async || {
            ns.get("replicasets").await.to_string().contains(value).then_some(())
        })
        .await;
    }
    watched.break_it("bad5").await;
    watched.alert(&server, 0..1).await;

    slack.shows(&["auto_approve", "It did not work"]).await;
    for value in ["bad3", "bad2"] {
        let card = slack.shows(&["next thing to try", value, "Waiting for approval"]).await;
        slack.press("UADMIN", &card, "Approve").await;
        eventually("it is applied", async || (watched.value().await == value).then_some(())).await;
    }
    let handover = slack.shows(&["Three fixes have not cured it"]).await;
    assert_eq!((text(&handover["text"]).matches("It did not work").count(), watched.threads().await), (3, 1));
}

#[tokio::test]
async fn an_expired_card_is_renewed_as_one_and_withdrawn_when_the_fault_clears_by_other_means() {
    let watched = Watched::new("renewed").await;
    let Watched { ns, slack } = &watched;
    let impatient = watched.orrery().with("ORRERY_APPROVAL_TTL_SECONDS", 1);
    let server = impatient.serve().await;
    watched.break_it("oops").await;
    watched.alert(&server, 0..1).await;
    let expired = slack.shows(&["Expired"]).await;
    assert!(server.stop().await);

    let server = impatient.with("ORRERY_APPROVAL_TTL_SECONDS", 900).serve().await;
    let admin = server.user("admin").await;
    slack.say("UVIEWER", &expired["ts"], "@UBOT whoami").await;
    for user in ["UADMIN", "UADMIN2"] {
        slack.press(user, &expired, "Preview again").await;
    }
    slack.shows(&["Asked for by Orrery (automation)"]).await;
    let renewals = async || {
        Some(admin.get("/admin/audit?outcome=pending").await.1["entries"].take())
            .filter(|rows| rows.get(2).is_some())
    };
    eventually("both presses are taken", renewals).await;
    assert_eq!(column(&admin.get("/actions").await.1["actions"], "state"), ["pending", "expired"]);

    ns.kubectl("set env deployment/web A=1").await;
    slack.shows(&["Cleared.", "Monitoring still reports"]).await;
    slack.shows(&["Stale", "the fault has cleared"]).await;
}
