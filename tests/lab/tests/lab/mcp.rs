//! MCP servers that others wrote, and the example plugin as pip installed it.

use orrery_testkit::{User, closed_port};

use super::*;

const SDK_SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/mcp/sdk_server.py");

fn path() -> String {
    format!("{}:/usr/bin:/bin", lab_file("bin").display())
}

/// A server on a loopback port, which forgets its sessions when it is started again.
struct Remote {
    port: String,
    command: Command,
    child: Option<tokio::process::Child>,
}

impl Remote {
    async fn start(program: &str, line: impl Fn(&str) -> String) -> Self {
        let port = closed_port().1.rsplit(':').next().unwrap().to_owned();
        let mut command = client(program, &line(&port));
        command.env("PATH", path()).env("PORT", &port).stdout(Stdio::null()).stderr(Stdio::null());
        let mut remote = Self { port, command, child: None };
        remote.restart().await;
        remote
    }

    async fn restart(&mut self) {
        if let Some(child) = &mut self.child {
            child.kill().await.unwrap();
        }
        self.child = Some(self.command.spawn().unwrap());
        let address = format!("127.0.0.1:{}", self.port);
        eventually("it listens", async || tokio::net::TcpStream::connect(&address).await.ok()).await;
    }
}

/// Serves one server as `piped` and as `remote`.
async fn serve_both(command: &[&str], remote: &Remote, keys: Value) -> (orrery_testkit::Server, User) {
    let url = format!("http://127.0.0.1:{}/mcp", remote.port);
    let mut entries = [
        json!({"name": "piped", "transport": "stdio", "command": command[0], "args": command[1..]}),
        json!({"name": "remote", "transport": "streamable_http", "url": url}),
    ];
    for entry in &mut entries {
        entry.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
        (entry["description"], entry["timeout_seconds"]) = ("Theirs".into(), 120.into());
    }
    let orrery = Orrery::default().with_tokens().with("PATH", path());
    let server = orrery.with_file("ORRERY_MCP_CONFIG", json!({"servers": entries})).serve().await;
    let admin = server.user("admin").await;
    let is_whole = |agent: &Value| agent["source"] == "builtin" || agent["withheld"] == json!([]);
    let listed =
        async || admin.get("/tools").await.1["agents"].as_array().unwrap().iter().all(is_whole).then_some(());
    eventually("both are listed", listed).await;
    (server, admin)
}

#[tokio::test]
async fn the_reference_server_works_over_both_transports_and_after_a_restart() {
    let mut remote = Remote::start("mcp-server-everything", |_| "streamableHttp".into()).await;
    let tools =
        ["echo", "get-sum", "get-env", "get-tiny-image", "get-structured-content", "get-resource-links"];
    let keys = json!({"tools": tools, "confirm": ["echo"], "trust_annotations": true});
    let (_server, admin) = serve_both(&["mcp-server-everything", "stdio"], &remote, keys).await;

    for name in ["piped", "remote"] {
        let read = async |tool: &str, args| {
            admin.post(&format!("/tools/{name}_{tool}"), args).await.1["result"].take()
        };
        assert_has!(read("get-tiny-image", json!({})).await, "[image left out]");
        assert_has!(read("get-resource-links", json!({})).await, "not fetched");
        assert!(
            read("get-structured-content", json!({"location": "Chicago"})).await["temperature"].is_number()
        );
        remote.restart().await;
        assert_has!(read("get-sum", json!({"a": "2", "b": 3})).await, "is 5");

        let id = admin.propose(&format!("{name}_echo"), json!({"message": "once"})).await;
        remote.restart().await;
        assert_eq!(admin.decide(&id, "approve").await.1["result"], "Echo: once");
    }
    assert_eq!(admin.post("/tools/piped_get-env", json!({})).await.1["result"], json!({"PATH": path()}));
}

#[tokio::test]
async fn a_server_on_the_python_sdk_works_over_both_transports_and_after_a_restart() {
    let mut remote = Remote::start("mcp-python", |port| format!("{SDK_SERVER} --port {port}")).await;
    let tools = ["add", "describe_host", "fail"];
    let (_server, admin) =
        serve_both(&["mcp-python", SDK_SERVER], &remote, json!({"tools": tools, "read_only": tools})).await;

    remote.restart().await;
    for name in ["piped", "remote"] {
        let call = async |tool: &str, args| admin.post(&format!("/tools/{name}_{tool}"), args).await.1;
        assert_eq!(call("add", json!({"a": 1, "b": 2})).await["result"], json!({"result": 3}));
        let host = call("describe_host", json!({"name": "db", "tags": "a,b", "limit": "2"})).await;
        assert_eq!(host["result"], json!({"name": "db", "tags": ["a", "b"], "limit": 2}));
        assert_has!(call("fail", json!({})).await["message"], "it went wrong");
    }
}

#[tokio::test]
async fn the_example_plugin_reads_and_changes_its_file_through_the_gate() {
    let orrery = Orrery::default().with("PATH", path()).with("ORRERY_SPECIALISTS", "flags");
    let lab = Lab { orrery: orrery.with_file("FLAGS_FILE", r#"{"dark": false}"#), defaults: json!({}) };
    let stored = || {
        serde_json::from_slice::<Value>(&std::fs::read(lab.orrery.home().join("flags_file.yaml")).unwrap())
            .unwrap()
    };
    assert_eq!(
        lab.read("flags_list_flags", json!({})).await["flags"],
        json!([{"name": "dark", "enabled": false}])
    );

    let action = lab.propose("flags_set_flag", json!({"name": "dark", "enabled": "true"})).await;
    assert_eq!((&action["level"], stored()), (&json!("confirm"), json!({"dark": false})));
    assert_eq!((&lab.approve(&action).await["state"], stored()), (&json!("applied"), json!({"dark": true})));
    assert_eq!(lab.orrery.run("call flags_delete_flag name=dark --role operator").await.code, 3);
}
