use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::seeded;

/// In each, `§` stands for the secret.
const CARRIERS: &[&str] = &[
    "DB_PASSWORD=§ started",
    "export PGPASSWORD='§'",
    "password = § # old",
    "  clientSecret: §",
    "using password: § for root",
    r#"{"level":"info","apiKey":"§","n":1}"#,
    r#"{"msg":"{\"access_token\":\"§\",\"n\":1}"}"#,
    r#"{"name":"DB_PASS","value":"§"}"#,
    "Authorization: Bearer §",
    "authorization: Basic §",
    "sent Bearer § upstream",
    "postgres://app:§@db:5432/shop",
    "redis://:§@cache",
    "GET /cb?state=1&access_token=§ 200",
    "mysqld --password § --verbose",
    "-Djavax.net.ssl.keyStorePassword=§",
    r#"PlainLoginModule required username="u" password="§";"#,
    "AWS_SECRET_ACCESS_KEY=§",
    "SECRET_KEY_BASE=§",
    "client-key-data: §",
    "X-Api-Key: §",
];

#[test]
fn what_is_not_secret_stays() {
    for harmless in [
        "prompt_tokens=120 max_tokens: 4096 token_count=7",
        r#"secret "db-creds" not found"#,
        "secretName: db-creds",
        "cannot fetch token: connection refused",
        "automountServiceAccountToken: false",
        "PWD=/srv bypass=1 partition_key=7 nextPageToken=abc PASSWORD_FILE=/run/pw",
        "https://registry.example:5000/app@sha256:abc",
        "invalid bearer token",
        "DB_PASSWORD= DB_HOST=db",
        "task-runner-with-a-very-long-name-indeed",
    ] {
        assert_eq!(text(harmless), harmless);
    }
}

#[test]
fn awkward_secrets_go_whole() {
    for (raw, clean) in [
        (r#"password="two \" words" next"#, r#"password="[REDACTED]" next"#),
        ("amqp://u:p@ss@mq/vhost", "amqp://u:[REDACTED]@mq/vhost"),
        ("amqp://u:a/b+c@mq", "amqp://u:[REDACTED]@mq"),
        ("TOKEN=a,b;c&d next", "TOKEN=[REDACTED] next"),
        ("id AKIAIOSFODNN7EXAMPLE.", "id [REDACTED]."),
        ("a\n-----BEGIN EC PRIVATE KEY-----\nMHc\n-----END EC PRIVATE KEY-----\nb", "a\n[REDACTED]\nb"),
        ("- name: DB_PASSWORD\n  value: abc\n", "- name: DB_PASSWORD\n  value: [REDACTED]\n"),
    ] {
        assert_eq!(text(raw), clean);
    }
}

#[test]
fn json_keeps_its_shape() {
    let raw = json!({
        "env": [{"name": "DB_PASSWORD", "value": "a"}, {"name": "DB_HOST", "value": "db"}],
        "args": ["--token", "b", "--port", "80"], "adminPassword": 1234, "total_tokens": 5,
        "secret": {"secretName": "tls"}, "config_name": "ssl.key.password", "config_value": "c",
    });
    let clean = json!({
        "env": [{"name": "DB_PASSWORD", "value": MARKER}, {"name": "DB_HOST", "value": "db"}],
        "args": ["--token", MARKER, "--port", "80"], "adminPassword": MARKER, "total_tokens": 5,
        "secret": {"secretName": "tls"}, "config_name": "ssl.key.password", "config_value": MARKER,
    });
    assert_eq!(json(raw), clean);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_secret_is_removed_from_every_carrier(secret in "[a-z][A-Za-z0-9+_]{6,24}[0-9]") {
        for carrier in CARRIERS {
            let raw = carrier.replace('§', &secret);
            let clean = text(&raw);
            prop_assert!(!clean.contains(&secret[..6]) && clean.contains(MARKER), "{clean}");
            prop_assert_eq!(text(&clean), &*clean);
        }
    }

    #[test]
    fn pieces_are_redacted_like_the_whole(cuts in prop::collection::vec(1..9_usize, 1..8)) {
        let whole = CARRIERS.join("\n").replace('§', "hunter2hunter2")
            + "\nit is -----BEGIN PRIVATE KEY-----\nMHc z\n-----END PRIVATE KEY----- ok";
        let (mut stream, mut shown, mut rest) = (Stream::default(), String::new(), whole.as_str());
        for cut in cuts.iter().cycle() {
            let (piece, after) = rest.split_at(rest.len().min(*cut));
            shown += &stream.push(piece);
            rest = after;
            if rest.is_empty() {
                break;
            }
        }
        prop_assert_eq!(shown + &stream.finish(), text(&whole));
    }

    #[test]
    fn no_text_makes_it_panic(raw in r#"(password|token|value|Bearer|--|://|[:=@"'\\ \n\[{é日a1]){0,24}"#) {
        prop_assert!(text(&raw).len() <= raw.len() * MARKER.len());
    }
}
