//! Anthropic's Messages API.

use orrery_core::fingerprint;
use orrery_net::NetError;
use serde_json::{Value, json};

use super::{Decoder, Exchange, extend, is_cut_short, items, push_turn, text};
use crate::{Message, ModelError, Opaque, Prompt, Reply, ToolCall, model::Model};

/// The API requires a limit, and every model since Claude 4 accepts this one.
const MAX_TOKENS: u32 = 32_000;

pub(super) fn request(model: &Model, prompt: Prompt<'_>) -> Result<Exchange, NetError> {
    let tools: Vec<_> = (prompt.tools.iter())
        .map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters}))
        .collect();
    // Thinking is signed over everything before it, and is refused once any of that has changed.
    let mut prefix = fingerprint(json!([prompt.system, tools]));
    let mut turns = Vec::new();
    for message in prompt.messages {
        let (role, blocks) = match message {
            Message::User(text) => ("user", text_block(text).into_iter().collect()),
            Message::Assistant(reply) => {
                ("assistant", assistant(reply, reply.opaque_for(&model.name), &prefix))
            }
            Message::Results(results) => {
                let block = |id, content: String| json!({"type": "tool_result", "tool_use_id": id, "content": content});
                (
                    "user",
                    results.iter().map(|result| block(&result.call_id, result.content.to_string())).collect(),
                )
            }
        };
        prefix = fingerprint(json!([prefix, blocks]));
        push_turn(&mut turns, role, "content", blocks);
    }
    // One mark caches the tools and the system prompt for everyone; the other, this conversation so far.
    let cached = json!({"type": "ephemeral"});
    if let Some(last) = turns.last_mut().and_then(|turn| turn["content"].as_array_mut()?.last_mut()) {
        last["cache_control"] = cached.clone();
    }
    let mut body = json!({
        "model": model.name,
        "max_tokens": MAX_TOKENS,
        "stream": true,
        "system": [{"type": "text", "text": prompt.system, "cache_control": cached}],
    });
    if !tools.is_empty() {
        body["tools"] = tools.into();
        if !prompt.may_call {
            body["tool_choice"] = json!({"type": "none"});
        }
    }
    body["messages"] = turns.into();

    let mut request =
        model.endpoint.post(&["v1", "messages"])?.header("anthropic-version", "2023-06-01").json(&body);
    if let Some(key) = model.key() {
        request = request.header("x-api-key", key);
    }
    Ok((request, Box::new(Stream { model: model.name.clone(), prefix, blocks: Vec::new(), ended: false })))
}

/// The API refuses a blank one.
fn text_block(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}))
}

fn assistant(reply: &Reply, opaque: &Value, prefix: &str) -> Vec<Value> {
    if opaque["prefix"] == prefix {
        return items(&opaque["blocks"]).to_vec();
    }
    text_block(&reply.text).into_iter().chain(reply.calls.iter().map(tool_use)).collect()
}

fn tool_use(call: &ToolCall) -> Value {
    json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.args_object()})
}

struct Stream {
    model: String,
    prefix: String,
    blocks: Vec<Value>,
    ended: bool,
}

impl Decoder for Stream {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<(), ModelError> {
        let delta = &event["delta"];
        match text(&event["type"]) {
            "message_start" => {
                let kinds = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
                reply.usage.input_tokens =
                    kinds.iter().filter_map(|kind| event["message"]["usage"][kind].as_u64()).sum();
            }
            "content_block_start" if event["content_block"].is_object() => {
                reply.text.push_str(text(&event["content_block"]["text"]));
                self.blocks.push(event["content_block"].clone());
            }
            "content_block_delta" => {
                reply.text.push_str(text(&delta["text"]));
                let index = event["index"].as_u64().unwrap_or(0) as usize;
                for field in ["text", "thinking", "signature", "partial_json"] {
                    if let (Some(block), Some(piece)) = (self.blocks.get_mut(index), delta[field].as_str()) {
                        extend(&mut block[field], piece);
                    }
                }
            }
            "message_delta" => {
                reply.usage.output_tokens = event["usage"]["output_tokens"].as_u64().unwrap_or(0);
                reply.cut_short = is_cut_short(text(&delta["stop_reason"]))?;
            }
            "message_stop" => self.ended = true,
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self, reply: &mut Reply) -> bool {
        let thought = self.blocks.iter().any(|block| text(&block["type"]).ends_with("thinking"));
        let blocks = self.blocks.drain(..).filter_map(|block| match text(&block["type"]) {
            "text" => text_block(text(&block["text"])),
            "tool_use" => {
                let input = block.get("partial_json").unwrap_or(&block["input"]);
                reply.calls.push(ToolCall::new(text(&block["name"]), input.clone()));
                reply.calls.last().map(tool_use)
            }
            _ => Some(block),
        });
        let data = json!({"prefix": self.prefix, "blocks": blocks.collect::<Vec<_>>()});
        reply.opaque = thought.then(|| Opaque { model: self.model.clone(), data });
        self.ended
    }
}
