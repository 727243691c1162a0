//! Walks the catalog and the router, so that nothing can be added without its refusal being tested.

use std::fmt::Write;

use orrery_testkit::closed_port;

use super::*;

/// Valid arguments for any tool.
fn sample(tool: &Value) -> Value {
    let required = tool["parameters"]["required"].as_array().into_iter().flatten().map(text);
    let value = |name: &str| match text(&tool["parameters"]["properties"][name]["type"]) {
        _ if name == "matchers" => json!([{"name": "a", "value": "b"}]),
        _ if name == "start" => json!("1h"),
        _ if name == "url" => json!("https://example.com"),
        "string" => json!("compression.type"),
        "array" => json!(["a"]),
        "object" => json!({"spec": {}}),
        _ => json!(1),
    };
    required.map(|name| (name, value(name))).collect()
}

#[tokio::test]
async fn every_tool_role_and_autonomy_level_is_decided_as_the_table_says() {
    let (_port, broker) = closed_port();
    let mut rig = Rig::new([]).await;
    rig.orrery = with_every_target(rig.orrery, &format!("http://{broker}"));
    let catalog = rig.orrery.run("tools --json").await.json(0);
    let tools =
        catalog["agents"].as_array().unwrap().iter().flat_map(|agent| agent["tools"].as_array().unwrap());
    let mut calls: Vec<_> =
        tools.map(|tool| (text(&tool["name"]).to_owned(), tool, sample(tool), String::new())).collect();
    let scaling = calls.iter().find(|call| call.0 == "scale_deployment").unwrap().1;
    calls.push(("scale_deployment to 0".into(), scaling, to(0), String::new()));

    let mut heading = String::new();
    for level in ["L2", "L3", "L4"] {
        let server = rig.orrery.clone().with("ORRERY_AUTONOMY_LEVEL", level).serve().await;
        let auditor = server.user("admin").await;
        for role in ["viewer", "operator", "admin"] {
            write!(heading, "{:<13}", format!("{level} {role}")).unwrap();
            let user = server.user(role).await;
            for (_, tool, args, row) in &mut calls {
                let (name, before) = (text(&tool["name"]), rig.cluster.world().requests);
                let (status, answer) = user.post(&format!("/tools/{name}"), args.clone()).await;
                // Only the gate's own complaints start with the tool's name, and they come before any decision.
                assert!(
                    !answer["message"].as_str().unwrap_or_default().starts_with(&format!("{name}:")),
                    "{answer}"
                );
                assert!(
                    status != 403 || rig.cluster.world().requests == before,
                    "{name} reached the cluster"
                );
                let recorded =
                    auditor.get(&format!("/admin/audit?limit=1&tool={name}")).await.1["entries"][0].take();
                let outcome = text(&answer["status"]).replace("confirmation_required", "pending");
                assert_eq!((text(&recorded["role"]), text(&recorded["outcome"])), (role, &*outcome));
                let decision = match text(&answer["status"]) {
                    "access_denied" => "denied",
                    "blocked" => "blocked",
                    _ if tool["guard"] == "read" => "runs",
                    _ => "asks",
                };
                write!(row, "{decision:<13}").unwrap();
            }
        }
    }
    let rows = calls.iter().map(|(label, _, _, row)| format!("{label:<30}{}\n", row.trim_end()));
    generated::check(
        "docs/decisions.txt",
        &format!("{:<30}{}\n{}", "", heading.trim_end(), rows.collect::<String>()),
    );
}

#[tokio::test]
async fn every_route_but_health_refuses_a_missing_or_foreign_token() {
    let server = Orrery::default().with_tokens().serve().await;
    let foreign = Orrery::default().with_tokens().with("JWT_SECRET", "another-secret-of-at-least-32-bytes");
    let foreign = foreign.run("token --subject a --role admin").await.stdout;

    for route in orrery_api::routes() {
        let expected = if matches!(route.path, "/healthz" | "/readyz" | "/openapi.json") { 200 } else { 401 };
        let request = || server.anonymous.request(route.method.clone(), &route.path.replace(['{', '}'], ""));
        for request in [request(), request().bearer_auth(foreign.trim())] {
            assert_eq!(request.send().await.unwrap().status(), expected, "{}", route.path);
        }
    }
}
