//! Every error is `{"detail": …}`.

use axum::{
    http::{StatusCode, header::RETRY_AFTER},
    response::{IntoResponse, Response},
};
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
        let retry_after = if let EngineError::Limited { seconds, .. } = error { Some(seconds) } else { None };
        Self { status: error.http_status(), detail: error.to_string(), retry_after }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let wait = self.retry_after.map(|seconds| [(RETRY_AFTER, seconds.to_string())]);
        (wait, orrery_identity::problem(self.status, &self.detail)).into_response()
    }
}
