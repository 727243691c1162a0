//! The one interface between a surface and the engine, and what travels through it.

use async_trait::async_trait;
use futures::{StreamExt, stream::BoxStream};
use orrery_core::{
    Action, Autonomy, Call, Check, DecideError, Decision, Explanation, Guard, LedgerError, Outcome,
    Provenance, Role, State, survey::Hole,
};
use orrery_store::{AuditFilter, AuditRow, CatalogVersion, ChainStatus, Head, SessionSummary, StoreError};
use orrery_triage::{Report, Snapshot};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Acceptance, CatalogView, Edits, Incident, Off, Rollback};

type Result<T, E = EngineError> = std::result::Result<T, E>;

/// Everything that one actor can ask of Orrery.
#[async_trait]
pub trait Client: Send + Sync {
    async fn me(&self) -> Result<Me>;
    async fn agents(&self) -> Result<Roster>;

    /// Tries the model, the store and every target.
    async fn checkup(&self) -> Result<Vec<Check>>;
    async fn explain_policy(&self, question: &Question) -> Result<Explanation>;

    async fn catalog(&self) -> Result<CatalogView>;
    /// The saved versions, the latest first.
    async fn catalog_history(&self) -> Result<Vec<CatalogVersion<Edits>>>;
    /// Takes a [`crate::Draft`] as it was sent, so that a malformed one is refused on record too.
    async fn save_catalog(&self, draft: Value) -> Result<CatalogView>;
    /// Saves an earlier version's edits as the next version.
    async fn roll_back_catalog(&self, rollback: &Rollback) -> Result<CatalogView>;
    async fn accept_tool(&self, acceptance: &Acceptance) -> Result<CatalogView>;

    /// Starts a turn, which goes on whether or not its events are read.
    async fn chat(&self, request: ChatRequest) -> Result<BoxStream<'static, Event>>;
    /// False if no turn was running.
    async fn cancel(&self, session_id: &str) -> Result<bool>;
    async fn sessions(&self) -> Result<Vec<SessionSummary>>;
    async fn session(&self, session_id: &str) -> Result<Transcript>;
    async fn activity(&self, session_id: &str) -> Result<Vec<Activity>>;
    async fn delete_session(&self, session_id: &str) -> Result<()>;

    async fn call(&self, call: Call) -> Result<Outcome>;
    /// The newest actions that the actor owns or may decide.
    async fn actions(&self, state: Option<State>, limit: u32) -> Result<Vec<Action>>;
    /// The actor's own latest pending action.
    async fn latest_pending(&self) -> Result<Option<Action>>;
    async fn action(&self, id: &str) -> Result<Action>;
    /// Returns once apply has ended. The verification follows.
    async fn decide(&self, id: &str, decision: Decision, reason: Option<&str>) -> Result<Action>;
    async fn undo(&self, id: &str) -> Result<Outcome>;
    async fn retry(&self, id: &str) -> Result<Outcome>;
    /// Says that a person has looked into an unknown action.
    async fn clear(&self, id: &str) -> Result<Action>;

    async fn triage(&self, request: &TriageRequest) -> Result<Report>;
    /// The actor's own earlier reports, the latest first.
    async fn triage_runs(&self) -> Result<Vec<Report>>;
    /// What triage reads, and what could not be read.
    async fn snapshot(&self, namespaces: &[String]) -> Result<(Snapshot, Vec<Hole>)>;

    /// What automation has found, the latest first.
    async fn incidents(&self) -> Result<Vec<Incident>>;
    /// An incident's story, as Markdown. The id may be its finding's.
    async fn export_incident(&self, id: &str) -> Result<String>;
    /// What triage read when an incident opened.
    async fn incident_snapshot(&self, id: &str) -> Result<Snapshot>;

