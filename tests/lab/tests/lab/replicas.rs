//! Two replicas on one PostgreSQL.

use std::os::unix::fs::PermissionsExt;

use orrery_testkit::{Method, ScriptedMcp, ScriptedModel, Server, Step, User, closed_port};

use super::*;

/// A server of one test's own, so that it can be stopped.
pub(crate) struct Postgres {
    folder: tempfile::TempDir,
    port: String,
}

impl Postgres {
    pub(crate) fn new() -> Self {
        let postgres = Self {
            folder: tempfile::tempdir().unwrap(),
            port: closed_port().1.rsplit(':').next().unwrap().into(),
        };
        std::fs::set_permissions(&postgres.folder, PermissionsExt::from_mode(0o777)).unwrap();
        assert!(postgres.control(&["init", "-o", "-A trust -E UTF8 --no-sync"]));
        postgres.start();
        postgres
    }

    pub(crate) fn behind(&self, orrery: Orrery) -> Orrery {
        let url = format!("postgres://postgres@127.0.0.1:{}/postgres", self.port);
        orrery.with("DATABASE_URL", url).with("ORRERY_SECRET_KEY", "a-test-key-of-at-least-thirty-two-bytes")
    }

    fn control(&self, args: &[&str]) -> bool {
        let mut command = std::process::Command::new("/usr/bin/setpriv");
        command.args([
            "--reuid=postgres",
            "--regid=postgres",
            "--init-groups",
            "/usr/lib/postgresql/15/bin/pg_ctl",
            "-D",
            "data",
        ]);
        command
            .args(args)
            .env_clear()
            .current_dir(&self.folder)
            .stdout(Stdio::null())
            .status()
            .unwrap()
            .success()
    }

    fn start(&self) {
        assert!(self.control(&["start", "-l", "log", "-o", &format!("-h 127.0.0.1 -p {} -k ''", self.port)]));
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.control(&["stop", "-m", "immediate"]);
    }
}

struct Pair {
    admins: [User; 2],
    servers: [Server; 2],
    tracker: ScriptedMcp,
    model: ScriptedModel,
    postgres: Postgres,
}

impl Pair {
    async fn start(poll_seconds: u32, steps: impl IntoIterator<Item = Step>) -> Self {
        let (postgres, tracker, model) =
            (Postgres::new(), ScriptedMcp::new("tracker"), ScriptedModel::playing(steps).await);
        let orrery = (postgres.behind(Orrery::default().with_tokens().with_model(&model)))
            .with_file(
                "ORRERY_MCP_CONFIG",
                json!({"servers": [tracker.entry(json!({"timeout_seconds": 120}))]}),
            )
            .with("ORRERY_ADMIN_EDITING", true)
            .with("ORRERY_CATALOG_POLL_SECONDS", poll_seconds);
        let servers: [Server; 2] = tokio::join!(orrery.serve(), orrery.serve()).into();
        let admins = [servers[0].user("admin").await, servers[1].user("admin").await];
        for admin in &admins {
            eventually("it is listed", async || {
                admin.get("/admin/catalog").await.1["tools"].get(0).map(drop)
            })
            .await;
        }
        Self { admins, servers, tracker, model, postgres }
    }

    async fn save(&self, replica: usize, version: u32, off: &[&str]) -> u16 {
        let draft = json!({"version": version, "disabled_specialists": off, "agents": []});
        self.admins[replica].send(Method::PUT, "/admin/catalog", draft).await.0
    }

    async fn await_version(&self, replica: usize, version: u32) {
        let is_applied = async || {
            (self.admins[replica].get("/admin/catalog").await.1["applied_version"] == version).then_some(())
        };
        eventually("the replica follows", is_applied).await;
    }

    async fn await_call(&self) {
        eventually("the turn is in its call", async || self.tracker.calls().pop()).await;
    }
}

fn find(how: &str) -> Step {
    Step::call("tracker_find", json!({"do": how}))
}

