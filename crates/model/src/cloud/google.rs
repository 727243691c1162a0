//! Google's application default credentials.

use std::{path::PathBuf, sync::Arc};

use jsonwebtoken::{Algorithm, EncodingKey, Header};
use orrery_core::layout::string;
use orrery_net::Expiring;
use orrery_settings::{read_text, settings};
use reqwest::Method;
use serde_json::{Value, json};
use url::Url;

use super::{Headers, KEPT_FOR, ask, unusable};
use crate::ModelError;

const TOKEN_URL: &str = "https://oauth2.googleapis.com/token";

settings! {
    pub struct VertexSettings {
        /// Reaches Gemini through Vertex AI, with Google Cloud's credentials in place of a key.
        is_on: bool = "GOOGLE_GENAI_USE_VERTEXAI" or "false",
        /// Vertex AI's project.
        project: Option<String> = "GOOGLE_CLOUD_PROJECT",
        /// Vertex AI's region.
        location: String = "GOOGLE_CLOUD_LOCATION" or "global",
        /// A service account's key, or the file of `gcloud auth application-default login`. Unset, the metadata
        /// server is asked, as on GKE.
        credentials: Option<PathBuf> = "GOOGLE_APPLICATION_CREDENTIALS",
        /// The metadata server.
        metadata_host: String = "GCE_METADATA_HOST" or "metadata.google.internal",
    }
}

pub(crate) struct Google {
    pub(crate) settings: VertexSettings,
    pub(crate) issued: Arc<Expiring<Headers>>,
}

impl Google {
    pub(super) async fn headers(&self) -> Result<Headers, ModelError> {
        self.issued.get_or_make(String::new(), async { Ok((self.fetch().await?, KEPT_FOR)) }).await
    }

    async fn fetch(&self) -> Result<Headers, ModelError> {
        let (issued, file) = match &self.settings.credentials {
            Some(path) => {
                let file: Value =
                    serde_json::from_str(&read_text(path).map_err(unusable)?).unwrap_or_default();
                let (url, grant) = grant(&file)?;
                (ask(Method::POST, &url, |request| request.form(&grant)).await?, file)
            }
            None => {
                let url = format!(
                    "http://{}/computeMetadata/v1/instance/service-accounts/default/token",
                    self.settings.metadata_host
                );
                let url = url.parse().map_err(|_| unusable("GCE_METADATA_HOST is not a host"))?;
                (
                    ask(Method::GET, &url, |request| request.header("metadata-flavor", "Google")).await?,
                    Value::Null,
                )
            }
        };
        let payer = file["quota_project_id"].as_str().map(|project| ("x-goog-user-project", project.into()));
        Ok([("authorization", format!("Bearer {}", string(&issued["access_token"])))]
            .into_iter()
            .chain(payer)
            .collect())
    }
}

/// Where to ask for a token, and with what.
fn grant(file: &Value) -> Result<(Url, Value), ModelError> {
    let url = file["token_uri"].as_str().unwrap_or(TOKEN_URL);
    let grant = match string(&file["type"]) {
        "authorized_user" => {
            json!({"grant_type": "refresh_token", "client_id": file["client_id"], "client_secret": file["client_secret"], "refresh_token": file["refresh_token"]})
        }
        "service_account" => {
            let now = jiff::Timestamp::now().as_second();
            let claims = json!({"iss": file["client_email"], "scope": "https://www.googleapis.com/auth/cloud-platform", "aud": url, "iat": now, "exp": now + 3600});
            let header = Header {
                kid: file["private_key_id"].as_str().map(Into::into),
                ..Header::new(Algorithm::RS256)
            };
            let signed = EncodingKey::from_rsa_pem(string(&file["private_key"]).as_bytes())
                .and_then(|key| jsonwebtoken::encode(&header, &claims, &key));
            let assertion =
                signed.map_err(|_| unusable("the service account's private_key is not an RSA key"))?;
            json!({"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion": assertion})
        }
        _ => {
            return Err(unusable(
                "GOOGLE_APPLICATION_CREDENTIALS is neither a service account's key nor a user's",
            ));
        }
    };
    Ok((url.parse().map_err(|_| unusable("the credentials' token_uri is not a URL"))?, grant))
}