    async fn audit(&self, filter: &AuditFilter) -> Result<Vec<AuditRow>>;
    async fn audit_head(&self) -> Result<Head>;
    async fn verify_audit(&self, noted: Option<&Head>) -> Result<ChainStatus>;
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum EngineError {
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    TooLarge(String),
    /// It may be tried again after so many seconds.
    #[error("{message}")]
    Limited { message: String, seconds: u64 },
    #[error("{0}")]
    Unavailable(String),
}

impl EngineError {
    pub const fn http_status(&self) -> u16 {
        match self {
            Self::Forbidden(_) => 403,
            Self::NotFound(_) => 404,
            Self::Conflict(_) => 409,
            Self::TooLarge(_) => 413,
            Self::Invalid(_) => 422,
            Self::Limited { .. } => 429,
            Self::Unavailable(_) => 503,
        }
    }
}

impl From<DecideError> for EngineError {
    fn from(error: DecideError) -> Self {
        let message = error.to_string();
        match error {
            DecideError::NotFound(_) => Self::NotFound(message),
            DecideError::Forbidden(_) => Self::Forbidden(message),
            DecideError::Conflict(_) => Self::Conflict(message),
            DecideError::Ledger(_) => Self::Unavailable(message),
        }
    }
}

impl From<LedgerError> for EngineError {
    fn from(LedgerError(cause): LedgerError) -> Self {
        Self::Unavailable(format!("The store cannot be used: {cause}."))
    }
}

impl From<StoreError> for EngineError {
    fn from(error: StoreError) -> Self {
        LedgerError::from(error).into()
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ChatRequest {
    pub message: String,
    /// An unknown or foreign id starts a new conversation.
    pub session_id: Option<String>,
    /// Text for the model to read, such as piped input. It is never a command or a decision.
    pub data: Option<String>,
    #[serde(skip)]
    pub thread: Option<Thread>,
}

/// The thread of a chat service that a message is in. Each person has their own conversation there, and an answer's
/// text leaves out the cards, which the surface posts itself.
#[derive(Debug, Clone)]
pub struct Thread {
    pub key: String,
    /// A bare "yes" could then be meant for them.
    pub others_have_spoken: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TriageRequest {
    /// Empty for all.
    pub namespaces: Vec<String>,
    /// Adds one model call, whose words go beside the findings.
    pub explain: bool,
    /// Raises the proposed fixes as actions.
    pub fix: bool,
    /// Limits `fix` to this finding.
    pub finding_id: Option<String>,
}

/// A call to ask the gate about.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Question {
    pub tool: String,
    #[serde(default)]
    pub args: serde_json::Map<String, Value>,
    /// The specialist whose model would make it. Without one, it is typed.
    pub agent: Option<String>,
    /// Whom it is about, which only an admin may say. Without one, it is the caller.
    pub person: Option<Person>,
}

/// Someone who is imagined to have signed in.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Person {
    pub role: Role,
    /// It counts as verified.
    pub email: Option<String>,
    #[serde(default)]
    pub groups: Vec<String>,
}

/// What a turn tells its surface: `Session` first, then one `Message` or `Error` just before `Done`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "event", content = "data", rename_all = "lowercase")]
pub enum Event {
    Session {
        session_id: String,
    },
    Progress(Box<Progress>),
    /// Markdown, as it is written. Cards, outcomes and reports have events of their own.
    Delta {
        text: String,
    },
    Action(Box<Action>),
    Report(Box<Report>),
    Chart(Box<orrery_core::chart::Chart>),
    /// The whole answer, cards included. `status` is the gravest status that the turn ended on.
    Message {
        session_id: String,
        text: String,
        status: String,
    },
    Error {
        message: String,
        retryable: bool,
    },
    Done {},
}

/// A whole turn, for a client that does not stream.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Answer {
    pub session_id: String,
    pub response: String,
    /// The actions that the turn raised or decided.
    pub actions: Vec<Action>,
    pub status: String,
}

impl Answer {
    pub async fn gather(events: impl futures::Stream<Item = Event>) -> Result<Self> {
        let (mut events, mut actions) = (std::pin::pin!(events), Vec::new());
        while let Some(event) = events.next().await {
            match event {
                Event::Action(action) => actions.push(*action),
                Event::Message { session_id, text, status } => {
                    return Ok(Self { session_id, response: text, actions, status });
                }
                Event::Error { message, .. } => return Err(EngineError::Unavailable(message)),
                _ => {}
            }
        }
        Err(EngineError::Unavailable("The turn ended without an answer. Try again.".into()))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    Start,
    End,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    pub call_id: String,
    pub phase: Phase,
    pub agent: String,
    pub tool: String,
    /// The arguments on one short line, redacted.
    pub args: String,
    pub outcome: Option<String>,
    pub elapsed_ms: Option<u64>,
    /// At the end of a model's call, what it was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Me {
    pub subject: String,
    pub role: Role,
    pub autonomy_level: Autonomy,
    pub model_provider: Option<String>,
    pub model_name: Option<String>,
    pub specialists: Vec<SpecialistInfo>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SpecialistInfo {
    pub key: String,
    pub name: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Roster {
    pub agents: Vec<AgentInfo>,
    pub off: Vec<Off>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct AgentInfo {
    pub name: String,
    pub description: String,
    pub source: Provenance,
    pub tools: Vec<ToolInfo>,
    pub withheld: Vec<Withheld>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Withheld {
    pub name: String,
    pub reason: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ToolInfo {
    pub name: String,
    pub guard: Guard,
    pub reason: String,
    pub description: String,
    pub parameters: Value,
}

impl ToolInfo {
    pub(crate) fn of(tool: &orrery_core::Tool) -> Self {
        Self {
            name: tool.name().into(),
            guard: tool.guard(),
            reason: tool.reason().into(),
            description: tool.description().into(),
            parameters: tool.parameters().clone(),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Transcript {
    pub session_id: String,
    pub title: String,
    pub messages: Vec<Said>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Said {
    /// `user` or `assistant`.
    pub role: String,
    pub text: String,
    pub at: i64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Activity {
    pub operation: String,
    pub details: String,
    pub timestamp: i64,
}
