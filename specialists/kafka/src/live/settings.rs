//! How to reach and sign in to Kafka.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use orrery_net::oauth::{Exchange, OAuthClient};
use orrery_settings::{ExposeSecret, FromSetting, SecretString, SettingError, one_of, settings};
use rdkafka::{ClientConfig, error::KafkaError};
use serde_json::Value;
use url::Url;

use super::oauth::TokenSource;

settings! {
    pub struct KafkaSettings {
        /// Brokers to start from, each as `host:port`.
        bootstrap_servers: Vec<String> = "KAFKA_BOOTSTRAP_SERVERS",
        /// `PLAINTEXT`, `SSL`, `SASL_PLAINTEXT` or `SASL_SSL`.
        protocol: Protocol = "KAFKA_SECURITY_PROTOCOL" or "PLAINTEXT",
        /// `PLAIN`, `SCRAM-SHA-256`, `SCRAM-SHA-512` or `OAUTHBEARER`.
        mechanism: Mechanism = "KAFKA_SASL_MECHANISM" or "PLAIN",
        /// The user, for PLAIN and SCRAM.
        username: Option<String> = "KAFKA_SASL_USERNAME",
        /// That user's password.
        password: Option<SecretString> = "KAFKA_SASL_PASSWORD",
        /// The OAuth client, for OAUTHBEARER's client credentials grant.
        client_id: Option<String> = "KAFKA_SASL_OAUTHBEARER_CLIENT_ID",
        /// That client's secret.
        client_secret: Option<SecretString> = "KAFKA_SASL_OAUTHBEARER_CLIENT_SECRET",
        /// Where that client gets its tokens.
        token_endpoint: Option<Url> = "KAFKA_SASL_OAUTHBEARER_TOKEN_ENDPOINT_URL",
        /// The scope to ask for.
        scope: Option<String> = "KAFKA_SASL_OAUTHBEARER_SCOPE",
        /// Has Kafka see the person who asked, by a token exchanged for this audience.
        exchange_audience: Option<String> = "KAFKA_TOKEN_EXCHANGE_AUDIENCE",
        /// A PEM file of the CAs to trust, in place of the system's.
        ca: Option<PathBuf> = "KAFKA_SSL_CA_LOCATION",
        /// A PEM client certificate.
        certificate: Option<PathBuf> = "KAFKA_SSL_CERTIFICATE_LOCATION",
        /// That certificate's PEM key.
        key: Option<PathBuf> = "KAFKA_SSL_KEY_LOCATION",
        /// That key's password.
        key_password: Option<SecretString> = "KAFKA_SSL_KEY_PASSWORD",
        /// A JSON object of further librdkafka properties, which win over the settings above.
        properties: Properties = "KAFKA_CLIENT_PROPERTIES" or "{}",
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Protocol(&'static str);

impl FromSetting for Protocol {
    fn parse(text: &str) -> Result<Self, String> {
        one_of(text, &["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"].map(|name| (name, Self(name))))
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Mechanism(&'static str);

impl FromSetting for Mechanism {
    fn parse(text: &str) -> Result<Self, String> {
        one_of(
            text,
            &["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"].map(|name| (name, Self(name))),
        )
    }
}

#[derive(Debug, Clone)]
pub struct Properties(BTreeMap<String, SecretString>);

impl FromSetting for Properties {
    fn parse(text: &str) -> Result<Self, String> {
        let given: BTreeMap<String, Value> =
            serde_json::from_str(text).map_err(|_| r#"a JSON object, such as {"client.id": "orrery"}"#)?;
        let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        Ok(Self(given.into_iter().map(|(name, value)| (name, text(value).into())).collect()))
    }
}

fn required<'a, T>(setting: &'a Option<T>, name: &str) -> Result<&'a T, SettingError> {
    setting.as_ref().ok_or_else(|| SettingError::new(name, "must be set for this KAFKA_SASL_MECHANISM"))
}

impl KafkaSettings {
    fn uses_sasl(&self) -> bool {
        self.protocol.0.starts_with("SASL")
    }

    pub(super) fn token_source(&self) -> Result<Option<TokenSource>, SettingError> {
        // With token exchange, Orrery's own token can come from there too.
        if !self.uses_oauth() || (self.exchange_audience.is_some() && self.token_endpoint.is_none()) {
            return Ok(None);
        }
        let client = OAuthClient::new(
            required(&self.token_endpoint, "KAFKA_SASL_OAUTHBEARER_TOKEN_ENDPOINT_URL")?.clone(),
            required(&self.client_id, "KAFKA_SASL_OAUTHBEARER_CLIENT_ID")?.clone(),
            Some(required(&self.client_secret, "KAFKA_SASL_OAUTHBEARER_CLIENT_SECRET")?.clone()),
        );
        Ok(Some(TokenSource::Own { client, scope: self.scope.clone() }))
    }

    fn uses_oauth(&self) -> bool {
        self.uses_sasl() && self.mechanism.0 == "OAUTHBEARER"
    }

    pub(crate) fn exchange(
        &self,
        client: Option<Arc<OAuthClient>>,
    ) -> Result<Option<Exchange>, SettingError> {
        let Some(audience) = self.exchange_audience.clone() else { return Ok(None) };
        // A property would otherwise have everyone sign in as one user, silently.
        let is_overridden =
            self.properties.0.keys().any(|name| name.starts_with("sasl.") || name == "security.protocol");
        let client = client.filter(|_| self.uses_oauth() && !is_overridden).ok_or_else(|| {
            SettingError::new(
                "KAFKA_TOKEN_EXCHANGE_AUDIENCE",
                "needs ORRERY_TOKEN_EXCHANGE_URL, a SASL protocol with OAUTHBEARER, and no SASL property in KAFKA_CLIENT_PROPERTIES",
            )
        })?;
        Ok(Some(Exchange::new(client, Some(audience), self.scope.clone())))
    }

    pub(super) fn client_config(&self) -> Result<ClientConfig, SettingError> {
        let mut config = ClientConfig::new();
        config
            .set("bootstrap.servers", self.bootstrap_servers.join(","))
            .set("security.protocol", self.protocol.0)
            .set("client.id", "orrery")
            .set("enable.metrics.push", "false")
            // Half of this passes between connecting to one broker and to the next.
            .set("reconnect.backoff.ms", "20");
        self.add_sasl(&mut config)?;
        self.add_tls(&mut config)?;
        for (name, value) in &self.properties.0 {
            config.set(name, value.expose_secret());
        }
        // Otherwise asking about a topic could create it.
        config.set("allow.auto.create.topics", "false");

        match config.create_native_config() {
            Ok(_) => Ok(config),
            Err(KafkaError::ClientConfig(_, _, name, _)) => Err(SettingError::new(
                "KAFKA_CLIENT_PROPERTIES",
                format!("sets {name}, which librdkafka does not take, or not with that value"),
            )),
            Err(error) => {
                Err(SettingError::new("KAFKA_CLIENT_PROPERTIES", format!("cannot be used: {error}")))
            }
        }
    }

    fn add_sasl(&self, config: &mut ClientConfig) -> Result<(), SettingError> {
        if !self.uses_sasl() {
            let unused = SettingError::new(
                "KAFKA_SECURITY_PROTOCOL",
                "must be SASL_SSL or SASL_PLAINTEXT, since SASL credentials are set",
            );
            return if self.username.is_some() || self.client_id.is_some() { Err(unused) } else { Ok(()) };
        }
        config.set("sasl.mechanism", self.mechanism.0);
        if self.mechanism.0 != "OAUTHBEARER" {
            config.set("sasl.username", required(&self.username, "KAFKA_SASL_USERNAME")?);
            config.set("sasl.password", required(&self.password, "KAFKA_SASL_PASSWORD")?.expose_secret());
        }
        Ok(())
    }

    fn add_tls(&self, config: &mut ClientConfig) -> Result<(), SettingError> {
        let files = [
            ("KAFKA_SSL_CA_LOCATION", "ssl.ca.location", &self.ca),
            ("KAFKA_SSL_CERTIFICATE_LOCATION", "ssl.certificate.location", &self.certificate),
            ("KAFKA_SSL_KEY_LOCATION", "ssl.key.location", &self.key),
        ];
        // The OpenSSL that is built in does not know where this system keeps its authorities.
        if self.protocol.0.ends_with("SSL")
            && !self.properties.0.iter().any(|(name, _)| name.starts_with("ssl.ca."))
        {
            config.set("ssl.ca.location", "probe");
        }
        for (setting, property, path) in files {
            let Some(path) = path else { continue };
            if !self.protocol.0.ends_with("SSL") {
                return Err(SettingError::new(
                    "KAFKA_SECURITY_PROTOCOL",
                    format!("must be SSL or SASL_SSL, since {setting} is set"),
                ));
            }
            std::fs::File::open(path)
                .map_err(|error| SettingError::new(setting, format!("takes a readable file ({error})")))?;
            config.set(property, path.to_string_lossy());
        }
        if let Some(password) = &self.key_password {
            config.set("ssl.key.password", password.expose_secret());
        }
        Ok(())
    }
}
