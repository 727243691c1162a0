//! OAUTHBEARER tokens, by the client credentials grant.

use std::{error::Error, time::Duration};

use orrery_net::{Endpoint, NetError, read_body};
use orrery_settings::{ExposeSecret, SecretString};
use rdkafka::client::OAuthToken;
use serde_json::Value;
use url::Url;

const TIMEOUT: Duration = Duration::from_secs(5);
/// For a server that does not say how long its tokens last.
const ASSUMED_LIFETIME_SECONDS: i64 = 300;

pub(super) struct TokenSource {
    endpoint: Endpoint,
    client_id: String,
    client_secret: SecretString,
    scope: Option<String>,
}

impl TokenSource {
    pub(super) fn new(
        url: Url,
        client_id: String,
        client_secret: SecretString,
        scope: Option<String>,
    ) -> Self {
        Self { endpoint: Endpoint::new(url, TIMEOUT), client_id, client_secret, scope }
    }

    pub(super) async fn fetch(&self) -> Result<OAuthToken, Box<dyn Error>> {
        let form: Vec<_> = [("grant_type", "client_credentials")]
            .into_iter()
            .chain(self.scope.as_deref().map(|scope| ("scope", scope)))
            .collect();
        let request =
            self.endpoint.post(&[])?.basic_auth(&self.client_id, Some(self.client_secret.expose_secret()));
        let response = request.form(&form).send().await.map_err(NetError::from)?;
        let status = response.status();
        let answer: Value = serde_json::from_slice(&read_body(response, 1 << 20).await?).unwrap_or_default();
        let token = answer["access_token"].as_str().ok_or_else(|| {
            format!(
                "{} answered {status} {}",
                self.endpoint.origin(),
                answer["error"].as_str().unwrap_or("with no token")
            )
        })?;
        let lifetime = answer["expires_in"].as_i64().unwrap_or(ASSUMED_LIFETIME_SECONDS);
        Ok(OAuthToken {
            token: token.into(),
            principal_name: self.client_id.clone(),
            lifetime_ms: jiff::Timestamp::now()
                .as_millisecond()
                .saturating_add(lifetime.saturating_mul(1000)),
        })
    }
}
