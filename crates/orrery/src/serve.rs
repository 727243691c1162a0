//! `orrery serve`.

use std::time::Duration;

use anyhow::anyhow;
use axum::serve::ListenerExt;
use orrery_store::Store;
use orrery_terminal::Exit;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    time::Instant,
};
use tokio_util::sync::CancellationToken;

use crate::config::Config;

/// How long startup waits for servers that it has never listed. Slower ones join when they answer.
const FIRST_LISTINGS: Duration = Duration::from_secs(2);

pub(crate) async fn run(config: Config) -> anyhow::Result<Exit> {
    let Config { process, stores, authenticator, blueprint, .. } = config;
    let listener = TcpListener::bind(process.listen).await.map_err(|error| {
        anyhow!("Cannot listen on {}: {error}. Choose another address with ORRERY_LISTEN.", process.listen)
    })?;
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let store = Store::open(&stores.server, stores.key.as_ref()).await?;

    let caveats =
        blueprint.model.as_ref().err().map(String::as_str).into_iter().chain(authenticator.caveat());
    caveats.for_each(|caveat| tracing::warn!("{caveat}"));
    let engine = blueprint.build(store).await?;
    let listing = engine.clone();
    let _ = tokio::time::timeout(
        FIRST_LISTINGS,
        tokio::spawn(async move { listing.list_suppliers(false).await }),
    )
    .await;
    let catalog = engine.catalog();
    catalog.check()?;
    catalog
        .off()
        .iter()
        .map(|off| &off.reason)
        .chain(&catalog.caveats())
        .for_each(|caveat| tracing::warn!("{caveat}"));
    engine.start_jobs();

    tracing::info!(address = %listener.local_addr()?, store = %stores.server, "listening");
    let stop = CancellationToken::new();
    // Without this, a streamed word would wait for the one before it to be acknowledged.
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    let server = axum::serve(listener, orrery_api::router(engine.clone(), authenticator));
    let server = tokio::spawn(server.with_graceful_shutdown(stop.clone().cancelled_owned()).into_future());

    tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    tracing::info!("stopping");
    stop.cancel();
    let deadline = Instant::now() + process.grace();
    let _ = tokio::time::timeout_at(deadline, server).await;
    engine.shut_down(deadline.saturating_duration_since(Instant::now())).await;
    Ok(Exit::Done)
}
