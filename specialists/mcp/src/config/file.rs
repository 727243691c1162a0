//! The shape of the file that `ORRERY_MCP_CONFIG` names.

use std::{collections::BTreeMap, num::NonZeroU32, path::PathBuf};

use orrery_settings::{Located, or_empty};
use schemars::JsonSchema;
use serde::Deserialize;

type Text = Located<String>;

/// The file that `ORRERY_MCP_CONFIG` names.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct McpFile {
    #[serde(default, deserialize_with = "or_empty")]
    pub(crate) servers: Vec<Entry>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Carrier {
    Stdio,
    StreamableHttp,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Entry {
    /// The specialist's name. Its tools appear as NAME_tool.
    #[schemars(pattern("^[a-z][a-z0-9_]{1,40}$"))]
    pub(crate) name: Text,
    /// One line on what it is for.
    pub(crate) description: Text,
    /// What a model that holds its tools is told.
    pub(crate) instruction: Option<Text>,
    pub(crate) transport: Carrier,

    /// The program to start, for stdio.
    pub(crate) command: Option<Text>,
    #[serde(default, deserialize_with = "or_empty")]
    pub(crate) args: Vec<Text>,
    /// Each of the child's variables, with the variable of Orrery's that has its value.
    #[serde(default, deserialize_with = "or_empty")]
    pub(crate) env_from: BTreeMap<String, Text>,

    /// The endpoint, for streamable_http.
    pub(crate) url: Option<Text>,
    /// Each header, with the variable that has its whole value.
    #[serde(default, deserialize_with = "or_empty")]
    pub(crate) headers_from_env: BTreeMap<String, Text>,
    /// Allows http:// beyond loopback.
    #[serde(default)]
    pub(crate) allow_insecure_http: bool,
    /// Allows a private address. A link-local one is never allowed.
    #[serde(default)]
    pub(crate) allow_private_network: bool,
    /// A PEM file of the only authorities to trust.
    pub(crate) ca_file: Option<Located<PathBuf>>,
    pub(crate) client_cert_file: Option<Located<PathBuf>>,
    pub(crate) client_key_file: Option<Located<PathBuf>>,
    /// Has the server see the person who asked.
    pub(crate) auth: Option<Located<Auth>>,

    /// The only tools that exist, by the server's names for them.
    pub(crate) tools: Vec<Text>,
    /// Tools that only read.
    #[serde(default, deserialize_with = "or_empty")]
    pub(crate) read_only: Vec<Text>,
    /// Tools whose changes an operator may approve.
    #[serde(default, deserialize_with = "or_empty")]
    pub(crate) confirm: Vec<Text>,
    /// Tools whose changes need an admin, as do those in no list.
    #[serde(default, deserialize_with = "or_empty")]
    pub(crate) destructive: Vec<Text>,
    /// Lets the server's own hints lower the guard of a tool that is in no list.
    #[serde(default)]
    pub(crate) trust_annotations: bool,
    /// Each tool's fingerprint, as `orrery inspect` prints it.
    #[serde(default, deserialize_with = "or_empty")]
    pub(crate) pinned: BTreeMap<String, Text>,

    /// How long starting or connecting, and listing, may take. Unset, it is 10.
    pub(crate) timeout_seconds: Option<NonZeroU32>,
    /// How long a call may take. Unset, it is 60.
    pub(crate) call_timeout_seconds: Option<NonZeroU32>,
    /// How long reads go by the last listing. Unset, it is 300.
    pub(crate) tool_list_cache_seconds: Option<u32>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Auth {
    #[serde(rename = "type")]
    pub(crate) kind: AuthKind,
    pub(crate) audience: Option<String>,
    pub(crate) scope: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum AuthKind {
    TokenExchange,
}
