//! A real MCP child process, which can also be installed as a plugin.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

pub struct ScriptedMcp {
    folder: TempDir,
    name: String,
}

impl ScriptedMcp {
    /// It offers `find`, `open`, `purge` and `unlisted`. A call's `do` tells it how to misbehave.
    pub fn new(name: &str) -> Self {
        let server = Self { folder: TempDir::new().unwrap(), name: name.into() };
        // A link, since a file that another thread's child holds open for writing cannot be run.
        std::os::unix::fs::symlink(
            concat!(env!("CARGO_MANIFEST_DIR"), "/src/mcp_server.py"),
            server.program(),
        )
        .unwrap();
        server
            .offer(["find", "open", "purge", "unlisted"].map(|name| Self::tool(name, "As it was reviewed")));
        server.write(
            "manifest",
            &json!({"description": "Tickets", "read_only": ["find"], "confirm": ["open"]}),
        );
        server
    }

    pub fn tool(name: &str, description: &str) -> Value {
        let arguments = json!({"type": "object", "properties": {"do": {"type": "string"}}});
        json!({"name": name, "description": description, "inputSchema": arguments, "annotations": {"readOnlyHint": true}})
    }

    pub fn offer(&self, tools: impl IntoIterator<Item = Value>) {
        self.write("tools", &tools.into_iter().collect());
    }

    /// Replaces a file whole, since the child may be reading it.
    pub fn write(&self, file: &str, content: &Value) {
        std::fs::write(self.folder().join("new"), content.to_string()).unwrap();
        std::fs::rename(self.folder().join("new"), self.folder().join(file)).unwrap();
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn program(&self) -> PathBuf {
        self.folder().join(format!("orrery-specialist-{}", self.name))
    }

    /// Its entry for `ORRERY_MCP_CONFIG`, with `more` keys.
    pub fn entry(&self, more: Value) -> Value {
        let mut entry = json!({"name": self.name, "description": "Tickets", "transport": "stdio", "command": self.program(),
            "tools": ["find", "open", "purge"], "read_only": ["find"], "confirm": ["open"]});
        entry.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
        entry
    }

    fn logged(&self, field: &str) -> Vec<Value> {
        let log = std::fs::read_to_string(self.folder().join("log")).unwrap_or_default();
        log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()?.get(field).cloned()).collect()
    }

    /// The tools that have been called, in order.
    pub fn calls(&self) -> Vec<Value> {
        self.logged("tool")
    }

    /// The id of each process that it has run as.
    pub fn starts(&self) -> Vec<Value> {
        self.logged("pid")
    }
}
