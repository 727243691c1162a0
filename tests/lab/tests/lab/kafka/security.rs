use axum::{Json, Router, http::HeaderMap, routing::post};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

use super::*;

fn secured(protocol: &str, port: u16) -> Orrery {
    Orrery::default()
        .with("KAFKA_BOOTSTRAP_SERVERS", format!("127.0.0.1:{port}"))
        .with("KAFKA_SECURITY_PROTOCOL", protocol)
        .with("KAFKA_SSL_CA_LOCATION", lab_file("run/kafka/ca.crt").display())
}

/// The brokers' addresses, or the complaint.
async fn health(orrery: Orrery) -> String {
    orrery.run("call get_kafka_cluster_health --json").await.stdout
}

#[tokio::test]
async fn plain_and_scram_sign_in_and_a_wrong_password_is_named() {
    for mechanism in ["PLAIN", "scram-sha-512"] {
        let user = secured("SASL_SSL", 29092)
            .with("KAFKA_SASL_MECHANISM", mechanism)
            .with("KAFKA_SASL_USERNAME", "orrery");
        assert_has!(health(user.clone().with("KAFKA_SASL_PASSWORD", "lab-secret")).await, "127.0.0.1:29094");
        assert_has!(health(user.with("KAFKA_SASL_PASSWORD", "wrong")).await, "SASL authentication error");
    }
}

#[tokio::test]
async fn a_client_certificate_signs_in_and_an_unknown_ca_is_not_trusted() {
    let certified = secured("SSL", 24092)
        .with("KAFKA_SSL_CERTIFICATE_LOCATION", lab_file("run/kafka/client.crt").display())
        .with("KAFKA_SSL_KEY_LOCATION", lab_file("run/kafka/client.key").display())
        .with("KAFKA_SSL_KEY_PASSWORD", "lab-secret");
    assert_has!(health(certified.clone()).await, "127.0.0.1:24094");
    assert_has!(
        health(certified.with("KAFKA_SSL_CA_LOCATION", lab_file("run/k8s/ca.crt").display())).await,
        "certificate verify failed"
    );
}

#[tokio::test]
async fn a_token_from_the_client_credentials_grant_signs_in() {
    let issue = async |headers: HeaderMap, form: String| {
        let claims =
            json!({"sub": "orrery", "exp": std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + 600});
        let [header, claims] =
            [json!({"alg": "none"}), claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
        let is_known =
            headers["authorization"] == "Basic aWQ6cHc=" && form == "grant_type=client_credentials";
        Json(if is_known {
            json!({"access_token": format!("{header}.{claims}."), "expires_in": 600})
        } else {
            json!({"error": "invalid_client"})
        })
    };
    let client = secured("SASL_SSL", 29092)
        .with("KAFKA_SASL_MECHANISM", "OAUTHBEARER")
        .with(
            "KAFKA_SASL_OAUTHBEARER_TOKEN_ENDPOINT_URL",
            orrery_testkit::serve(Router::new().route("/", post(issue))).await,
        )
        .with("KAFKA_SASL_OAUTHBEARER_CLIENT_ID", "id");
    assert_has!(
        health(client.clone().with("KAFKA_SASL_OAUTHBEARER_CLIENT_SECRET", "pw")).await,
        "127.0.0.1:29094"
    );
    assert_has!(health(client.with("KAFKA_SASL_OAUTHBEARER_CLIENT_SECRET", "wrong")).await, "invalid_client");
}

#[tokio::test]
async fn the_brokers_acls_refuse_one_exchanged_user_and_allow_another() {
    let name = topic("acl").await;
    let rule =
        format!("--add --allow-principal User:admin-one --operation All --topic {name} --group * --cluster");
    attempt(client("kafka-acls", &format!("--bootstrap-server {BROKERS} {rule}")), "").await.unwrap();
    let orrery = (keycloak::exchanging(Orrery::default()).with("KAFKA_BOOTSTRAP_SERVERS", "127.0.0.1:18092"))
        .with("KAFKA_SECURITY_PROTOCOL", "SASL_PLAINTEXT")
        .with("KAFKA_SASL_MECHANISM", "OAUTHBEARER")
        .with("KAFKA_TOKEN_EXCHANGE_AUDIENCE", "kafka");
    let server = orrery.serve().await;
    let (allowed, refused) =
        (keycloak::user(&server, "admin-one").await, keycloak::user(&server, "admin-two").await);
    let args = || json!({"topic_name": name});

    eventually("the rule holds", async || {
        (allowed.post("/tools/get_topic_metadata", args()).await.0 == 200).then_some(())
    })
    .await;
    for tool in ["get_topic_metadata", "delete_kafka_topic"] {
        assert_has!(
            refused.post(&format!("/tools/{tool}"), args()).await.1["message"],
            "Kafka refused",
            "uthorization failed"
        );
    }
    assert!(!refused.post("/tools/list_kafka_topics", json!({})).await.1.to_string().contains(&name));
    assert_eq!(orrery.call("list_kafka_topics", json!({})).await.code, 3);

    let id = allowed.propose("delete_kafka_topic", args()).await;
    allowed.decide(&id, "approve").await;
    allowed.await_action(&id, "/verification/outcome", "worked").await;
    assert!(!topic_exists(&name).await);
}
