//! OAUTHBEARER tokens.

use std::error::Error;

use jiff::Timestamp;
use orrery_net::oauth::{Issued, OAuthClient};
use rdkafka::client::OAuthToken;

pub(super) enum TokenSource {
    /// Orrery's own, by the client credentials grant.
    Own { client: OAuthClient, scope: Option<String> },
    /// One person's. Its connection is dropped before it expires.
    Exchanged(Issued, Timestamp),
}

impl TokenSource {
    pub(super) async fn fetch(&self) -> Result<OAuthToken, Box<dyn Error>> {
        let (issued, at) = match self {
            Self::Exchanged(issued, at) => (issued.clone(), *at),
            Self::Own { client, scope } => {
                let issued = client.client_credentials(scope.as_deref()).await;
                (issued.map_err(|error| format!("{} {error}", client.origin()))?, Timestamp::now())
            }
        };
        Ok(OAuthToken {
            lifetime_ms: at.as_millisecond() + issued.lifetime().as_millis() as i64,
            token: issued.access_token,
            // Only librdkafka's log shows it. The broker reads the principal from the token.
            principal_name: "orrery".into(),
        })
    }
}
