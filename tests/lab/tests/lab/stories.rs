//! From a question to the record, over each surface.

use orrery_testkit::{ScriptedModel, Step};
use tokio::io::AsyncReadExt;

use super::*;

async fn deleting_model(topic: &str) -> ScriptedModel {
    let delete = Step::call("delete_kafka_topic", json!({"topic_name": topic}));
    ScriptedModel::answering(move |request| {
        if request.results().is_empty() { delete.clone() } else { Step::say("I cannot.") }
    })
    .await
}

#[tokio::test]
async fn on_postgresql_a_viewer_is_refused_and_an_admin_deletes_a_topic_once() {
    let (topic, database) = (kafka::topic("story").await, unique("story"));
    let mut psql = Command::new("psql");
    psql.args(["postgres://postgres@127.0.0.1:25432", "-c", &format!("CREATE DATABASE \"{database}\"")]);
    attempt(psql, "").await.unwrap();
    let model = deleting_model(&topic).await;
    let orrery = (Lab::new().orrery.with_model(&model).with_tokens())
        .with("DATABASE_URL", format!("postgresql://postgres@127.0.0.1:25432/{database}"))
        .with("ORRERY_SECRET_KEY", "k".repeat(32));
    let (first, second) = tokio::join!(orrery.serve(), orrery.serve());
    let question = format!("Delete the topic {topic}");

    let refused = first.user("viewer").await.chat(&Value::Null, &question).await;
    assert_has!(refused["response"], "needs the admin role, and you have the viewer role");

    let admins = [first.user("admin").await, second.user("admin").await];
    let card = admins[0].chat(&Value::Null, &question).await;
    assert_has!(card["response"], "10 messages will be lost", "cannot be undone");
    assert!(kafka::topic_exists(&topic).await);

    let id = text(&card["actions"][0]["action_id"]);
    let answers = futures::future::join_all((0..50).map(|n| admins[n % 2].decide(id, "approve"))).await;
    assert_eq!(answers.iter().filter(|(status, _)| *status == 200).count(), 1);
    admins[1].await_action(id, "/verification/outcome", "worked").await;
    assert!(!kafka::topic_exists(&topic).await);

    assert!(first.stop().await && second.stop().await);
    let mut outcomes = column(
        &orrery.run("audit list --server-store --limit 99 --json").await.json(0)["entries"],
        "outcome",
    );
    outcomes.retain(|outcome| outcome != "error");
    assert_eq!(outcomes, ["access_denied", "allowed", "pending", "approved", "applied", "worked"]);
    assert_eq!((orrery.run("audit verify --server-store").await.code, model.calls()), (0, 3));
}

#[tokio::test]
async fn in_a_terminal_only_a_yes_typed_after_the_card_deletes_the_topic() {
    let topic = kafka::topic("terminal").await;
    let model = deleting_model(&topic).await;
    let orrery =
        Lab::new().orrery.with_model(&model).with("TERM", "xterm").with("SHELL", "/bin/sh").command(&[]);
    let mut terminal = Command::new("/usr/bin/script");
    let line = format!("read typed_early; exec {} ask Delete {topic}", Orrery::binary().display());
    terminal
        .args(["-qec", &line, "/dev/null"])
        .env_clear()
        .envs(orrery.as_std().get_envs().map(|(name, value)| (name, value.unwrap())));
    let mut terminal =
        terminal.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let (mut keyboard, mut display) = (terminal.stdin.take().unwrap(), terminal.stdout.take().unwrap());
    let mut shown = Vec::new();
    let mut await_text = async |wanted: &str| {
        while !String::from_utf8_lossy(&shown).contains(wanted) {
            let read =
                tokio::time::timeout(std::time::Duration::from_secs(120), display.read_buf(&mut shown)).await;
            assert!(matches!(read, Ok(Ok(1..))), "no {wanted:?} in: {}", String::from_utf8_lossy(&shown));
        }
    };

    keyboard.write_all(b"\nyes\n").await.unwrap();
    await_text("\x1b[31m- topic").await;
    await_text("Approve?").await;
    assert!(kafka::topic_exists(&topic).await);

    keyboard.write_all(b"yes\r").await.unwrap();
    await_text("the topic is gone").await;
    assert!(terminal.wait().await.unwrap().success() && !kafka::topic_exists(&topic).await);
}
