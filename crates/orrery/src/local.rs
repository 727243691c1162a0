//! The commands that run in this process, as the operating-system user.

use std::{path::Path, sync::Arc, time::Duration};

use orrery_core::{Actor, Call, Decision, Identity, Role};
use orrery_engine::{Acceptance, AuditFilter, Engine, EngineError, TriageRequest};
use orrery_settings::Problems;
use orrery_store::Store;
use orrery_terminal::{Exit, Resume, Screen, Terminal};
use tokio::signal::ctrl_c;

use crate::{
    cli::{Actions, Audit, Catalog, Local, Options},
    config::Config,
    demo::Tour,
};

/// The credentials are the user's own, so a lower role only guards them against a slip.
pub(crate) fn user(role: Option<Role>) -> Actor {
    let name = whoami::username().unwrap_or_else(|_| "local".into());
    Actor::person(Identity::Local { name }, role.unwrap_or(Role::Admin))
}

pub(crate) async fn run(
    command: Local,
    options: &Options,
    config: Config,
    screen: Screen,
) -> anyhow::Result<Exit> {
    let Config { process, stores, blueprint, .. } = config;
    let store = match command {
        Local::Audit { server_store: true, .. } => {
            Store::open_read_only(&stores.server, stores.key.as_ref()).await?
        }
        _ => Store::open(&stores.local, stores.key.as_ref()).await?,
    };
    let engine = blueprint.build(store).await?;
    let role = options.role.or(matches!(command, Local::Demo).then_some(Role::Viewer));
    let terminal = Terminal::new(Arc::new(engine.acting_as(user(role))), screen);

    // In a turn, Ctrl-C cancels the turn. Elsewhere it ends the command, though never a change halfway.
    let is_turn = matches!(command, Local::Demo | Local::Chat(_) | Local::Ask { .. });
    let work = async {
        list_suppliers(&command, &engine).await?;
        anyhow::Ok(dispatch(command, terminal, &engine, &stores.folder).await?)
    };
    let exit = tokio::select! {
        exit = work => exit,
        _ = ctrl_c(), if !is_turn => Ok(Exit::Error),
    };
    leave(&engine, process.grace(), screen).await;
    exit
}

/// Asks MCP servers and plugins for the tools that are missing, if the command could use them.
async fn list_suppliers(command: &Local, engine: &Engine) -> Result<(), Problems> {
    let all = match command {
        Local::Catalog(Catalog::Show) => true,
        Local::Chat(_) | Local::Ask { .. } | Local::Tools { .. } => false,
        Local::Call { tool, .. } if !engine.catalog().has_tool(tool) => false,
        _ => return Ok(()),
    };
    for (_, listed) in engine.list_suppliers(all).await {
        listed.unwrap_or_else(|error| tracing::warn!("{error}"));
    }
    engine.catalog().check()
}

async fn leave(engine: &Engine, grace: Duration, screen: Screen) {
    let impatience = async {
        tokio::time::sleep(Duration::from_millis(500)).await;
        screen.hint("Waiting for a change to end and be checked. Ctrl-C leaves it unchecked.");
        ctrl_c().await
    };
    tokio::select! {
        () = engine.shut_down(grace) => {}
        _ = impatience => engine.shut_down(Duration::ZERO).await,
    }
}

async fn dispatch(
    command: Local,
    terminal: Terminal,
    engine: &Engine,
    folder: &Path,
) -> Result<Exit, EngineError> {
    match command {
        Local::Chat(option) => {
            let resume = option.resume.map(|id| id.map_or(Resume::Latest, Resume::Session));
            terminal.chat(resume, &folder.join("history"), None).await
        }
        Local::Demo => {
            terminal.chat(None, &folder.join("history"), Some(&mut Tour::new(engine.clone()))).await
        }
        Local::Triage { history: true, .. } => terminal.triage_runs().await,
        Local::Triage { namespaces, explain, fix, fail_on, .. } => {
            terminal.triage(TriageRequest { namespaces, explain, fix, finding_id: None }, fail_on).await
        }
        Local::Snapshot { file, namespaces } => terminal.snapshot(&file, &namespaces).await,
        Local::Ask { text } => terminal.ask(text.join(" ")).await,
        Local::Call { tool, pairs, args } => {
            let mut args = args.unwrap_or_default();
            for (key, value) in pairs {
                if args.insert(key.clone(), value.into()).is_some() {
                    return Err(EngineError::Invalid(format!(
                        "The argument {key} is given twice. Keep one."
                    )));
                }
            }
            terminal.call(Call { tool, args: args.into() }).await
        }
        Local::Tools { tool } => terminal.tools(tool.as_deref()).await,
        Local::Catalog(command) => match command {
            Catalog::Show => terminal.show_catalog().await,
            Catalog::Accept { tool, fingerprint } => {
                terminal.accept_tool(&Acceptance { tool, fingerprint }).await
            }
            Catalog::History => terminal.catalog_history().await,
            Catalog::Rollback { version } => terminal.roll_back_catalog(version).await,
        },
        Local::Actions(command) => match command {
            Actions::List { state, limit } => terminal.list_actions(state, limit).await,
            Actions::Show { id } => terminal.show_action(&id).await,
            Actions::Approve(verdict) => {
                terminal.decide(&verdict.id, Decision::Approve, verdict.reason.as_deref()).await
            }
            Actions::Deny(verdict) => {
                terminal.decide(&verdict.id, Decision::Deny, verdict.reason.as_deref()).await
            }
            Actions::Undo { id } => terminal.undo(&id).await,
            Actions::Retry { id } => terminal.retry(&id).await,
        },
        Local::Audit { command, .. } => match command {
            Audit::List { filter, limit } => {
                terminal.list_audit(&AuditFilter { limit, ..filter.into() }).await
            }
            Audit::Export(filter) => terminal.export_audit(filter.into()).await,
            Audit::Head => terminal.audit_head().await,
            Audit::Verify { head } => terminal.verify_audit(head.as_ref()).await,
        },
    }
}
