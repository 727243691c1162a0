//! Retries a model, and then tries the next.

use std::time::Duration;

use crate::{ErrorKind, ModelError, Prompt, Provider, Reply, model::Model};

const ATTEMPTS: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// Asked to wait longer than this, the chain moves on instead.
const LONGEST_PAUSE: Duration = Duration::from_secs(20);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Chunk<'a> {
    Text(&'a str),
    /// The text so far was from an attempt that then failed.
    Restart,
}

/// The configured model, followed by its fallbacks.
#[derive(Debug)]
pub struct Chain(Vec<Model>);

impl Chain {
    pub(crate) fn new(models: Vec<Model>) -> Self {
        Self(models)
    }

    pub fn provider(&self) -> Provider {
        self.0[0].provider
    }

    pub fn name(&self) -> &str {
        &self.0[0].name
    }

    /// The smallest window in the chain, so that a prompt fits whichever model answers.
    pub fn context_tokens(&self) -> u32 {
        self.0.iter().map(|model| model.context_tokens).min().unwrap_or_default()
    }

    /// Asks every model, where `complete` would stop at the first that answers. Gives the failures.
    pub async fn try_each(&self, prompt: Prompt<'_>) -> Vec<String> {
        let tries = self.0.iter().map(async |model| {
            with_retries(model, prompt, &mut |_| {}).await.err().map(|error| model.explain(&error))
        });
        futures::future::join_all(tries).await.into_iter().flatten().collect()
    }

    pub async fn complete(
        &self,
        prompt: Prompt<'_>,
        on_chunk: &mut (dyn FnMut(Chunk<'_>) + Send),
    ) -> Result<Reply, ModelError> {
        let mut failures = Vec::new();
        let mut kind = ErrorKind::Refused;
        for model in &self.0 {
            match with_retries(model, prompt, on_chunk).await {
                Ok(reply) => return Ok(reply),
                // A shorter prompt is the remedy, and that is the caller's to make.
                Err(error) if error.kind == ErrorKind::Overflow => {
                    return Err(ModelError::new(error.kind, model.explain(&error)));
                }
                Err(error) => {
                    let explained = model.explain(&error);
                    tracing::info!(error = explained, "a model failed");
                    failures.push(explained);
                    kind = if kind == ErrorKind::Transient { kind } else { error.kind };
                }
            }
        }
        Err(ModelError::new(kind, failures.join(" ")))
    }
}

async fn with_retries(
    model: &Model,
    prompt: Prompt<'_>,
    on_chunk: &mut (dyn FnMut(Chunk<'_>) + Send),
) -> Result<Reply, ModelError> {
    let mut attempt = 1;
    loop {
        let mut spoke = false;
        let mut on_text = |text: &str| {
            spoke = true;
            on_chunk(Chunk::Text(text));
        };
        let error = match model.complete(prompt, &mut on_text).await {
            Ok(reply) => return Ok(reply),
            Err(error) => error,
        };
        if spoke {
            on_chunk(Chunk::Restart);
        }
        let backoff = (FIRST_PAUSE * 3_u32.pow(attempt - 1)).mul_f64(0.75 + fastrand::f64() / 2.0);
        let pause = error.retry_after.unwrap_or(backoff);
        if error.kind != ErrorKind::Transient || attempt == ATTEMPTS || pause > LONGEST_PAUSE {
            return Err(error);
        }
        tokio::time::sleep(pause).await;
        attempt += 1;
    }
}
