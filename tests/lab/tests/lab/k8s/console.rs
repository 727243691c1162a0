//! Sets the stage for the browser's tests: real Keycloak, a real cluster, and a scripted model.

use orrery_testkit::{ScriptedModel, Step};

use super::*;

const HOSTILE: &str = "<script>window.ran=1</script><img src=/leak onerror=window.ran=1> ![x](/leak) [y](javascript:window.ran=1)";

fn model(namespace: String) -> impl Fn(&orrery_testkit::Received) -> Step {
    move |request| {
        let last = request.body["messages"].as_array().unwrap().last().unwrap();
        let said = text(&last["content"]);
        match said.rsplit("\n\n").nth(1).unwrap_or_default() {
            _ if last["role"] == "tool" && said.contains("access_denied") => {
                Step::say("I may not do that for you.")
            }
            _ if last["role"] == "tool" => Step::say(&format!(
                "## Pods\n\n**web** is running.\n\n| Pod | Ready |\n|:-:|--|\n| web | yes |\n\nIts log says: {HOSTILE}"
            )),
            "Scale web to 2" => {
                Step::call("scale_deployment", json!({"namespace": namespace, "name": "web", "replicas": 2}))
            }
            "Think for ever" => Step::Stall,
            _ => Step::calls([
                ("list_pods", json!({"namespace": namespace})),
                ("get_pod_logs", json!({"namespace": namespace, "pod_name": "hostile"})),
            ]),
        }
    }
}

#[tokio::test]
async fn the_console_works_in_a_browser() {
    let namespace = Namespace::with_web("console", 1).await;
    let container = json!({"name": "app", "image": "localhost/busybox:1", "command": ["sh", "-c", format!("echo '{HOSTILE}'; echo done; sleep 1d")]});
    namespace
        .create(
            "v1",
            "Pod",
            "hostile",
            json!({"spec": {"terminationGracePeriodSeconds": 0, "containers": [container]}}),
        )
        .await;
    namespace.kubectl("wait --for=condition=Ready pod/hostile --timeout=120s").await;

    let model = ScriptedModel::answering(model(namespace.name.clone())).await;
    let orrery = (keycloak::trusting(Lab::new().orrery, "lab").with_model(&model))
        .with_file("ORRERY_POLICY_CONFIG", "rules: [{match: {tool: scale_*}, approvals: 2}]")
        .with("ORRERY_CONSOLE_ENVIRONMENT", "lab")
        .with("ORRERY_ADMIN_EDITING", true);
    let brief =
        keycloak::trusting(Orrery::default(), "lab").with("ORRERY_CONSOLE_OIDC_CLIENT_ID", "console-brief");
    let servers = [orrery.serve().await, brief.with("JWT_LEEWAY_SECONDS", 0).serve().await];

    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../browser");
    let mut playwright = Command::new(format!("{folder}/node_modules/.bin/playwright"));
    playwright.arg("test").current_dir(folder).env_clear().kill_on_drop(true).envs([
        ("PATH", format!("{}:/usr/bin:/bin", lab_file("bin").display())),
        ("HOME", orrery.home().display().to_string()),
        ("ORRERY_LAB_DIR", lab_file("").display().to_string()),
        ("ORRERY_BINARY", Orrery::binary().display().to_string()),
        ("CONSOLE_URL", servers[0].anonymous.url().into()),
        ("BRIEF_CONSOLE_URL", servers[1].anonymous.url().into()),
    ]);
    attempt(playwright, "").await.unwrap_or_else(|report| panic!("{report}"));

    // The browser scaled it, and then undid that.
    assert_eq!(namespace.get("deployment/web").await.pointer("/spec/replicas"), Some(&json!(1)));
    assert_eq!(namespace.get("deployment/web").await["metadata"]["generation"], 3);
}
