use orrery_model::Usage;
use orrery_testkit::Step;

use super::*;

#[tokio::test]
async fn the_window_is_sized_and_nothing_may_be_cut_silently() {
    let call = json!({"function": {"name": "look", "arguments": {"name": "a"}}});
    let lines = [
        json!({"message": {"content": "So.", "thinking": "hm", "tool_calls": [call]}, "done": false}),
        json!({"message": {"content": ""}, "done": true, "prompt_eval_count": 9, "eval_count": 2}),
    ];
    let server =
        ScriptedModel::answering(move |_| Step::Raw(lines.iter().map(|line| format!("{line}\n")).collect()))
            .await;
    let chain = chain(&server, &[("MODEL_PROVIDER", "Ollama"), ("MODEL_CONTEXT_TOKENS", "16000")]);

    let reply = complete(&chain, &question()).await.unwrap();
    complete(&chain, &continued(&reply)).await.unwrap();

    assert_eq!(reply.usage, Usage { input_tokens: 9, output_tokens: 2 });
    let sent = &server.requests()[1];
    assert_eq!(sent.uri, "/api/chat");
    assert_eq!(
        sent.body,
        json!({
            "model": "m", "stream": true, "options": {"num_ctx": 16000}, "truncate": false, "shift": false,
            "tools": [{"type": "function", "function": {"name": "look", "description": "Looks.", "parameters": schema()}}],
            "messages": [
                {"role": "system", "content": "Be brief."},
                {"role": "user", "content": "Why?"},
                {"role": "assistant", "content": "So.", "thinking": "hm", "tool_calls": [call]},
                {"role": "tool", "tool_name": "look", "content": r#"{"ok":1}"#},
            ],
        })
    );
}
