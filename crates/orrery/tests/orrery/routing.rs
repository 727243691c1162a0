//! What a question costs with every specialist on.

use super::*;

const MOST_BYTES: usize = 12_300;

/// Nothing is read in these tests but alerts and operators.
async fn everything(model: ScriptedModel) -> Rig {
    let alerts = json!([{"labels": {"alertname": "DiskFull", "severity": "critical"}}]).to_string();
    let url = orrery_testkit::serve(axum::Router::new().fallback(async || alerts)).await;
    let mut rig = Rig::with_model(model).await.set("ORRERY_CHAT_RATE_LIMIT", "off");
    rig.orrery = with_every_target(rig.orrery, &url);
    rig
}

#[tokio::test]
async fn a_one_tool_question_takes_two_small_calls() {
    let rig = everything(
        ScriptedModel::playing([Step::call("get_active_alerts", json!({})), Step::say("One.")]).await,
    )
    .await;
    rig.orrery.run("ask which alerts are firing?").await;
    let requests = rig.model.requests();
    assert!(requests.len() == 2 && requests[0].offered().contains(&"get_active_alerts"));
    assert_has!(requests[1].results()[0], "DiskFull");
    let bytes: usize = requests.iter().map(|request| request.body.to_string().len()).sum();
    println!("one tool: {bytes} bytes");
    assert!(bytes <= MOST_BYTES);
}

#[tokio::test]
async fn an_operators_tools_are_not_offered_where_it_is_not_installed() {
    let rig = everything(ScriptedModel::playing([Step::say("No.")]).await).await;
    rig.orrery.run("ask is the strimzi connector up").await;
    let request = &rig.model.requests()[0];
    assert!(
        request.offered().contains(&"list_kafka_topics")
            && !request.offered().contains(&"list_kafka_connectors")
    );
    let without_k8s = rig.orrery.with("ORRERY_DISABLED_SPECIALISTS", "k8s");
    assert_has!(without_k8s.call("list_kafka_connectors", json!({})).await.stdout, "switches Kubernetes off");
}

/// The questions whose tools were not on offer, the share of those whose were, and the median prompt.
async fn score(questions: &str) -> (Vec<&str>, f64, usize) {
    let rig = everything(ScriptedModel::answering(|_| Step::say("Yes.")).await).await;
    rig.cluster.world().operators = vec!["kafka.strimzi.io", "elasticsearch.k8s.elastic.co"];
    let (_server, admin) = rig.serve().await;
    let questions: Vec<_> = questions.lines().skip(1).map(|line| line.split_once('\t').unwrap()).collect();
    for (_, question) in &questions {
        admin.chat(NEW, question).await;
    }
    let requests = rig.model.requests();
    assert_eq!(requests.len(), questions.len());
    let missed = questions
        .iter()
        .zip(&requests)
        .filter(|((tools, _), request)| !tools.split(',').any(|tool| request.offered().contains(&tool)));
    let missed: Vec<_> = missed.map(|((_, question), _)| *question).collect();
    let mut sizes: Vec<_> = requests.iter().map(|request| request.body.to_string().len()).collect();
    sizes.sort_unstable();
    let share = 1.0 - missed.len() as f64 / questions.len() as f64;
    (missed, share, sizes[sizes.len() / 2])
}

#[tokio::test]
async fn the_tuning_questions_get_their_tool() {
    let (missed, share, median) = score(include_str!("../questions/tuning.tsv")).await;
    println!("tuning: {share:.3}, median {median} bytes; missed {missed:#?}");
    assert!(share >= 0.9 && median < MOST_BYTES);
}

/// Its misses are not shown, so that nobody tunes to them.
#[tokio::test]
async fn the_held_out_questions_get_their_tool() {
    let (_, share, median) = score(include_str!("../questions/held_out.tsv")).await;
    println!("held out: {share:.3}, median {median} bytes");
    assert!(share >= 0.9 && median < MOST_BYTES);
}
