//! What came of a call.

use serde_json::{Value, json};

use crate::{Action, Refusal, Status, ToolError, redact};

/// Everything in it is redacted.
#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    Success(Value),
    Pending(Box<Action>),
    Refused(Refusal),
    NoSuchTool(String),
    Invalid(String),
    Failed(String),
}

impl Outcome {
    pub fn status(&self) -> Status {
        match self {
            Self::Success(_) => Status::Success,
            Self::Pending(_) => Status::ConfirmationRequired,
            Self::Refused(refusal) => refusal.status(),
            Self::NoSuchTool(_) | Self::Invalid(_) | Self::Failed(_) => Status::Error,
        }
    }

    /// Why the call did not go through, if it did not.
    pub fn message(&self) -> Option<String> {
        match self {
            Self::Success(_) | Self::Pending(_) => None,
            Self::Refused(refusal) => Some(refusal.to_string()),
            Self::NoSuchTool(message) | Self::Invalid(message) | Self::Failed(message) => {
                Some(message.clone())
            }
        }
    }

    pub fn into_json(self) -> Value {
        let mut body = json!({"status": self.status()});
        match self {
            Self::Success(result) => body["result"] = result,
            Self::Pending(action) => body["action"] = json!(action),
            other => body["message"] = other.message().into(),
        }
        body
    }
}

impl From<ToolError> for Outcome {
    fn from(error: ToolError) -> Self {
        let message = redact::text(&error.to_string()).into_owned();
        match error {
            ToolError::Invalid(_) => Self::Invalid(message),
            _ => Self::Failed(message),
        }
    }
}
