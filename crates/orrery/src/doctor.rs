//! `orrery doctor`: tries everything that is configured, and says how to configure the rest.

use std::time::Duration;

use futures::future::join_all;
use orrery_core::{Call, Outcome, Specialist, layout, text};
use orrery_engine::{Caller, Client, Engine, StartError};
use orrery_model::{Chain, Message, Prompt};
use orrery_store::{Location, Store, StoreError};
use orrery_terminal::{Check, Exit, Health, Screen};
use serde_json::{Value, json};

use crate::{
    config::{Config, Stores},
    local,
};

const MODEL_PATIENCE: Duration = Duration::from_secs(60);

pub(crate) async fn run(config: anyhow::Result<Config>, screen: Screen) -> Exit {
    let checks = match config {
        Ok(config) => examine(config).await,
        Err(error) => vec![Check::new("settings", Health::Failed, error)],
    };
    screen.checks(&checks);
    if checks.iter().any(|check| check.status == Health::Failed) { Exit::Error } else { Exit::Done }
}

async fn examine(config: Config) -> Vec<Check> {
    let Config { stores, authenticator, blueprint, .. } = config;
    let (model, server_store) = tokio::join!(model(&blueprint.model), server_store(&stores));
    let tokens = match authenticator.caveat() {
        Some(caveat) => Check::new("tokens", Health::Off, caveat),
        None => Check::new("tokens", Health::Ok, "the API requires signed tokens"),
    };
    let mut checks = vec![Check::new("settings", Health::Ok, "every value is valid"), model, tokens];
    checks.extend(server_store);

    // Targets are tried through the gate, which needs the store.
    let engine = async {
        let engine = blueprint.build(Store::open(&stores.local, stores.key.as_ref()).await?).await?;
        engine.readiness().await?;
        anyhow::Ok(engine)
    };
    match engine.await {
        Ok(engine) => {
            checks.push(Check::new("store", Health::Ok, &stores.local));
            checks.extend(suppliers(&engine).await);
            let (catalog, caller) = (engine.catalog(), engine.acting_as(local::user(None)));
            checks.extend(
                join_all(catalog.specialists().iter().map(|specialist| targets(&caller, specialist)))
                    .await
                    .concat(),
            );
            checks.extend(catalog.off().iter().map(|off| Check::new(&off.name, Health::Off, &off.reason)));
            engine.shut_down(Duration::ZERO).await;
        }
        Err(error) => match error.downcast_ref() {
            Some(StartError::Setting(_) | StartError::Catalog(_)) => {
                checks[0] = Check::new("settings", Health::Failed, error)
            }
            _ => checks.push(Check::new("store", Health::Failed, error)),
        },
    }
    checks
}

async fn model(model: &Result<Chain, String>) -> Check {
    let chain = match model {
        Ok(chain) => chain,
        Err(remedy) => return Check::new("model", Health::Off, remedy),
    };
    let messages = [Message::User("Are you there?".into())];
    let prompt = Prompt { system: "Answer in one word.", tools: &[], messages: &messages, may_call: false };
    match tokio::time::timeout(MODEL_PATIENCE, chain.try_each(prompt)).await {
        Ok(failures) if failures.is_empty() => {
            Check::new("model", Health::Ok, format!("{} answers", chain.name()))
        }
        Ok(failures) => Check::new("model", Health::Failed, failures.join(" ")),
        Err(_) => Check::new(
            "model",
            Health::Failed,
            "It did not answer within a minute. Check its address and its load.",
        ),
    }
}

async fn server_store(stores: &Stores) -> Option<Check> {
    if matches!(&stores.server, Location::Sqlite(file) if !file.exists()) {
        return None;
    }
    Some(match Store::open_read_only(&stores.server, stores.key.as_ref()).await {
        Ok(_) => Check::new("server store", Health::Ok, &stores.server),
        Err(behind @ StoreError::Behind(_)) => Check::new("server store", Health::Off, behind),
        Err(error) => Check::new("server store", Health::Failed, error),
    })
}

/// Starts and lists each MCP server and plugin that is on.
async fn suppliers(engine: &Engine) -> Vec<Check> {
    let (listed, catalog) = (engine.list_suppliers(true).await, engine.catalog());
    let checks = listed.into_iter().filter_map(|(name, listed)| {
        let tools = &catalog.specialists().iter().find(|specialist| specialist.name == name)?.tools;
        Some(match (listed, catalog.amiss(&name)) {
            (Err(error), _) => Check::new(&name, Health::Failed, error),
            (Ok(()), Some(caveat)) => Check::new(&name, Health::Failed, caveat),
            (Ok(()), None) => Check::new(&name, Health::Ok, text::count(tools.iter().len(), "tool")),
        })
    });
    checks
        .chain(catalog.check().err().map(|problems| Check::new("catalog", Health::Failed, problems)))
        .collect()
}

/// Runs a specialist's probe in each of its clusters.
async fn targets(caller: &Caller, specialist: &Specialist) -> Vec<Check> {
    let Some(probe) = specialist.probe.as_ref().and_then(|name| specialist.tools.get(name)) else {
        return Vec::new();
    };
    let checks = probe.clusters().iter().map(async |cluster| {
        let args = if probe.clusters().len() > 1 { json!({"cluster": cluster.name}) } else { json!({}) };
        match caller.call(Call { tool: probe.name().into(), args }).await {
            Ok(Outcome::Success(Value::Object(mut facts))) => {
                facts.retain(|_, fact| !fact.is_array());
                Check::new(&specialist.name, Health::Ok, layout::cell(&facts.into()))
            }
            Ok(other) => Check::new(&specialist.name, Health::Failed, other.message().unwrap_or_default()),
            Err(error) => Check::new(&specialist.name, Health::Failed, error),
        }
    });
    join_all(checks).await
}
