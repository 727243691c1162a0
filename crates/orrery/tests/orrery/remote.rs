//! The terminal's commands with `--server`, and the API's description.

use super::*;

#[tokio::test]
async fn each_command_works_against_a_server_as_the_holder_of_the_token() {
    let rig = Rig::new([Step::call("list_pods", json!({})), Step::say("One pod.")]).await;
    let (server, admin) = rig.serve().await;
    let run = async |user: &User, line: &str| {
        Orrery::default()
            .with("ORRERY_TOKEN", user.token())
            .run(&format!("{line} --server {}", user.url()))
            .await
    };
    let viewer = server.user("viewer").await;
    assert_eq!(run(&viewer, "ask what runs").await.stdout.trim(), "One pod.");
    assert_eq!(run(&viewer, "call list_pods --json").await.json(0)["result"]["count"], 1);
    assert_eq!(
        run(&viewer, "call scale_deployment name=web replicas=3 --json").await.json(3)["status"],
        "access_denied"
    );
    assert_has!(run(&viewer, "call list_pod").await.stderr, "Did you mean list_pods?");
    assert_has!(run(&viewer, "tools --role admin").await.stderr, "your role is your token's");
    assert_has!(run(&server.anonymous, "tools").await.stderr, "ORRERY_TOKEN");

    let action =
        run(&admin, "call scale_deployment name=web replicas=3 --json").await.json(4)["action"].take();
    let id = text(&action["action_id"]);
    assert_eq!(
        run(&admin, &format!("actions approve {id} --json")).await.json(0)["verification"]["outcome"],
        "worked"
    );
    assert_eq!(run(&admin, &format!("actions undo {id}")).await.code, 4);
    let head = run(&admin, "audit head").await.stdout;
    let expected = [
        ("actions list --state applied", id),
        ("tools", "scale_deployment"),
        ("catalog show", "k8s"),
        ("triage", "could be checked"),
        ("triage --history", "time_utc"),
        ("snapshot saved.gz", "Saved"),
        ("doctor", "requires signed tokens"),
        ("audit export --outcome applied", id),
        (&format!("audit verify --head {}", head.trim()), "intact"),
        ("policy explain list_pods --role viewer", "It would run."),
    ];
    for (line, shown) in expected {
        assert_has!(run(&admin, line).await.stdout.to_lowercase(), shown.to_lowercase());
    }
    assert_eq!(run(&viewer, "audit list").await.code, 3);
}

#[tokio::test]
async fn a_token_is_not_sent_in_the_clear() {
    let sent = Orrery::default().with("ORRERY_TOKEN", "t").run("tools --server http://unused.invalid").await;
    assert_has!(sent.stderr, "takes an https URL");
}

#[tokio::test]
async fn the_description_has_every_route_and_real_answers_fit_it() {
    let rig = Rig::new([]).await;
    let (server, admin) = rig.serve().await;
    let document = server.anonymous.get("/openapi.json").await.1;
    let id = admin.propose("scale_deployment", to(3)).await;
    let session = admin.chat(NEW, "/triage").await["session_id"].take();

    for route in orrery_api::routes() {
        let path =
            route.path.replace("{id}", if route.path.starts_with("/session") { text(&session) } else { &id });
        let operation = &document["paths"][route.path][route.method.as_str().to_lowercase()];
        let (status, answer) =
            admin.send(route.method.clone(), &path.replace("{name}", "list_pods"), Value::Null).await;
        let response =
            operation["responses"].get(status.to_string()).unwrap_or(&operation["responses"]["default"]);
        assert!(response.is_object(), "{path} gave {status}");
        if let Some(schema) = response["content"]["application/json"].get("schema") {
            let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
            compiler
                .add_resource("answer.json", json!({"allOf": [schema], "components": document["components"]}))
                .unwrap();
            let schema = compiler.compile("answer.json", &mut schemas).unwrap();
            schemas.validate(&answer, schema).unwrap_or_else(|error| panic!("{path}: {error:#}"));
        }
    }
}
