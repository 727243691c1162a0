//! Gemini through Vertex AI.

use orrery_net::google::{Credentials, GoogleSettings};
use orrery_settings::settings;

settings! {
    pub struct VertexSettings {
        /// Reaches Gemini through Vertex AI, with Google Cloud's credentials in place of a key.
        is_on: bool = "GOOGLE_GENAI_USE_VERTEXAI" or "false",
        /// Vertex AI's project.
        project: Option<String> = "GOOGLE_CLOUD_PROJECT",
        /// Vertex AI's region.
        location: String = "GOOGLE_CLOUD_LOCATION" or "global",
    }
}

pub(crate) struct Google {
    pub(crate) settings: VertexSettings,
    pub(super) credentials: Credentials,
}

impl Google {
    pub(crate) fn new(settings: VertexSettings, credentials: GoogleSettings) -> Self {
        Self {
            settings,
            credentials: Credentials::new(credentials, "https://www.googleapis.com/auth/cloud-platform"),
        }
    }
}
