//! `--server`: the same commands, against a server.

use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use orrery_api::Remote;
use orrery_settings::{ExposeSecret, SecretString, settings};
use orrery_store::StoreSettings;
use orrery_terminal::{Exit, Screen, Terminal};
use url::Url;

use crate::{
    cli::{Command, Local, Options},
    config, dispatch,
};

settings! {
    pub(crate) struct RemoteSettings {
        /// Your token, for commands that are given `--server`.
        token: Option<SecretString> = "ORRERY_TOKEN",
    }
}

pub(crate) async fn run(
    server: &Url,
    command: Command,
    options: &Options,
    screen: Screen,
) -> anyhow::Result<Exit> {
    let source = config::source(options)?;
    let token = RemoteSettings::read(&source)?.token;
    config::require_tls(&source, "--server", token.as_ref().map(|_| server))?;
    if let Command::Mcp = command {
        let token =
            token.context("Set ORRERY_TOKEN to a machine's token. `orrery token --agent NAME` mints one.")?;
        return orrery_agents::relay(server, token.expose_secret())
            .await
            .map(|()| Exit::Done)
            .map_err(anyhow::Error::msg);
    }
    let terminal = Terminal::new(Arc::new(Remote::new(server.clone(), token)), screen);
    match command {
        Command::Doctor => Ok(terminal.checkup().await?),
        Command::Local(Local::Audit { server_store: true, .. }) => {
            bail!("--server reads the server's record already. Leave --server-store out.")
        }
        Command::Local(command) => {
            let asks_about_another = matches!(command, Local::Policy(_));
            ensure!(
                options.role.is_none() || asks_about_another,
                "With --server, your role is your token's. Leave --role out."
            );
            let folder = config::data_folder(&StoreSettings::read(&source)?)?;
            Ok(dispatch::run(command, options, terminal, &folder.join("history")).await?)
        }
        _ => bail!("This command runs here, and takes no --server."),
    }
}
