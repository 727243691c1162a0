//! Reads every setting, and builds what depends on settings alone. Nothing here touches a target.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use etcetera::BaseStrategy;
use orrery_api::{Authenticator, TokenSettings};
use orrery_core::GateSettings;
use orrery_engine::{CatalogSettings, Engine, Ingredients, Parts, StartError, TurnSettings};
use orrery_k8s::K8sSettings;
use orrery_kafka::KafkaSettings;
use orrery_mcp::McpSettings;
use orrery_model::{Chain, ModelSettings};
use orrery_settings::{Declared, SettingError, Source, settings};
use orrery_store::{Location, SecretKey, Store, StoreSettings};

use tempfile::TempDir;

use crate::{cli::Options, demo, extend::Extension, logging::LogLevel, targets::Targets};

settings! {
    pub(crate) struct ProcessSettings {
        /// Where `serve` listens.
        listen: SocketAddr = "ORRERY_LISTEN" or "127.0.0.1:8000",
        /// How long running turns and changes get to end after a signal.
        shutdown_grace_seconds: u32 = "ORRERY_SHUTDOWN_GRACE_SECONDS" or "30",
        /// `error`, `warn`, `info` or `debug`. Unset, it is `info` for `serve`, which then logs each row of the
        /// record, and `warn` for the rest.
        log_level: Option<LogLevel> = "LOG_LEVEL",
        /// A snapshot, or kubectl's output, to read instead of any live system. The store is then temporary.
        snapshot: Option<PathBuf> = "ORRERY_SNAPSHOT",
    }
}

/// Every setting, by area.
pub const SETTINGS: &[(&str, &[&[Declared]])] = &[
    ("Process", &[ProcessSettings::DECLARED, StoreSettings::DECLARED, Source::DECLARED]),
    ("Model", &[ModelSettings::DECLARED]),
    ("Gate", &[GateSettings::DECLARED]),
    ("Tokens", &[TokenSettings::DECLARED]),
    ("Catalog", &[CatalogSettings::DECLARED, McpSettings::DECLARED]),
    ("Turns", &[TurnSettings::DECLARED]),
    ("Kubernetes", &[K8sSettings::DECLARED]),
    ("Kafka", &[KafkaSettings::DECLARED]),
];

/// Someone who sets one of these relies on a protection, so ignoring it would be unsafe.
const UNSUPPORTED: &[&str] =
    &["ORRERY_POLICY_CONFIG", "ORRERY_IMPERSONATION", "ORRERY_TOKEN_EXCHANGE_URL", "JWT_JWKS_URL"];

pub(crate) struct Config {
    pub(crate) process: ProcessSettings,
    pub(crate) stores: Stores,
    pub(crate) authenticator: Authenticator,
    pub(crate) blueprint: Blueprint,
    pub(crate) warnings: Vec<String>,
}

pub(crate) struct Stores {
    pub(crate) folder: PathBuf,
    /// The terminal's own, so that a local user can never decide a server's actions.
    pub(crate) local: Location,
    pub(crate) server: Location,
    pub(crate) key: Option<SecretKey>,
    /// Removes a temporary store.
    _temporary: Option<TempDir>,
}

/// An engine, but for its store.
pub(crate) struct Blueprint {
    catalog: Ingredients,
    pub(crate) model: Result<Chain, String>,
    gate: GateSettings,
    turn: TurnSettings,
}

impl Blueprint {
    pub(crate) async fn build(self, store: Store) -> Result<Engine, StartError> {
        let Self { catalog, model, gate, turn } = self;
        Engine::start(Parts { store, catalog, model, gate, turn }).await
    }
}

impl ProcessSettings {
    pub(crate) fn grace(&self) -> Duration {
        Duration::from_secs(self.shutdown_grace_seconds.into())
    }
}

