//! Assembles specialists into an immutable catalog, or names everything that is wrong with them.

use std::collections::HashMap;

use orrery_core::{Specialist, ToolSet, survey::Hole};
use orrery_settings::{closest, settings};

use crate::{route::Ranker, turn::BUILT_IN_TOOLS};

settings! {
    pub struct CatalogSettings {
        /// The specialists to run. `builtin` stands for all the built-in ones.
        enabled: Vec<String> = "ORRERY_SPECIALISTS" or "builtin",
        /// Specialists to leave off, whatever `ORRERY_SPECIALISTS` says.
        disabled: Vec<String> = "ORRERY_DISABLED_SPECIALISTS",
        /// Tools to leave off, each as `specialist.tool`.
        disabled_tools: Vec<String> = "ORRERY_DISABLED_TOOLS",
    }
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{}", .0.join("\n"))]
pub struct CatalogError(pub Vec<String>);

pub struct Catalog {
    pub(crate) specialists: Vec<Specialist>,
    /// The root agent's set: every tool of every specialist that is on.
    pub(crate) tools: ToolSet,
    pub(crate) ranker: Ranker,
    /// What could not be read when the snapshot behind it was taken.
    pub(crate) recorded_holes: Vec<Hole>,
    off: Vec<(String, String)>,
}

impl Catalog {
    pub fn build(candidates: Vec<Specialist>, settings: &CatalogSettings) -> Result<Self, CatalogError> {
        let problems = [collisions(&candidates), unknown_names(&candidates, settings)].concat();
        if !problems.is_empty() {
            return Err(CatalogError(problems));
        }
        let recorded_holes =
            candidates.iter().flat_map(|specialist| specialist.recorded_holes.clone()).collect();
        let (mut specialists, mut tools, mut off) = (Vec::new(), ToolSet::default(), Vec::new());
        for mut specialist in candidates {
            let why_off = why_off(&specialist, settings);
            for tool in specialist.tools.clone().iter() {
                let disabled =
                    settings.disabled_tools.contains(&format!("{}.{}", specialist.name, tool.name()));
                match why_off.as_deref().or(disabled.then_some("ORRERY_DISABLED_TOOLS switches it off.")) {
                    Some(why) => {
                        tools.withhold(tool.name(), why);
                        specialist.tools.withhold(tool.name(), why);
                    }
                    None => tools.insert(tool.clone()),
                }
            }
            match why_off {
                Some(why) => off.push((specialist.name, why)),
                None => specialists.push(specialist),
            }
        }
        Ok(Self { ranker: Ranker::new(&specialists), specialists, tools, recorded_holes, off })
    }

    pub fn specialists(&self) -> &[Specialist] {
        &self.specialists
    }

    /// The specialists that are off, each with the reason.
    pub fn off(&self) -> &[(String, String)] {
        &self.off
    }

    /// The specialist of this name, or what to tell whoever asked for it.
    pub(crate) fn specialist(&self, name: &str) -> Result<&Specialist, String> {
        if let Some(found) =
            self.specialists.iter().find(|specialist| specialist.name.eq_ignore_ascii_case(name))
        {
            return Ok(found);
        }
        let names: Vec<_> = self.specialists.iter().map(|specialist| specialist.name.as_str()).collect();
        Err(match self.off.iter().find(|(off, _)| off.eq_ignore_ascii_case(name)) {
            Some((_, why)) => why.clone(),
            None if names.is_empty() => format!("There is no specialist {name}, and no other is configured."),
            None => format!("There is no specialist {name}. There are: {}.", names.join(", ")),
        })
    }
}

fn why_off(specialist: &Specialist, settings: &CatalogSettings) -> Option<String> {
    let Specialist { name, title, source, missing_setup, .. } = specialist;
    let as_builtin =
        *source == orrery_core::Provenance::Builtin && settings.enabled.iter().any(|on| on == "builtin");
    if settings.disabled.contains(name) {
        Some(format!("ORRERY_DISABLED_SPECIALISTS switches {title} off."))
    } else if !as_builtin && !settings.enabled.contains(name) {
        Some(format!("ORRERY_SPECIALISTS does not name {name}."))
    } else {
        missing_setup.as_ref().map(|setup| format!("{title} is not configured: {setup}."))
    }
}

fn collisions(candidates: &[Specialist]) -> Vec<String> {
    let mut problems = Vec::new();
    let mut owners: HashMap<&str, &str> = BUILT_IN_TOOLS.iter().map(|name| (*name, "the engine")).collect();
    for (index, specialist) in candidates.iter().enumerate() {
        if candidates[..index].iter().any(|earlier| earlier.name == specialist.name) {
            problems.push(format!("Two specialists are named {}. Rename one.", specialist.name));
        }
        for tool in specialist.tools.iter() {
            if let Some(owner) = owners.insert(tool.name(), &specialist.name) {
                problems.push(format!(
                    "Both {owner} and {} offer a tool {}. Rename one.",
                    specialist.name,
                    tool.name()
                ));
            }
        }
    }
    problems
}

fn unknown_names(candidates: &[Specialist], settings: &CatalogSettings) -> Vec<String> {
    let specialists: Vec<_> = candidates.iter().map(|specialist| specialist.name.clone()).collect();
    let selectable = [specialists.as_slice(), &["builtin".into()]].concat();
    let tools = candidates
        .iter()
        .flat_map(|owner| owner.tools.iter().map(|tool| format!("{}.{}", owner.name, tool.name())));
    let lists = [
        ("ORRERY_SPECIALISTS", &settings.enabled, selectable),
        ("ORRERY_DISABLED_SPECIALISTS", &settings.disabled, specialists),
        ("ORRERY_DISABLED_TOOLS", &settings.disabled_tools, tools.collect()),
    ];
    let mut problems = Vec::new();
    for (setting, given, known) in lists {
        for name in given.iter().filter(|name| !known.contains(name)) {
            let known = || known.iter().map(String::as_str);
            let meant =
                known().find(|known| known.ends_with(&format!(".{name}"))).or_else(|| closest(name, known()));
            let hint = match meant {
                Some(meant) => format!("Did you mean {meant}?"),
                None => format!("It takes names such as {}.", orrery_core::text::some_of(known())),
            };
            problems.push(format!("{setting}: {name} matches nothing. {hint}"));
        }
    }
    problems
}
