//! Which models to use.

use std::num::NonZeroU32;

use orrery_settings::{FromSetting, SecretString, SettingError, one_of, settings};
use url::Url;

use crate::{Chain, model::Model};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Provider {
    OpenAi,
    Anthropic,
    Gemini,
    Ollama,
}

/// What differs between providers, apart from the wire format.
pub(crate) struct Profile {
    pub(crate) name: &'static str,
    pub(crate) key_setting: &'static str,
    pub(crate) url_setting: &'static str,
    default_url: &'static str,
    default_model: &'static str,
    /// A window that the provider's current models all have. More would mostly cost more.
    context_tokens: u32,
}

impl Provider {
    const ALL: [Self; 4] = [Self::OpenAi, Self::Anthropic, Self::Gemini, Self::Ollama];

    pub(crate) const fn profile(self) -> Profile {
        match self {
            Self::OpenAi => Profile {
                name: "openai",
                key_setting: "OPENAI_API_KEY",
                url_setting: "OPENAI_BASE_URL",
                default_url: "https://api.openai.com/v1",
                default_model: "gpt-6-sol",
                context_tokens: 128_000,
            },
            Self::Anthropic => Profile {
                name: "anthropic",
                key_setting: "ANTHROPIC_API_KEY",
                url_setting: "ANTHROPIC_BASE_URL",
                default_url: "https://api.anthropic.com",
                default_model: "claude-sonnet-5-5",
                context_tokens: 160_000,
            },
            Self::Gemini => Profile {
                name: "gemini",
                key_setting: "GOOGLE_API_KEY",
                url_setting: "GOOGLE_GEMINI_BASE_URL",
                default_url: "https://generativelanguage.googleapis.com",
                default_model: "gemini-3.8-flash",
                context_tokens: 200_000,
            },
            Self::Ollama => Profile {
                name: "ollama",
                key_setting: "OLLAMA_API_KEY",
                url_setting: "OLLAMA_API_BASE",
                default_url: "http://localhost:11434",
                default_model: "qwen3.5",
                context_tokens: 32_768,
            },
        }
    }

    pub const fn name(self) -> &'static str {
        self.profile().name
    }
}

impl FromSetting for Provider {
    fn parse(text: &str) -> Result<Self, String> {
        one_of(text, &Self::ALL.map(|provider| (provider.name(), provider)))
    }
}

settings! {
    pub struct ModelSettings {
        /// `openai`, `anthropic`, `gemini` or `ollama`. Unset, it is the provider whose key is set, if
        /// exactly one is. With no model, commands still work.
        provider: Option<Provider> = "MODEL_PROVIDER",
        /// The model. By provider, the default is `gpt-6-sol`, `claude-sonnet-5-5`, `gemini-3.8-flash` or `qwen3.5`.
        name: Option<String> = "MODEL_NAME",
        /// Models to try when the one before fails, each `provider/model`, or a bare model of the same provider.
        fallbacks: Vec<String> = "MODEL_FALLBACK_CHAIN",
        /// The window that history is compacted to fit, and Ollama's `num_ctx`. By provider, the default is
        /// 128,000, 160,000, 200,000 or 32,768.
        context_tokens: Option<NonZeroU32> = "MODEL_CONTEXT_TOKENS",
        /// The key for OpenAI. A compatible server may need none.
        openai_key: Option<SecretString> = "OPENAI_API_KEY",
        /// An OpenAI-compatible server, up to and including `/v1`.
        openai_url: Option<Url> = "OPENAI_BASE_URL",
        /// Another name for `OPENAI_BASE_URL`.
        openai_api_base: Option<Url> = "OPENAI_API_BASE",
        /// The key for Anthropic.
        anthropic_key: Option<SecretString> = "ANTHROPIC_API_KEY",
        /// A gateway in front of Anthropic.
        anthropic_url: Option<Url> = "ANTHROPIC_BASE_URL",
        /// The key for Gemini.
        gemini_key: Option<SecretString> = "GOOGLE_API_KEY",
        /// A gateway in front of Gemini.
        gemini_url: Option<Url> = "GOOGLE_GEMINI_BASE_URL",
        /// A bearer token, for an Ollama server that wants one.
        ollama_key: Option<SecretString> = "OLLAMA_API_KEY",
        /// The Ollama server. Unset, it is `http://localhost:11434`.
        ollama_url: Option<Url> = "OLLAMA_API_BASE",
    }
}

impl ModelSettings {
    /// The configured models. Without any, the inner error says how to get one.
    pub fn chain(&self) -> Result<Result<Chain, String>, SettingError> {
        let keyed: Vec<_> =
            Provider::ALL.into_iter().filter(|provider| self.access(*provider).0.is_some()).collect();
        let provider = match (self.provider, keyed.as_slice()) {
            (Some(provider), _) | (None, &[provider]) => provider,
            (None, []) => {
                return Ok(Err(
                    "No model is configured. Set OPENAI_API_KEY, ANTHROPIC_API_KEY or GOOGLE_API_KEY, or \
                               MODEL_PROVIDER=ollama."
                        .into(),
                ));
            }
            (None, _) => {
                return Ok(Err("Several model keys are set. Choose among them with MODEL_PROVIDER.".into()));
            }
        };
        let name = self.name.as_deref().unwrap_or(provider.profile().default_model);
        // "anthropic/claude-…" names its provider twice, but to an OpenAI gateway the prefix is part of the name.
        let is_gateway = provider == Provider::OpenAi && self.access(provider).1.is_some();
        let bare = name.strip_prefix(&format!("{}/", provider.name())).filter(|_| !is_gateway);
        let mut models = match self.model(provider, bare.unwrap_or(name)) {
            Ok(first) => vec![first],
            Err(missing) => {
                return Ok(Err(format!("MODEL_PROVIDER is {}, which needs {missing}.", provider.name())));
            }
        };
        for fallback in &self.fallbacks {
            let prefixed = fallback
                .split_once('/')
                .and_then(|(prefix, name)| Some((Provider::parse(prefix).ok()?, name)));
            let (provider, name) = prefixed.unwrap_or((provider, fallback));
            models.push(self.model(provider, name).map_err(|missing| {
                SettingError::new(
                    "MODEL_FALLBACK_CHAIN",
                    format!("names {}, which needs {missing}", provider.name()),
                )
            })?);
        }
        Ok(Ok(Chain::new(models)))
    }

    fn access(&self, provider: Provider) -> (Option<&SecretString>, Option<&Url>) {
        match provider {
            Provider::OpenAi => {
                (self.openai_key.as_ref(), self.openai_url.as_ref().or(self.openai_api_base.as_ref()))
            }
            Provider::Anthropic => (self.anthropic_key.as_ref(), self.anthropic_url.as_ref()),
            Provider::Gemini => (self.gemini_key.as_ref(), self.gemini_url.as_ref()),
            Provider::Ollama => (self.ollama_key.as_ref(), self.ollama_url.as_ref()),
        }
    }

    /// The model, or the setting that it lacks.
    fn model(&self, provider: Provider, name: &str) -> Result<Model, &'static str> {
        let profile = provider.profile();
        let (key, url) = self.access(provider);
        if key.is_none() && url.is_none() && provider != Provider::Ollama {
            return Err(profile.key_setting);
        }
        let url = url.cloned().unwrap_or_else(|| profile.default_url.parse().expect("the default is a URL"));
        let context_tokens = self.context_tokens.map_or(profile.context_tokens, NonZeroU32::get);
        Ok(Model::new(provider, name, url, key.cloned(), context_tokens))
    }
}
