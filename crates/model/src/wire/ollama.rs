//! Ollama's own chat API, which unlike its OpenAI one lets a request size the window.

use orrery_net::NetError;
use serde_json::{Value, json};

use super::{Decoder, Exchange, items, openai, text};
use crate::{Message, ModelError, Opaque, Prompt, Reply, ToolCall, model::Model};

pub(super) fn request(model: &Model, prompt: Prompt<'_>) -> Result<Exchange, NetError> {
    let mut messages = vec![json!({"role": "system", "content": prompt.system})];
    for message in prompt.messages {
        match message {
            Message::User(text) => messages.push(json!({"role": "user", "content": text})),
            Message::Assistant(reply) => {
                let call = |call: &ToolCall| json!({"function": {"name": call.name, "arguments": call.args_object()}});
                messages.push(json!({
                    "role": "assistant",
                    "content": reply.text,
                    "thinking": text(reply.opaque_for(&model.name)),
                    "tool_calls": reply.calls.iter().map(call).collect::<Vec<_>>(),
                }));
            }
            Message::Results(results) => messages.extend(results.iter().map(
                |result| json!({"role": "tool", "tool_name": result.name, "content": result.content.to_string()}),
            )),
        }
    }
    let body = json!({
        "model": model.name,
        "stream": true,
        // Left alone, Ollama silently drops the start of a prompt that does not fit.
        "options": {"num_ctx": model.context_tokens},
        "truncate": false,
        "shift": false,
        // It has no way to forbid calls but to offer nothing.
        "tools": openai::functions(if prompt.may_call { prompt.tools } else { &[] }),
        "messages": messages,
    });
    let mut request = model.endpoint.post(&["api", "chat"])?.json(&body);
    if let Some(key) = model.key() {
        request = request.bearer_auth(key);
    }
    Ok((request, Box::new(Stream { model: model.name.clone(), thinking: String::new(), ended: false })))
}

struct Stream {
    model: String,
    thinking: String,
    ended: bool,
}

impl Decoder for Stream {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<(), ModelError> {
        let message = &event["message"];
        reply.text.push_str(text(&message["content"]));
        self.thinking.push_str(text(&message["thinking"]));
        for function in items(&message["tool_calls"]).iter().map(|call| &call["function"]) {
            reply.calls.push(ToolCall::new(text(&function["name"]), function["arguments"].clone()));
        }
        if event["done"] == true {
            self.ended = true;
            reply.cut_short = event["done_reason"] == "length";
            reply.usage.input_tokens = event["prompt_eval_count"].as_u64().unwrap_or(0);
            reply.usage.output_tokens = event["eval_count"].as_u64().unwrap_or(0);
        }
        Ok(())
    }

    fn finish(&mut self, reply: &mut Reply) -> bool {
        if !self.thinking.is_empty() {
            reply.opaque = Some(Opaque { model: self.model.clone(), data: self.thinking.as_str().into() });
        }
        self.ended
    }
}