#[tokio::test]
async fn an_action_crosses_replicas_once_and_not_after_its_specialist_is_off() {
    let pair = Pair::start(3600, []).await;
    let id = pair.admins[0].propose("tracker_purge", json!({})).await;
    assert_eq!(pair.admins[1].decide(&id, "approve").await.1["state"], "applied");
    assert_eq!(pair.admins[0].decide(&id, "approve").await.0, 409);

    // The second replica has not polled, so it still raises one.
    assert_eq!(pair.save(0, 0, &["tracker"]).await, 200);
    let id = pair.admins[1].propose("tracker_purge", json!({})).await;
    assert_has!(pair.admins[1].decide(&id, "approve").await.1["detail"], "switched tracker off");
    assert_eq!(pair.tracker.calls(), ["purge"]);
}

#[tokio::test]
async fn saves_race_cleanly_and_polling_outlives_the_database() {
    let pair = Pair::start(1, []).await;
    for version in 0..10 {
        let mut statuses: [u16; 2] =
            tokio::join!(pair.save(0, version, &[]), pair.save(1, version, &["kafka"])).into();
        statuses.sort_unstable();
        assert_eq!(statuses, [200, 409]);
    }
    assert_eq!(pair.save(0, 10, &["nothing"]).await, 422);
    assert_eq!(pair.admins[1].get("/admin/catalog/history").await.1["versions"][0]["version"], 10);

    assert!(pair.postgres.control(&["stop", "-m", "fast"]));
    eventually("a poll fails", async || pair.servers[1].log().contains(r#""job":"catalog""#).then_some(()))
        .await;
    assert_eq!(pair.admins[1].post("/tools/tracker_find", json!({})).await.0, 200);
    pair.postgres.start();
    assert_eq!(pair.save(0, 10, &["tracker"]).await, 200);
    pair.await_version(1, 11).await;
    assert_eq!(pair.admins[1].post("/tools/tracker_find", json!({})).await.0, 404);
}

#[tokio::test]
async fn a_turn_ends_on_its_old_catalog_before_the_other_replica_takes_the_next() {
    let pair = Pair::start(1, [find("wait"), find("more"), Step::say("First."), Step::say("Second.")]).await;
    let begun = pair.admins[0].chat(&Value::Null, "/whoami").await;
    let second = async {
        pair.await_call().await;
        assert_eq!(pair.save(1, 0, &["tracker"]).await, 200);
        pair.await_version(0, 1).await;
        let body = json!({"message": "and then?", "session_id": begun["session_id"]});
        // Its headers come once it has its place in the queue.
        let queued = pair.admins[1].request(Method::POST, "/chat/stream").json(&body).send().await.unwrap();
        pair.tracker.write("go", &Value::Null);
        queued.text().await.unwrap()
    };
    let (first, second) = tokio::join!(pair.admins[0].chat(&begun, "look in the tracker"), second);

    assert_eq!((text(&first["response"]), pair.tracker.calls().len()), ("First.", 2));
    assert_has!(second, "Second.");
    assert_has!(pair.model.requests()[3].body["messages"], "First.");
}

#[tokio::test]
async fn a_turn_is_cancelled_from_the_other_replica_which_also_takes_over_from_a_dead_one() {
    let pair = Pair::start(1, [Step::Stall, Step::Stall]).await;
    let begun = pair.admins[0].chat(&Value::Null, "/whoami").await;
    let asked = async |calls| {
        eventually("the model is asked", async || (pair.model.calls() == calls).then_some(())).await
    };
    let cancel = async {
        asked(1).await;
        pair.admins[1].post(&format!("/session/{}/cancel", text(&begun["session_id"])), json!({})).await.1
    };
    let (answer, cancelled) = tokio::join!(pair.admins[0].chat(&begun, "think"), cancel);
    assert_has!(answer["response"], "you cancelled");
    assert_eq!(cancelled["cancelled"], true);

    let body = json!({"message": "think again", "session_id": begun["session_id"]});
    let _stream = pair.admins[0].request(Method::POST, "/chat/stream").json(&body).send().await.unwrap();
    asked(2).await;
    let [first, _second] = pair.servers;
    first.kill().await;
    assert_eq!(pair.admins[1].chat(&begun, "/whoami").await["session_id"], begun["session_id"]);
}
