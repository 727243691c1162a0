use orrery_model::Usage;
use orrery_testkit::Step;

use super::*;

pub(super) fn signs_a_call() -> Step {
    let call = json!({"functionCall": {"id": "g1", "name": "look", "args": {"name": "a"}}, "thoughtSignature": "sig"});
    Step::events([
        json!({"candidates": [{"content": {"parts": [{"text": "hm", "thought": true}, {"text": "So."}]}}]}),
        json!({"candidates": [{"content": {"parts": [call]}, "finishReason": "STOP"}],
               "usageMetadata": {"promptTokenCount": 9, "candidatesTokenCount": 2, "thoughtsTokenCount": 3}}),
    ])
}

#[tokio::test]
async fn schemas_are_cut_to_its_subset_and_signatures_go_back() {
    let server = ScriptedModel::answering(|_| signs_a_call()).await;
    let chain = chain(&server, &[("GOOGLE_API_KEY", "key-1")]);

    let reply = complete(&chain, &question()).await.unwrap();
    complete(&chain, &continued(&reply)).await.unwrap();

    assert_eq!((&*reply.text, reply.usage), ("So.", Usage { input_tokens: 9, output_tokens: 5 }));
    let sent = &server.requests()[1];
    assert_eq!(sent.uri, "/v1beta/models/m:streamGenerateContent?alt=sse");
    assert_eq!(sent.headers["x-goog-api-key"], "key-1");
    let parameters = json!({"type": "object", "required": ["name"], "properties": {
        "name": {"type": "string"}, "patch": {"type": "string", "description": "JSON object. "}}});
    assert_eq!(
        sent.body,
        json!({
            "systemInstruction": {"parts": [{"text": "Be brief."}]},
            "tools": [{"functionDeclarations": [{"name": "look", "description": "Looks.", "parameters": parameters}]}],
            "contents": [
                {"role": "user", "parts": [{"text": "Why?"}]},
                {"role": "model", "parts": [
                    {"text": "So."},
                    {"functionCall": {"id": "g1", "name": "look", "args": {"name": "a"}}, "thoughtSignature": "sig"}]},
                {"role": "user", "parts": [{"functionResponse": {"id": "g1", "name": "look", "response": {"output": r#"{"ok":1}"#}}}]},
            ],
        })
    );
}

#[tokio::test]
async fn words_after_results_are_a_turn_of_their_own_and_other_programs_schemas_are_made_fit() {
    let server = ScriptedModel::answering(|_| signs_a_call()).await;
    let chain = chain(&server, &[("GOOGLE_API_KEY", "key-1")]);
    let mut messages = continued(&complete(&chain, &question()).await.unwrap());
    messages.push(Message::User("Go on.".into()));
    let optional = json!({"description": "Which.", "anyOf": [{"type": "null"}, {"type": "string", "enum": ["", "a", null]}]});
    let parameters = json!({"type": "object", "required": ["gone"], "properties": {"kind": optional}});
    let tools = [ToolSpec { name: "look", description: "Looks.", parameters: &parameters }];
    chain
        .complete(
            "test",
            Prompt { system: "", tools: &tools, messages: &messages, may_call: true },
            &mut |_| {},
        )
        .await
        .unwrap();

    let sent = &server.requests()[1].body;
    assert_eq!(sent["contents"][3], json!({"role": "user", "parts": [{"text": "Go on."}]}));
    let kind = json!({"type": "string", "description": "Which.", "enum": ["a"]});
    assert_eq!(
        sent["tools"][0]["functionDeclarations"][0]["parameters"],
        json!({"type": "object", "properties": {"kind": kind}})
    );
}
