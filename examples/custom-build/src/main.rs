//! All of Orrery, and a specialist that knows who is on call.

use std::{path::PathBuf, process::ExitCode};

use orrery::extend::{Object, Read, Shared, Specialist, ToolError};
use serde_json::{Value, json};

/// Says who is on call for a team.
#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
struct WhoIsOnCall {
    team: String,
}

impl Read<PathBuf> for WhoIsOnCall {
    const NAME: &str = "who_is_on_call";

    fn object(&self) -> Object {
        Object::named("Team", &self.team)
    }

    async fn read(&self, file: &PathBuf) -> Result<Value, ToolError> {
        let rota = std::fs::read_to_string(file)
            .map_err(|error| ToolError::Unavailable(format!("No rota: {error}.")))?;
        let shift = rota.lines().filter_map(|line| line.split_once('=')).find(|(team, _)| *team == self.team);
        let (_, person) =
            shift.ok_or_else(|| ToolError::NotFound(format!("The rota has no team {}.", self.team)))?;
        Ok(json!({"on_call": person}))
    }
}

fn main() -> ExitCode {
    orrery::main_with(|settings| {
        let file: PathBuf = settings.parse("ROTA_FILE", Some("/etc/rota"))?;
        let rota =
            Specialist::new("rota", "Rota", "Who is on call").through(Shared::new("the rota file", file));
        Ok(vec![rota.read::<WhoIsOnCall>().build()])
    })
}
