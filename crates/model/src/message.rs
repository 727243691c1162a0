//! The conversation as Orrery keeps it, whatever the provider.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, PartialEq)]
pub enum Message {
    User(String),
    Assistant(Reply),
    /// The answers to every call of the reply before it, in the same order.
    Results(Vec<ToolResult>),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opaque: Option<Opaque>,
    /// Whether the model ran out of room before it had finished.
    #[serde(skip)]
    pub cut_short: bool,
    #[serde(skip)]
    pub usage: Usage,
}

/// Signatures and reasoning that a provider wants back. Only the model that made them is sent them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Opaque {
    pub model: String,
    pub data: Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Unique in the conversation, and acceptable to every provider.
    pub id: String,
    pub name: String,
    /// An object, or the text that failed to parse as one.
    pub args: Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub call_id: String,
    pub name: String,
    pub content: Value,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct ToolSpec<'a> {
    pub name: &'a str,
    pub description: &'a str,
    pub parameters: &'a Value,
}

#[derive(Debug, Clone, Copy)]
pub struct Prompt<'a> {
    pub system: &'a str,
    pub tools: &'a [ToolSpec<'a>],
    pub messages: &'a [Message],
    /// When false, the tools stay in the prompt, so that caches hit, but the model must answer in words.
    pub may_call: bool,
}

impl Reply {
    pub(crate) fn opaque_for(&self, model: &str) -> &Value {
        self.opaque
            .as_ref()
            .filter(|opaque| opaque.model == model)
            .map_or(&Value::Null, |opaque| &opaque.data)
    }
}

impl ToolCall {
    /// Servers omit and repeat ids, so theirs are never used. Nine letters and digits suit the strictest.
    pub(crate) fn new(name: &str, args: Value) -> Self {
        let args = match args {
            Value::Null => serde_json::json!({}),
            Value::String(text) if text.trim().is_empty() => serde_json::json!({}),
            Value::String(text) => serde_json::from_str(&text).unwrap_or(Value::String(text)),
            args => args,
        };
        // A name that a provider would refuse on its way back must not spoil the conversation.
        let allowed = |letter: &char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-');
        let name: String = name.chars().filter(allowed).take(64).collect();
        let name = if name.is_empty() { "unnamed".into() } else { name };
        Self { id: format!("c{}", orrery_core::random_id(4)), name, args }
    }

    /// The arguments as providers want them back: always an object.
    pub(crate) fn args_object(&self) -> Value {
        if self.args.is_object() { self.args.clone() } else { serde_json::json!({}) }
    }
}
