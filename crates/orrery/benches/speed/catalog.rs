//! A catalog of 50 MCP servers and 2,000 tools, and calls to one of them.

use orrery_testkit::{Method, Orrery, ScriptedMcp};
use serde_json::{Value, json};

use crate::measure::{median_ms, memory_mib, report};

pub(crate) async fn run() {
    let child = ScriptedMcp::new("child");
    let names: Vec<_> = (0..40).map(|n| format!("find_thing{n}")).collect();
    child.offer(names.iter().map(|name| {
        let mut tool = ScriptedMcp::tool(name, &"Finds things, by any of several fields. ".repeat(5));
        for field in 0..6 {
            tool["inputSchema"]["properties"][format!("field{field}")] =
                json!({"type": "string", "description": "One of the fields to find a thing by"});
        }
        tool
    }));
    let entry = |n| {
        child.entry(json!({"name": format!("team{n}"), "tools": names, "read_only": names, "confirm": []}))
    };
    let orrery = Orrery::default().with_tokens().with("ORRERY_ADMIN_EDITING", true);
    let orrery =
        orrery.with_file("ORRERY_MCP_CONFIG", json!({"servers": (0..50).map(entry).collect::<Value>()}));

    let first = orrery.serve().await;
    let admin = first.user("admin").await;
    let is_whole = async || admin.get("/admin/catalog").await.1["tools"].get(1999).map(drop);
    orrery_testkit::eventually("every server is listed", is_whole).await;
    first.stop().await;
    let started = child.starts().len();

    let start = median_ms(11, async || drop(orrery.serve().await)).await;
    report("serve with 2,000 stored tools: start", start, "ms", Some(200.0));
    let server = orrery.serve().await;
    report("  idle memory", memory_mib(server.pid(), "VmRSS:"), "MiB", None);
    let (admin, mut version) = (server.anonymous.holding(&admin), 0..);
    let save = async || {
        let draft = json!({"version": version.next(), "disabled_specialists": [], "agents": []});
        assert_eq!(
            admin.request(Method::PUT, "/admin/catalog").json(&draft).send().await.unwrap().status(),
            200
        );
    };
    report("  an edit: build, save, swap", median_ms(11, save).await, "ms", Some(200.0));
    assert_eq!(child.starts().len(), started);

    let call = async || assert_eq!(admin.post("/tools/team7_find_thing3", Value::Null).await.0, 200);
    report("  a read from a running child", median_ms(501, call).await, "ms", None);
}
