//! The report, and how it is ranked.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use orrery_core::{
    Action, Call, Collected, Target, digest, fingerprint, redact,
    survey::{Evidence, Hole, Marks, Observation, Severity, Survey},
    text,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::correlate::{correlate, drop_hearsay};

/// A finding older than this ranks below newer ones.
const CHRONIC_SECONDS: i64 = 24 * 3600;
const TITLE_BYTES: usize = 300;
const EVIDENCE_BYTES: usize = 800;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Healthy,
    /// Nothing was found, and not everything could be looked at.
    Unknown,
    Degraded,
    Critical,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// The same in every run, since it comes from the check and the cause alone.
    pub id: String,
    pub check: String,
    pub severity: Severity,
    pub title: String,
    pub first_seen: i64,
    pub cause: Target,
    pub affected: Vec<Target>,
    pub evidence: Vec<Evidence>,
    pub fix: Option<Call>,
    /// The labels of its alerts, for routing. They are not redacted, and so are never shown or kept.
    #[serde(skip)]
    pub labels: Marks,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub severity: Verdict,
    /// `complete` or `incomplete`.
    pub outcome: String,
    pub exit_code: u8,
    /// The time that was looked at, which for a snapshot is the snapshot's.
    pub at: i64,
    pub namespaces: Vec<String>,
    pub systems_checked: Vec<String>,
    pub coverage_holes: Vec<Hole>,
    pub findings: Vec<Finding>,
    /// How many findings were left out because someone muted them.
    pub muted: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explanation: Option<String>,
    /// The fixes that were raised, when that was asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<Action>,
    /// Why an explanation or a fix that was asked for is missing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// What is known from before this run, by finding id.
#[derive(Debug, Default)]
pub struct Memory {
    pub first_seen: HashMap<String, i64>,
    pub muted: HashSet<String>,
}

fn shown(text: &str, bytes: usize) -> String {
    digest::cut(redact::text(text).trim(), bytes)
}

impl Finding {
    fn new(fault: Observation, now: i64, memory: &Memory) -> Self {
        let id = fingerprint(json!([fault.check, fault.cause]))[..8].to_owned();
        let evidence =
            fault.evidence.iter().map(|one| Evidence::new(&one.source, shown(&one.text, EVIDENCE_BYTES)));
        Self {
            first_seen: fault
                .since
                .into_iter()
                .chain(memory.first_seen.get(&id).copied())
                .fold(now, i64::min),
            id,
            check: fault.check.into(),
            severity: fault.severity,
            title: shown(&fault.title, TITLE_BYTES),
            cause: fault.cause,
            affected: fault.affected,
            evidence: evidence.collect(),
            fix: fault.fix,
            labels: fault.labels,
        }
    }
}

/// The wording that every surface shares.
impl Finding {
    pub fn cause_in_words(&self) -> String {
        format!("{} in {}", self.cause.object, self.cause.cluster)
    }

    /// Its id, and how long it has lasted at `now`.
    pub fn provenance(&self, now: i64) -> String {
        match now - self.first_seen {
            0 => format!("(finding {})", self.id),
            age => format!("(finding {}, for {})", self.id, text::span(age)),
        }
    }

    pub fn affected_in_words(&self) -> Option<String> {
        (!self.affected.is_empty())
            .then(|| text::some_of(self.affected.iter().map(|target| target.object.to_string())))
    }

    pub fn fix_in_words(&self) -> Option<String> {
        let fix = self.fix.as_ref()?;
        let pairs = fix.args.as_object()?.iter().map(|(key, value)| {
            format!(" {key}={}", value.as_str().map_or_else(|| value.to_string(), Into::into))
        });
        Some(format!("{}{}", fix.tool, pairs.collect::<String>()))
    }
}

impl Report {
    pub fn new(
        surveys: Collected<Survey>,
        known_holes: &[Hole],
        namespaces: &[String],
        memory: &Memory,
    ) -> Self {
        let (mut all, mut systems_checked) =
            (Survey { holes: known_holes.into(), ..Survey::default() }, Vec::new());
        if surveys.is_empty() {
            let why = "No system is configured. `orrery doctor` says how to add one.".into();
            all.holes.push(Hole { system: "all".into(), what: "everything".into(), why });
        }
        for (scope, survey) in surveys {
            match survey {
                Ok(survey) => {
                    all.now = all.now.max(survey.now);
                    all.observations.extend(survey.observations);
                    all.keys.extend(survey.keys);
                    all.spoken_for.extend(survey.spoken_for);
                    all.holes.extend(survey.holes);
                    systems_checked.push(scope.system);
                }
                Err(error) => all.holes.push(scope.hole(format!("cluster {}", scope.cluster), error)),
            }
        }
        systems_checked.dedup();
        let at = all.now.unwrap_or_else(orrery_core::clock::now);

        drop_hearsay(&mut all.observations, &all.spoken_for);
        let faults =
            correlate(all.observations, &all.keys).into_iter().map(|fault| Finding::new(fault, at, memory));
        let (muted, mut findings): (Vec<_>, Vec<_>) =
            faults.partition(|finding| memory.muted.contains(&finding.id));
        findings.sort_by_cached_key(|finding| {
            let is_chronic = at - finding.first_seen > CHRONIC_SECONDS;
            let weight = Reverse((finding.severity, finding.affected.len(), finding.first_seen));
            (finding.severity == Severity::Info, is_chronic, weight, finding.cause.clone())
        });
        let is_complete = all.holes.is_empty();
        Self {
            severity: match findings.iter().map(|finding| finding.severity).max() {
                Some(Severity::Critical) => Verdict::Critical,
                Some(Severity::Degraded) => Verdict::Degraded,
                _ if is_complete => Verdict::Healthy,
                _ => Verdict::Unknown,
            },
            outcome: if is_complete { "complete" } else { "incomplete" }.into(),
            exit_code: if is_complete { 0 } else { 2 },
            at,
            namespaces: namespaces.into(),
            systems_checked,
            coverage_holes: merged(all.holes),
            findings,
            muted: muted.len(),
            explanation: None,
            actions: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// The verdict and the counts, on one line.
    pub fn headline(&self) -> String {
        let incidents = self.findings.iter().filter(|finding| finding.severity > Severity::Info).count();
        let muted = if self.muted > 0 { format!(", {} muted", self.muted) } else { String::new() };
        let systems = if self.systems_checked.is_empty() {
            "no system".into()
        } else {
            let (most, last) = self.systems_checked.split_at(self.systems_checked.len() - 1);
            [most.join(", "), last.concat()].join(" and ").trim_start_matches(" and ").to_owned()
        };
        let partly = if self.coverage_holes.is_empty() { "" } else { "; not everything could be checked" };
        format!("{:?}: {} in {systems}{muted}{partly}", self.severity, text::count(incidents, "fault"))
    }
}

/// One hole for each reason.
fn merged(holes: Vec<Hole>) -> Vec<Hole> {
    let mut reasons: indexmap::IndexMap<_, indexmap::IndexSet<_>> = indexmap::IndexMap::new();
    for hole in holes {
        reasons.entry((hole.system, shown(&hole.why, EVIDENCE_BYTES))).or_default().insert(hole.what);
    }
    let hole = |((system, why), what): (_, indexmap::IndexSet<_>)| Hole {
        system,
        what: shown(&Vec::from_iter(what).join(", "), EVIDENCE_BYTES),
        why,
    };
    reasons.into_iter().map(hole).collect()
}