impl Config {
    pub(crate) fn load(options: &Options, extension: Extension, is_demo: bool) -> anyhow::Result<Self> {
        let folders = etcetera::choose_base_strategy().ok();
        let source = source(options)?;
        if let Some(name) = UNSUPPORTED.iter().find(|name| source.is_set(name)) {
            return Err(SettingError::new(
                *name,
                "is not supported by this release, which would run without it; unset it",
            )
            .into());
        }
        let declared: Vec<_> = SETTINGS.iter().flat_map(|(_, groups)| groups.concat()).collect();
        let unknown = source.unknown_names(&declared)?;

        let process = ProcessSettings::read(&source)?;
        let snapshot = options.snapshot.as_ref().or(process.snapshot.as_ref());
        let catalog = match snapshot {
            _ if is_demo => demo::first_catalog(),
            Some(path) => ingredients(Targets::recorded_at(path)?, true, extension, &source)?,
            None => {
                let usual_kubeconfig =
                    folders.as_ref().map(|folders| folders.home_dir().join(".kube/config"));
                ingredients(Targets::live(&source, usual_kubeconfig)?, false, extension, &source)?
            }
        };
        let usual_folder = folders.as_ref().map(|folders| folders.data_dir().join("orrery"));
        let stores =
            if is_demo || snapshot.is_some() { Stores::temporary()? } else { stores(&source, usual_folder)? };
        Ok(Self {
            warnings: unknown.iter().map(|name| format!("{name} is not a setting, and is ignored")).collect(),
            process,
            stores,
            authenticator: Authenticator::new(TokenSettings::read(&source)?)?,
            blueprint: Blueprint {
                gate: GateSettings::read(&source)?,
                turn: TurnSettings::read(&source)?,
                model: ModelSettings::read(&source)?.chain()?,
                catalog,
            },
        })
    }
}

pub(crate) fn source(options: &Options) -> Result<Source, SettingError> {
    let usual_file =
        etcetera::choose_base_strategy().ok().map(|folders| folders.config_dir().join("orrery/env"));
    let usual_file = usual_file.filter(|file| file.exists());
    let mut source = Source::of_process(options.env_file.as_deref().or(usual_file.as_deref()))?;
    if let Some(context) = &options.context {
        source.set("ORRERY_K8S_CONTEXTS", context);
    }
    Ok(source)
}

fn ingredients(
    targets: Targets,
    is_offline: bool,
    extension: Extension,
    source: &Source,
) -> anyhow::Result<Ingredients> {
    let mut added = extension(source)?;
    if is_offline {
        added.iter_mut().for_each(|added| added.missing_setup = Some("it is not in the snapshot".into()));
    }
    let mut ingredients =
        Ingredients::new([targets.specialists(), added].concat(), CatalogSettings::read(source)?)?;
    ingredients.suppliers = orrery_mcp::suppliers(&McpSettings::read(source)?, source)?;
    ingredients.is_offline = is_offline;
    Ok(ingredients)
}

impl Stores {
    fn temporary() -> std::io::Result<Self> {
        let temporary = TempDir::new()?;
        let (folder, store) =
            (temporary.path().into(), Location::Sqlite(temporary.path().join("snapshot.db")));
        Ok(Self { folder, local: store.clone(), server: store, key: None, _temporary: Some(temporary) })
    }
}

fn stores(source: &Source, usual_folder: Option<PathBuf>) -> Result<Stores, SettingError> {
    let StoreSettings { data_dir, database_url, secret_key } = StoreSettings::read(source)?;
    let folder = data_dir
        .or(usual_folder)
        .ok_or_else(|| SettingError::new("ORRERY_DATA_DIR", "must be set, since there is no home folder"))?;
    Ok(Stores {
        local: Location::Sqlite(folder.join("local.db")),
        server: database_url.map_or_else(|| Location::Sqlite(folder.join("orrery.db")), Location::Postgres),
        key: secret_key,
        _temporary: None,
        folder,
    })
}
