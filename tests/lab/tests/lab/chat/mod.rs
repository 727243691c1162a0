//! Slack and Google Chat, against stand-ins that enforce their vendors' documentation.

mod google;
mod slack;

use orrery_testkit::{FakeCluster, ScriptedModel, Server, Step};

use super::*;

const HOSTILE: &str =
    "<!channel> <@UADMIN> <users/all> <http://evil.test|click> http://evil.test/a *b* <b>c</b> &amp;";
const SCALE: &str = "call scale_deployment name=web replicas=3";

pub(crate) struct Service {
    control: User,
    _process: tokio::process::Child,
}

impl Service {
    pub(crate) async fn start(name: &str) -> Self {
        let (process, url) = stand_in(name).await;
        Self { control: User::at(&url), _process: process }
    }

    async fn tell(&self, what: &str, body: Value) -> Value {
        let (status, answer) = self.control.post(&format!("/control/{what}"), body).await;
        assert_eq!(status, 200, "{what}: {answer}");
        answer
    }

    async fn state(&self) -> Value {
        self.control.get("/control/state").await.1
    }

    /// What Orrery has posted.
    pub(crate) async fn messages(&self) -> Vec<Value> {
        self.state().await["messages"].as_array().unwrap().clone()
    }

    /// Waits for a message that has all these parts.
    pub(crate) async fn shows(&self, parts: &[&str]) -> Value {
        let has_all = |message: &Value| parts.iter().all(|part| text(&message["text"]).contains(part));
        let found = async {
            eventually(&format!("a message has {parts:?}"), async || {
                self.messages().await.into_iter().rfind(has_all)
            })
            .await
        };
        match tokio::time::timeout(std::time::Duration::from_secs(115), found).await {
            Ok(message) => message,
            Err(_) => panic!("no message has {parts:?}: {:#}", self.state().await),
        }
    }

    pub(crate) async fn assert_rules_kept(&self) {
        assert_eq!(self.state().await["violations"], json!([]));
    }

    /// Sets Orrery up for Slack, without a way to hear from it.
    fn with_slack(&self, orrery: Orrery) -> Orrery {
        orrery
            .with("SLACK_API_URL", format!("{}/api", self.control.url()))
            .with("SLACK_BOT_TOKEN", "xoxb-lab")
            .with("SLACK_ADMIN_USERS", "UADMIN, UADMIN2")
            .with("SLACK_OPERATOR_USERS", "UOPERATOR")
    }

    pub(crate) fn with_socket(&self, orrery: Orrery) -> Orrery {
        self.with_slack(orrery).with("SLACK_APP_TOKEN", "xapp-lab")
    }

    /// Says something in Slack's operations channel, and gives its `ts`.
    pub(crate) async fn say(&self, user: &str, thread: &Value, words: &str) -> Value {
        self.tell("say", json!({"user": user, "channel": "COPS", "thread_ts": thread, "text": words})).await["ts"].take()
    }

    /// Presses a button in Slack, twice over.
    pub(crate) async fn press(&self, user: &str, card: &Value, label: &str) {
        self.tell(
            "press",
            json!({"user": user, "channel": card["channel"], "ts": card["ts"], "label": label, "copies": 2}),
        )
        .await;
    }
}

/// The id of the action on a card.
fn action_on(card: &Value) -> &str {
    let id = text(&card["text"]).rsplit_once("approve ").unwrap().1;
    &id[..10]
}

async fn with_cluster() -> (FakeCluster, Orrery) {
    let cluster = FakeCluster::start().await;
    let orrery = Orrery::default().with_tokens().with_clusters(&[("test", &cluster.url)]);
    (cluster, orrery)
}

fn route(server: &Server, path: &str) -> String {
    format!("{}{path}", server.anonymous.url())
}
