//! Credentials that a cloud issues for a while.

pub(crate) mod aws;
pub(crate) mod google;

use std::time::Duration;

use orrery_net::{Endpoint, IDENTITY_PATIENCE, NetError, read_body};
use reqwest::{Method, Request, RequestBuilder};
use serde_json::Value;
use url::Url;

use crate::{ErrorKind, ModelError};

/// Every issuer here renews its credentials earlier than this before they end.
const KEPT_FOR: Duration = Duration::from_secs(180);

pub(crate) enum Cloud {
    Google(google::Google),
    Aws(Box<aws::Aws>),
}

impl std::fmt::Debug for Cloud {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Cloud")
    }
}

impl Cloud {
    pub(crate) async fn authorize(&self, request: &mut Request) -> Result<(), ModelError> {
        let headers = match self {
            Self::Google(google) => google.headers().await?,
            Self::Aws(aws) => aws.headers(request).await?,
        };
        for (name, value) in headers {
            request
                .headers_mut()
                .insert(name, value.parse().map_err(|_| unusable("a credential is not one line of text"))?);
        }
        Ok(())
    }
}

type Headers = Vec<(&'static str, String)>;

fn unusable(why: impl ToString) -> ModelError {
    ModelError::new(ErrorKind::Credentials, why.to_string())
}

async fn ask(
    method: Method,
    issuer: &Url,
    fill: impl FnOnce(RequestBuilder) -> RequestBuilder,
) -> Result<Value, ModelError> {
    let endpoint = Endpoint::new(issuer.clone(), IDENTITY_PATIENCE);
    let answer = async {
        let response = fill(endpoint.request(method, &[])?).send().await?;
        Ok::<_, NetError>((response.status(), read_body(response, 1 << 20).await?))
    };
    let origin = endpoint.origin();
    let (status, body) =
        answer.await.map_err(|error| unusable(format!("no credentials came from {origin}: {error}")))?;
    if !status.is_success() {
        let said = ModelError::from_body(Some(status.as_u16()), &String::from_utf8_lossy(&body));
        let kind = if status.is_server_error() { ErrorKind::Transient } else { ErrorKind::Credentials };
        return Err(ModelError::new(kind, format!("{origin} gave no credentials ({said})")));
    }
    serde_json::from_slice(&body).map_err(|_| unusable(format!("the answer of {origin} is not JSON")))
}
