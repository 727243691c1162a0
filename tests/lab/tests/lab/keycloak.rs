//! A real identity provider: its keys, its machines, and its token exchange for an MCP server.

use std::sync::{Arc, Mutex};

use axum::{Json, Router, http::HeaderMap, routing::post};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use orrery_testkit::{Method, ScriptedMcp, Server, User};

use super::*;

const KEYCLOAK: &str = "http://127.0.0.1:18180";

fn endpoint(realm: &str, name: &str) -> String {
    format!("{KEYCLOAK}/realms/{realm}/protocol/openid-connect/{name}")
}

async fn grant(realm: &str, form: &[(&str, &str)]) -> String {
    let answer =
        User::at(&endpoint(realm, "token")).request(Method::POST, "").form(form).send().await.unwrap();
    text(&answer.json::<Value>().await.unwrap()["access_token"]).into()
}

async fn token(realm: &str, client: &str, user: &str) -> String {
    grant(
        realm,
        &[("grant_type", "password"), ("client_id", client), ("username", user), ("password", "lab-secret")],
    )
    .await
}

pub(super) async fn user(server: &Server, name: &str) -> User {
    server.anonymous.bearing(&token("lab", "console", name).await)
}

pub(super) fn trusting(orrery: Orrery, realm: &str) -> Orrery {
    (orrery.with("JWT_JWKS_URL", endpoint(realm, "certs")).with("JWT_ALGORITHM", "RS256"))
        .with("JWT_ISSUER", format!("{KEYCLOAK}/realms/{realm}"))
        .with("JWT_AUDIENCE", "orrery")
        .with("JWT_ROLE_CLAIM", "realm_access.roles")
        .with("ORRERY_CONSOLE_OIDC_ISSUER", format!("{KEYCLOAK}/realms/{realm}"))
        .with("ORRERY_CONSOLE_OIDC_CLIENT_ID", "console")
}

pub(super) fn exchanging(orrery: Orrery) -> Orrery {
    (trusting(orrery, "lab").with("ORRERY_TOKEN_EXCHANGE_URL", endpoint("lab", "token")))
        .with("ORRERY_TOKEN_EXCHANGE_CLIENT_ID", "orrery")
        .with("ORRERY_TOKEN_EXCHANGE_CLIENT_SECRET", "lab-secret")
}

#[tokio::test]
async fn a_rotated_key_is_followed_and_the_withdrawn_one_is_dropped() {
    let server = trusting(Orrery::default(), "rotation").serve().await;
    let holder = async || server.anonymous.bearing(&token("rotation", "console", "admin-one").await);
    let before = holder().await;
    assert_eq!(before.get("/me").await.1["role"], "admin");

    let realm = User::at(&format!("{KEYCLOAK}/admin/realms/rotation"))
        .bearing(&token("master", "admin-cli", "admin").await);
    let keys = realm.get("/keys").await.1["keys"].take();
    let next = json!({"name": unique("next"), "providerId": "rsa-generated", "providerType": "org.keycloak.keys.KeyProvider", "config": {}});
    assert_eq!(realm.post("/components", next).await.0, 201);
    for old in keys.as_array().unwrap().iter().filter(|key| key["algorithm"] == "RS256") {
        assert_eq!(
            realm
                .send(Method::DELETE, &format!("/components/{}", text(&old["providerId"])), Value::Null)
                .await
                .0,
            204
        );
    }

    let after = holder().await;
    eventually("the new key is known", async || (after.get("/me").await.0 == 200).then_some(())).await;
    assert_eq!(before.get("/me").await.0, 401);
    assert_eq!(user(&server, "admin-one").await.get("/me").await.0, 401);
}

#[tokio::test]
async fn an_mcp_server_sees_each_person_and_the_owner_approves_last() {
    let calls = Arc::new(Mutex::new(Vec::new()));
    let log = calls.clone();
    let tracker = async move |headers: HeaderMap, Json(request): Json<Value>| {
        let claims = headers["authorization"].to_str().unwrap().split('.').nth(1).unwrap();
        let claims: Value = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(claims).unwrap()).unwrap();
        let result = match text(&request["method"]) {
            "initialize" => {
                json!({"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "a", "version": "1"}})
            }
            "tools/call" => {
                let who = format!("{} for {}", text(&claims["preferred_username"]), text(&claims["aud"]));
                log.lock().unwrap().push(who.clone());
                json!({"content": [{"type": "text", "text": who}]})
            }
            _ => json!({"tools": (["find", "purge"].map(|name| ScriptedMcp::tool(name, "")))}),
        };
        Json(json!({"jsonrpc": "2.0", "id": request["id"], "result": result}))
    };
    let entry = json!({"name": "tracker", "description": "Tickets", "transport": "streamable_http", "tools": ["find", "purge"],
        "url": orrery_testkit::serve(Router::new().route("/", post(tracker))).await, "read_only": ["find"],
        "auth": {"type": "token_exchange", "audience": "tracker"}});
    let orrery = (exchanging(Orrery::default()).with_file("ORRERY_MCP_CONFIG", json!({"servers": [entry]})))
        .with_file("ORRERY_POLICY_CONFIG", "rules: [{match: {}, approvals: 2}]")
        .with("ORRERY_SERVICE_CLIENTS", "ci=admin");
    let server = orrery.serve().await;
    let (one, two) = (user(&server, "admin-one").await, user(&server, "admin-two").await);
    eventually("it is listed", async || one.get("/admin/catalog").await.1["tools"].get(0).map(drop)).await;

    let ask = async |(user, name): (&User, &str)| {
        assert_eq!(
            user.post("/tools/tracker_find", json!({})).await.1["result"],
            format!("{name} for tracker")
        )
    };
    futures::future::join_all([(&one, "admin-one"), (&two, "admin-two")].repeat(20).into_iter().map(ask))
        .await;
    let service = grant(
        "lab",
        &[("grant_type", "client_credentials"), ("client_id", "ci"), ("client_secret", "lab-secret")],
    )
    .await;
    assert_has!(
        server.anonymous.bearing(&service).post("/tools/tracker_find", json!({})).await.1["message"],
        "Ask in the console"
    );
    assert_eq!(orrery.call("tracker_find", json!({})).await.code, 3);
    calls.lock().unwrap().clear();

    let id = one.propose("tracker_purge", json!({})).await;
    assert_has!(one.decide(&id, "approve").await.1["detail"], "your approval comes last");
    assert_has!(user(&server, "unverified").await.decide(&id, "approve").await.1["detail"], "verified email");
    assert_eq!(two.decide(&id, "approve").await.1["state"], "pending");
    assert_eq!(one.decide(&id, "approve").await.1["state"], "applied");
    assert_eq!(*calls.lock().unwrap(), ["admin-one for tracker"]);

    let stored = ["orrery.db", "orrery.db-wal"]
        .map(|file| String::from_utf8_lossy(&std::fs::read(orrery.data(file)).unwrap()).into_owned());
    assert!(!(stored.concat() + &server.log()).contains(one.token().rsplit('.').next().unwrap()));
}
