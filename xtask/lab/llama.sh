#!/bin/bash
# llama-server on 127.0.0.1:18080, serving a model named smollm2 with tool calls and no API key.
# The model is too small to choose sensible arguments: it proves the wire format only.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
. "$HERE/packages.sh"

BIN=$LAB/env/llama/bin
SOURCE=https://huggingface.co/HuggingFaceTB/SmolLM2-135M-Instruct/resolve/main
MODEL=$LAB/env/smollm2.gguf
PORT=18080
OLLAMA_PORT=18081

model_present() { [ -s "$MODEL" ]; }

# The model is published as safetensors. Ollama converts it to GGUF without needing PyTorch.
model_install() {
  local ollama=(env "OLLAMA_HOST=127.0.0.1:$OLLAMA_PORT" OLLAMA_NO_CLOUD=1 "OLLAMA_MODELS=$RUN/models" "$BIN/ollama")
  (
    stop_server
    require_free_ports $OLLAMA_PORT
    empty_run_dir
    trap 'halt TERM ollama' EXIT
    for file in config.json tokenizer.json tokenizer_config.json special_tokens_map.json model.safetensors; do
      curl -fsSL --retry 3 --create-dirs -o source/$file $SOURCE/$file || exit
    done
    echo 'FROM ./source' >Modelfile
    spawn ollama "${ollama[@]}" serve
    await 60 ollama "${CLEAN[@]}" "${ollama[@]}" list
    "${CLEAN[@]}" "${ollama[@]}" create smollm2 -f Modelfile || exit
    digest=$(jq -r '.layers[] | select(.mediaType | endswith(".model")).digest' models/manifests/*/library/smollm2/latest)
    mv "models/blobs/${digest/:/-}" "$MODEL" && rm -r source models
  )
}

install_server() {
  need_debs curl ca-certificates jq iproute2
  need_conda llama 'llama-server ollama' 'llama.cpp=9222=cpu*' 'ollama=0.24.0=cpu*'
  ensure "the model" model_present model_install
}

start_server() {
  require_free_ports $PORT
  # One thread: several spin on each other when tests keep the cores busy.
  spawn llama "$BIN/llama-server" --host 127.0.0.1 --port $PORT --offline --model "$MODEL" --alias smollm2 \
    --ctx-size 8192 --parallel 1 --threads 1 --jinja --chat-template-file "$HERE/llama-chat.jinja"
  await 120 "the model to load" "${CLEAN[@]}" curl -fsSm 5 http://127.0.0.1:$PORT/health
}

stop_server() { halt TERM llama ollama; }

dispatch "$@"
