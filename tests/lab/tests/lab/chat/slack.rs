use super::*;

const TOP: &Value = &Value::Null;

#[tokio::test]
async fn a_thread_shares_what_was_said_aloud_and_never_a_result_or_a_right() {
    let (slack, (cluster, orrery)) = (Service::start("slack").await, with_cluster().await);
    cluster.world().log = "the private line".into();
    let model = ScriptedModel::playing([
        Step::call("get_pod_logs", json!({"pod_name": "web-1"})),
        Step::say("It is **memory**."),
        Step::say("Since noon."),
        Step::call("scale_deployment", json!({"name": "web", "replicas": 3})),
        Step::say("I may not."),
    ])
    .await;
    let _server = slack.with_socket(orrery.with_model(&model)).serve().await;

    let thread = slack.say("UVIEWER", TOP, "web is slow").await;
    slack.say("UADMIN", &thread, "@UBOT why?").await;
    assert_eq!(slack.shows(&["It is memory."]).await["thread_ts"], thread);
    slack.say("UADMIN", &thread, "since when?").await;
    slack.shows(&["Since noon."]).await;
    slack.say("UVIEWER", &thread, "thanks, lunch?").await;
    slack.say("UADMIN", &thread, "in a minute").await;
    slack.say("UVIEWER", &thread, "@UBOT scale it").await;
    slack.shows(&["I may not.", "needs the operator role, and you have the viewer role"]).await;

    let prompts: Vec<_> =
        model.requests().iter().map(|request| request.body["messages"].to_string()).collect();
    assert_has!(prompts[0], "web is slow");
    assert_has!(prompts[2], "the private line");
    assert_has!(prompts[3], "admin@example.com: why?", "Orrery: It is memory.", "in a minute");
    assert!(prompts.len() == 5 && !prompts[4].contains("the private line"));
    assert_eq!(slack.messages().await.len(), 3);
    slack.assert_rules_kept().await;
}

#[tokio::test]
async fn a_card_takes_only_the_right_press_and_shows_the_outcome_wherever_it_was_decided() {
    let (slack, (cluster, orrery)) = (Service::start("slack").await, with_cluster().await);
    let policy = "grants: [{group: team-shop, role: operator, match: {name: web}}]";
    let server = slack.with_socket(orrery.with_file("ORRERY_POLICY_CONFIG", policy)).serve().await;

    let thread = slack.say("USHOP", TOP, &format!("@UBOT {SCALE}")).await;
    let card = slack.shows(&["from 2 to 3", "+ spec.replicas: 3"]).await;
    assert_eq!(card["buttons"], json!(["Approve", "Deny"]));
    slack.press("UVIEWER", &card, "Approve").await;
    assert_eq!(
        slack.shows(&["needs the operator role, and you have the viewer role"]).await["only_for"],
        "UVIEWER"
    );
    slack.press("UADMIN", &card, "Approve").await;
    slack.shows(&["Only its owner can approve"]).await;
    slack.say("UVIEWER", &thread, "shall I order pizza?").await;
    slack.say("USHOP", &thread, "@UBOT yes").await;
    slack.shows(&["Nothing was decided"]).await;
    assert_eq!(cluster.world().writes, 0);

    slack.press("USHOP", &card, "Approve").await;
    let done = slack.shows(&["Approved by shop@example.com", "Verified"]).await;
    assert_eq!((&done["ts"], &done["buttons"], cluster.world().writes), (&card["ts"], &json!(["Undo"]), 1));

    slack.press("UADMIN", &done, "Undo").await;
    let undo = slack.shows(&["from 3 to 2"]).await;
    let in_the_console = server.user_claiming(json!({"email": "Admin@example.com", "email_verified": true}));
    assert_eq!(in_the_console.decide(action_on(&undo), "approve").await.0, 200);
    assert_eq!(slack.shows(&["from 3 to 2", "Verified"]).await["ts"], undo["ts"]);

    let direct = async |words: &str| {
        slack.tell("say", json!({"user": "UOPERATOR", "channel": "DUOPERATOR", "text": words})).await
    };
    direct("call scale_deployment name=web replicas=5").await;
    assert_eq!(slack.shows(&["from 2 to 5"]).await["thread_ts"], Value::Null);
    direct("yes").await;
    slack.shows(&["from 2 to 5", "Verified"]).await;
    slack.assert_rules_kept().await;
}

