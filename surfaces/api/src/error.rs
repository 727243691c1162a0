//! Every error is `{"detail": …}`.

use axum::{
    Json,
    http::{
        StatusCode,
        header::{RETRY_AFTER, WWW_AUTHENTICATE},
    },
    response::{IntoResponse, Response},
};
use orrery_core::redact;
use orrery_engine::EngineError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) type Result<T> = std::result::Result<T, ApiError>;

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Problem {
    pub(crate) detail: String,
}

#[derive(Debug)]
pub(crate) struct ApiError {
    status: StatusCode,
    detail: String,
    retry_after: Option<u64>,
}

impl ApiError {
    pub(crate) fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self { status, detail: detail.into(), retry_after: None }
    }
}

impl From<EngineError> for ApiError {
    fn from(error: EngineError) -> Self {
        let status = StatusCode::from_u16(error.http_status()).unwrap_or(StatusCode::SERVICE_UNAVAILABLE);
        let retry_after = if let EngineError::Limited { seconds, .. } = error { Some(seconds) } else { None };
        Self { status, detail: error.to_string(), retry_after }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let challenge = (self.status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        let wait = self.retry_after.map(|seconds| [(RETRY_AFTER, seconds.to_string())]);
        (self.status, challenge, wait, Json(Problem { detail: redact::text(&self.detail).into_owned() }))
            .into_response()
    }
}
