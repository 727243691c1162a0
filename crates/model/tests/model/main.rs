//! Each provider's wire format, against a scripted server.

#![cfg(test)]

mod anthropic;
mod clouds;
mod failures;
mod gemini;
mod ollama;
mod openai;

use orrery_model::{Chain, Message, ModelError, ModelSettings, Prompt, Reply, ToolResult, ToolSpec};
use orrery_testkit::ScriptedModel;
use serde_json::{Value, json};

/// A chain whose providers are all `server`.
fn chain(server: &ScriptedModel, settings: &[(&str, &str)]) -> Chain {
    let urls = ["OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "OLLAMA_API_BASE"]
        .map(|name| (name, &*server.url));
    let source = urls.into_iter().chain([("MODEL_NAME", "m")]).chain(settings.iter().copied()).collect();
    ModelSettings::read(&source).unwrap().chain().unwrap().unwrap()
}

fn schema() -> Value {
    json!({"type": "object", "additionalProperties": false, "required": ["name"], "$defs": {"Name": {"type": "string"}},
           "properties": {"name": {"$ref": "#/$defs/Name"}, "patch": {"type": "object"}}})
}

async fn complete(chain: &Chain, messages: &[Message]) -> Result<Reply, ModelError> {
    let tools = [ToolSpec { name: "look", description: "Looks.", parameters: &schema() }];
    chain
        .complete(
            "test",
            Prompt { system: "Be brief.", tools: &tools, messages, may_call: true },
            &mut |_| {},
        )
        .await
}

fn question() -> Vec<Message> {
    vec![Message::User("Why?".into())]
}

/// The question, `reply` as it comes back from the store, and a result for each of its calls.
fn continued(reply: &Reply) -> Vec<Message> {
    let stored = serde_json::from_value(json!(reply)).unwrap();
    let results = reply.calls.iter().map(|call| ToolResult {
        call_id: call.id.clone(),
        name: call.name.clone(),
        content: json!({"ok": 1}),
    });
    [question(), vec![Message::Assistant(stored), Message::Results(results.collect())]].concat()
}

fn calls(reply: &Reply) -> Value {
    reply.calls.iter().map(|call| json!([call.name, call.args])).collect()
}
