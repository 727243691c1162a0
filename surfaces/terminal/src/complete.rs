//! Tab completion in the chat.

use orrery_engine::{AgentInfo, COMMANDS};
use rustyline::{Context, Helper, Highlighter, Hinter, Validator, completion::Completer};

#[derive(Default, Helper, Highlighter, Hinter, Validator)]
pub(crate) struct Completions {
    pub(crate) agents: Vec<AgentInfo>,
    pub(crate) action_ids: Vec<String>,
}

impl Completions {
    /// What may follow the finished words of a line.
    fn after(&self, words: &[&str]) -> Vec<String> {
        let mut tools = self.agents.iter().flat_map(|agent| &agent.tools);
        match words {
            [] => {
                let commands =
                    COMMANDS.iter().filter_map(|(usage, _)| usage.split(' ').next()).chain(["/new", "/exit"]);
                commands
                    .map(|name| format!("{name} "))
                    .chain(self.agents.iter().map(|agent| format!("@{} ", agent.name)))
                    .collect()
            }
            ["/call"] => tools.map(|tool| format!("{} ", tool.name)).collect(),
            ["/call", name, given @ ..] => {
                let fields = tools
                    .find(|tool| tool.name == *name)
                    .and_then(|tool| tool.parameters["properties"].as_object());
                let keys = fields.into_iter().flat_map(|fields| fields.keys()).map(|key| format!("{key}="));
                keys.filter(|key| !given.iter().any(|word| word.starts_with(key))).collect()
            }
            ["approve" | "deny" | "/approve" | "/deny" | "/undo" | "/retry"] => self.action_ids.clone(),
            _ => Vec::new(),
        }
    }
}

impl Completer for Completions {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let start = line[..cursor].rfind(' ').map_or(0, |space| space + 1);
        let mut candidates = self.after(&line[..start].split_whitespace().collect::<Vec<_>>());
        candidates.retain(|candidate| candidate.starts_with(&line[start..cursor]));
        Ok((start, candidates))
    }
}
