//! What every HTTP target takes, each under a prefix of its own.

use std::path::{Path, PathBuf};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, HeaderValue};
use orrery_core::ClusterRef;
use orrery_settings::{Declared, ExposeSecret, Seconds, SecretString, SettingError, Source};
use reqwest::Certificate;
use url::Url;

use super::{Live, Service, Targets};
use crate::{Endpoint, Options};

pub const TIMEOUT_SETTING: &[Declared] = &[Declared {
    name: "HTTP_TIMEOUT",
    default: Some("15"),
    about: "How many seconds one request to any of these may take.",
}];

/// Declares the settings of the service with this prefix and title.
#[macro_export]
macro_rules! http_settings {
    ($prefix:literal, $title:literal $(, $suffix:literal: $about:expr)*) => {
        $crate::http_settings!(@ $prefix,
            "_URL": concat!("Where ", $title, " is. It may have a path, as behind a proxy or in Mimir."),
            "_USERNAME": "The user, for basic authentication.",
            "_PASSWORD": "That user's password.",
            "_BEARER_TOKEN": "A token, in place of those.",
            $($suffix: $about,)*
            "_CA_CERTS": "A PEM file of the only authorities to trust.",
            "_TENANT": "The tenant, sent as `X-Scope-OrgID`.")
    };
    (@ $prefix:literal, $($suffix:literal: $about:expr),+) => {
        &[$(::orrery_settings::Declared { name: concat!($prefix, $suffix), default: None, about: $about }),+]
    };
}

pub fn timeout(source: &Source) -> Result<std::time::Duration, SettingError> {
    Ok(source.parse::<Seconds>(TIMEOUT_SETTING[0].name, TIMEOUT_SETTING[0].default)?.0)
}

/// The authorities in the file that `setting` names.
pub fn authorities(setting: &str, file: &Path) -> Result<Vec<Certificate>, SettingError> {
    let pem = orrery_settings::read_text(file).map_err(|error| SettingError::new(setting, error.remedy))?;
    let found = Certificate::from_pem_bundle(pem.as_bytes()).ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| SettingError::new(setting, "takes a PEM file of certificates"))
}

impl<S: Service> Targets<S> {
    /// Adds the cluster that `source` describes, if it describes one.
    pub fn add_configured(&mut self, name: &str, source: &Source) -> Result<(), SettingError> {
        let setting = |suffix: &str| format!("{}_{suffix}", S::SETTING.trim_end_matches("_URL"));
        let secret = |suffix: &str| source.parse::<Option<SecretString>>(&setting(suffix), None);
        let Some(url) = source.parse::<Option<Url>>(S::SETTING, None)? else { return Ok(()) };
        if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
            let remedy = format!(
                "takes no credentials or query; use {} and {}",
                setting("USERNAME"),
                setting("PASSWORD")
            );
            return Err(SettingError::new(S::SETTING, remedy));
        }
        let authorization =
            match (secret("USERNAME")?, secret("PASSWORD")?, secret("BEARER_TOKEN")?, secret("API_KEY")?) {
                (None, None, None, None) => None,
                (Some(user), Some(password), None, None) => Some(format!(
                    "Basic {}",
                    BASE64_STANDARD.encode(format!("{}:{}", user.expose_secret(), password.expose_secret()))
                )),
                (None, None, Some(token), None) => Some(format!("Bearer {}", token.expose_secret())),
                (None, None, None, Some(key)) => Some(format!("ApiKey {}", key.expose_secret())),
                _ => {
                    return Err(SettingError::new(
                        setting("USERNAME"),
                        "and its password go together, and exclude a token or a key",
                    ));
                }
            };
        let mut headers = HeaderMap::new();
        let values = [
            ("authorization", "BEARER_TOKEN", authorization.as_deref()),
            ("x-scope-orgid", "TENANT", source.get(&setting("TENANT"))),
        ];
        for (header, suffix, value) in values {
            let Some(value) = value else { continue };
            let mut value = HeaderValue::from_str(value)
                .map_err(|_| SettingError::new(setting(suffix), "takes one line of plain text"))?;
            value.set_sensitive(true);
            headers.insert(header, value);
        }
        let file = source.parse::<Option<PathBuf>>(&setting("CA_CERTS"), None)?;
        let authorities =
            file.map(|file| authorities(&setting("CA_CERTS"), &file)).transpose()?.unwrap_or_default();

        // Two tenants of one server are two targets.
        let tenant =
            source.get(&setting("TENANT")).map(|tenant| format!(", tenant {tenant}")).unwrap_or_default();
        let cluster = ClusterRef::live(name, &format!("{}{tenant}", url.as_str().trim_end_matches('/')));
        let endpoint = Endpoint::with(url, Options { authorities, ..Options::default() });
        self.add(cluster, Live { endpoint, headers, timeout: timeout(source)? });
        Ok(())
    }
}