#[tokio::test]
async fn bots_guests_outsiders_and_shared_channels_get_nothing() {
    let (slack, (cluster, orrery)) = (Service::start("slack").await, with_cluster().await);
    let orrery = slack
        .with_socket(orrery)
        .with("SLACK_ALLOWED_CHANNELS", "COPS,CSHARED")
        .with("ORRERY_IMPERSONATION", "kubernetes");
    let _server = orrery.serve().await;
    let ask = async |user, channel| {
        slack.tell("say", json!({"user": user, "channel": channel, "text": "@UBOT call list_pods"})).await
    };

    ask("UOTHERBOT", "COPS").await;
    for (user, channel, why) in [
        ("UGUEST", "COPS", "guests"),
        ("UOUTSIDER", "COPS", "other workspaces"),
        ("UADMIN", "CSHARED", "another organisation"),
        ("UOPERATOR", "COTHER", "SLACK_ALLOWED_CHANNELS"),
    ] {
        ask(user, channel).await;
        assert_eq!(slack.shows(&[why]).await["only_for"], user);
    }
    ask("UNOMAIL", "COPS").await;
    slack.shows(&["Access denied", "impersonated"]).await;
    assert_eq!((cluster.world().requests, slack.messages().await.len()), (0, 5));

    ask("UVIEWER", "COPS").await;
    slack.shows(&["web-1"]).await;
    assert_eq!(cluster.world().seen_as, ["viewer@example.com"]);
    slack.assert_rules_kept().await;
}

#[tokio::test]
async fn a_slow_long_and_hostile_answer_arrives_whole_as_text_through_limits_and_lost_connections() {
    let (slack, (cluster, orrery)) = (Service::start("slack").await, with_cluster().await);
    cluster.world().log = HOSTILE.into();
    let long: String = (0..400)
        .map(|n| format!("- line {n} is **<bold>** & [a link](http://evil.test/{n})\n"))
        .take(150)
        .collect();
    let model = ScriptedModel::playing([
        Step::deltas([json!({"content": format!("{long}\n{HOSTILE} ![x](http://evil.test/x.png) the end")})]),
        Step::Stall,
    ])
    .await;
    let orrery = slack.with_socket(orrery.with_model(&model));
    let server = orrery.serve().await;

    slack.say("UVIEWER", TOP, "@UBOT call get_pod_logs pod_name=web-1").await;
    slack.shows(&[HOSTILE]).await;
    for (how, connections) in [("refresh", 2), ("drop", 3)] {
        slack.tell("disconnect", json!({"how": how})).await;
        eventually("it has connected again", async || {
            (slack.state().await["connections"] == connections).then_some(())
        })
        .await;
    }
    slack
        .tell("fail", json!({"method": "chat.postMessage", "times": 1, "status": 429, "retry_after": 2}))
        .await;
    slack.say("UVIEWER", TOP, "@UBOT tell me all").await;
    slack.shows(&["the end"]).await;
    let all = column(&json!(slack.messages().await), "text").concat();
    let places: Vec<_> =
        (0..150).map(|n| all.find(&format!("line {n} is <bold> & a link")).unwrap()).collect();
    assert!(places.is_sorted());

    slack.say("UVIEWER", TOP, "@UBOT and now?").await;
    let progress = slack.shows(&["Working on it"]).await;
    server.kill().await;
    let _server = orrery.serve().await;
    assert_eq!(slack.shows(&["Please ask again"]).await["ts"], progress["ts"]);
    slack.assert_rules_kept().await;
}

#[tokio::test]
async fn across_two_replicas_a_forged_stale_or_repeated_event_does_nothing_and_a_post_outlives_them() {
    let (slack, (cluster, orrery), postgres) =
        (Service::start("slack").await, with_cluster().await, replicas::Postgres::new());
    let orrery = postgres.behind(slack.with_slack(orrery)).with("SLACK_SIGNING_SECRET", "lab-signing-secret");
    let servers = [orrery.serve().await, orrery.serve().await];
    let urls = servers.each_ref().map(|server| route(server, "/slack/events"));
    assert_eq!(slack.tell("subscribe", json!({"urls": urls})).await["verified"], true);
    let say = async |words: &str, how: &str, value: Value| {
        slack
            .tell(
                "say",
                json!({"user": "UADMIN", "channel": "COPS", "text": format!("@UBOT {words}"), how: value}),
            )
            .await
    };

    for forgery in ["signature", "timestamp"] {
        assert_eq!(say("whoami", "forge", forgery.into()).await["statuses"], json!([401]));
    }
    say("whoami", "age", 900.into()).await;
    say(SCALE, "copies", 6.into()).await;
    let card = slack.shows(&["from 2 to 3"]).await;
    slack
        .tell(
            "press",
            json!({"user": "UADMIN", "channel": "COPS", "ts": card["ts"], "label": "Approve", "copies": 6}),
        )
        .await;
    slack.shows(&["Verified"]).await;
    assert_eq!((slack.messages().await.len(), cluster.world().writes), (1, 1));

    slack.tell("fail", json!({"method": "chat.postMessage", "times": 1000, "error": "internal_error"})).await;
    say("whoami", "copies", 1.into()).await;
    eventually("posting has failed", async || {
        servers.iter().any(|server| server.log().contains("internal_error")).then_some(())
    })
    .await;
    for server in servers {
        assert!(server.stop().await);
    }
    slack.tell("fail", json!({"method": "chat.postMessage", "times": 0})).await;
    let _server = orrery.serve().await;
    slack.shows(&["you: admin@example.com"]).await;
    assert_eq!(slack.messages().await.len(), 2);
    slack.assert_rules_kept().await;
}
