//! `orrery demo`: the real engine on two recordings from the lab, one of an incident and one made after its fix.

use std::sync::Arc;

use async_trait::async_trait;
use orrery_core::{Action, Role, State};
use orrery_engine::{CatalogSettings, Client, Engine, Ingredients};
use orrery_settings::{FromSetting, Source};
use orrery_terminal::Guide;
use orrery_triage::Snapshot;

use crate::{local, targets::Targets};

/// A recording, with the value of the setting that tells the two apart.
struct Scene {
    archive: &'static [u8],
    db_host: &'static str,
    caption: &'static str,
}

const INCIDENT: Scene = Scene {
    archive: include_bytes!("../demo/incident.json.gz"),
    db_host: "db-primry",
    caption: "That brings the fault back, so this is the recording of the incident again. `/audit` shows the record.",
};
const FIXED: Scene = Scene {
    archive: include_bytes!("../demo/fixed.json.gz"),
    db_host: "db-primary",
    caption: "That was the right fix. Nothing runs in a recording, so from here on you are reading a **second recording**, \
              made in the lab after the same fix. Try `/triage`, `/undo` or `/audit`.",
};

const WELCOME: &str = "\
**This is a recording** of a real incident on Kubernetes and Kafka in Orrery's lab. The code is the real thing; \
nothing here reaches a live system, and nothing is kept.

1. `/triage` finds the cause, with no model.
2. `/fix` proposes the fix. You are a viewer, so you will be refused.
3. `/role admin` (or `operator`, `viewer`) changes your role. `/fix` again, and read the preview.
4. `/undo` takes it back, and `/audit` shows the record.

Questions in your own words work if a model key is set.";

impl Scene {
    fn catalog(&self) -> Ingredients {
        let targets =
            Snapshot::read(self.archive).and_then(Targets::recorded).expect("the recording is valid");
        let everything = CatalogSettings::read(&Source::default()).expect("the defaults are valid");
        Ingredients::new(targets.specialists(), everything).expect("the defaults name no file")
    }

    fn follows(&self, action: &Action) -> bool {
        let sets_host = action
            .preview
            .diff
            .iter()
            .any(|change| change.path.contains("[DB_HOST]") && change.after == self.db_host);
        action.target.object.name.as_str() == "cart" && sets_host
    }
}

pub(crate) fn first_catalog() -> Ingredients {
    INCIDENT.catalog()
}

pub(crate) struct Tour {
    engine: Engine,
    /// The latest applied action that has been looked at.
    seen: Option<String>,
}

impl Tour {
    pub(crate) fn new(engine: Engine) -> Self {
        Self { engine, seen: None }
    }
}

#[async_trait]
impl Guide for Tour {
    fn welcome(&self) -> &str {
        WELCOME
    }

    fn switch(&self, role: &str) -> Result<Arc<dyn Client>, String> {
        let role = Role::parse(role).map_err(|choices| format!("Write /role and {choices}."))?;
        Ok(Arc::new(self.engine.acting_as(local::user(Some(role)))))
    }

    async fn remark(&mut self) -> Option<&'static str> {
        let latest =
            self.engine.acting_as(local::user(None)).actions(Some(State::Applied), 1).await.ok()?.pop()?;
        if self.seen.replace(latest.action_id.clone()).is_some_and(|seen| seen == latest.action_id) {
            return None;
        }
        let Some(scene) = [FIXED, INCIDENT].into_iter().find(|scene| scene.follows(&latest)) else {
            return Some("No recording was made after that change, so its effect cannot be shown.");
        };
        self.engine.restock(scene.catalog()).await;
        Some(scene.caption)
    }
}
