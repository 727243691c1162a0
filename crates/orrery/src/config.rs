//! Reads every setting, and builds what depends on settings alone. Nothing here touches a target.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use etcetera::BaseStrategy;
use orrery_api::{Authenticator, TokenSettings};
use orrery_core::GateSettings;
use orrery_engine::{Catalog, CatalogSettings, Engine, Parts, TurnSettings};
use orrery_k8s::K8sSettings;
use orrery_kafka::KafkaSettings;
use orrery_model::{Chain, ModelSettings};
use orrery_settings::{Declared, SettingError, Source, settings};
use orrery_store::{Location, SecretKey, Store, StoreSettings};

use crate::{cli::Options, logging::LogLevel};

settings! {
    pub(crate) struct ProcessSettings {
        /// Where `serve` listens.
        listen: SocketAddr = "ORRERY_LISTEN" or "127.0.0.1:8000",
        /// How long running turns and changes get to end after a signal.
        shutdown_grace_seconds: u32 = "ORRERY_SHUTDOWN_GRACE_SECONDS" or "30",
        /// `error`, `warn`, `info` or `debug`. Unset, it is `info` for `serve`, which then logs each row of the
        /// record, and `warn` for the rest.
        log_level: Option<LogLevel> = "LOG_LEVEL",
    }
}

/// Every setting, by area.
pub const SETTINGS: &[(&str, &[&[Declared]])] = &[
    ("Process", &[ProcessSettings::DECLARED, StoreSettings::DECLARED, Source::DECLARED]),
    ("Model", &[ModelSettings::DECLARED]),
    ("Gate", &[GateSettings::DECLARED]),
    ("Tokens", &[TokenSettings::DECLARED]),
    ("Catalog", &[CatalogSettings::DECLARED]),
    ("Turns", &[TurnSettings::DECLARED]),
    ("Kubernetes", &[K8sSettings::DECLARED]),
    ("Kafka", &[KafkaSettings::DECLARED]),
];

/// Someone who sets one of these relies on a protection, so ignoring it would be unsafe.
const UNSUPPORTED: &[&str] = &[
    "ORRERY_POLICY_CONFIG",
    "ORRERY_IMPERSONATION",
    "ORRERY_TOKEN_EXCHANGE_URL",
    "ORRERY_SNAPSHOT",
    "JWT_JWKS_URL",
];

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
}

/// An engine, but for its store.
pub(crate) struct Blueprint {
    pub(crate) catalog: Catalog,
    pub(crate) model: Result<Chain, String>,
    gate: GateSettings,
    turn: TurnSettings,
}

impl Blueprint {
    pub(crate) fn build(self, store: Store) -> Result<Engine, SettingError> {
        let Self { catalog, model, gate, turn } = self;
        Engine::new(Parts { store, catalog, model, gate, turn })
    }
}

impl ProcessSettings {
    pub(crate) fn grace(&self) -> Duration {
        Duration::from_secs(self.shutdown_grace_seconds.into())
    }
}

impl Config {
    pub(crate) fn load(options: &Options) -> anyhow::Result<Self> {
        let folders = etcetera::choose_base_strategy().ok();
        let usual_file = folders
            .as_ref()
            .map(|folders| folders.config_dir().join("orrery/env"))
            .filter(|file| file.exists());
        let mut source = Source::of_process(options.env_file.as_deref().or(usual_file.as_deref()))?;
        if let Some(context) = &options.context {
            source.set("ORRERY_K8S_CONTEXTS", context);
        }
        if let Some(name) = UNSUPPORTED.iter().find(|name| source.is_set(name)) {
            return Err(SettingError::new(
                *name,
                "is not supported by this release, which would run without it; unset it",
            )
            .into());
        }
        let declared: Vec<_> = SETTINGS.iter().flat_map(|(_, groups)| groups.concat()).collect();
        let unknown = source.unknown_names(&declared)?;

        let home = folders.as_ref().map(BaseStrategy::home_dir);
        Ok(Self {
            warnings: unknown.iter().map(|name| format!("{name} is not a setting, and is ignored")).collect(),
            process: ProcessSettings::read(&source)?,
            stores: stores(&source, folders.as_ref().map(|folders| folders.data_dir().join("orrery")))?,
            authenticator: Authenticator::new(TokenSettings::read(&source)?)?,
            blueprint: Blueprint {
                gate: GateSettings::read(&source)?,
                turn: TurnSettings::read(&source)?,
                model: ModelSettings::read(&source)?.chain()?,
                catalog: catalog(&source, home)?,
            },
        })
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
        folder,
    })
}

fn catalog(source: &Source, home: Option<&Path>) -> anyhow::Result<Catalog> {
    let usual_kubeconfig = home.map(|home| home.join(".kube/config"));
    let specialists = vec![
        orrery_k8s::specialist(orrery_k8s::Clusters::configured(
            &K8sSettings::read(source)?,
            usual_kubeconfig,
        )?),
        orrery_kafka::specialist(orrery_kafka::Clusters::configured(&KafkaSettings::read(source)?)?),
    ];
    Ok(Catalog::build(specialists, &CatalogSettings::read(source)?)?)
}
