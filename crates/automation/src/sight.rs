//! What one look sees: triage's report, with the webhook's alerts and the systems that cannot be read as findings too.

use std::collections::HashSet;

use orrery_core::{
    Object,
    survey::{Marks, Observation, Scope, Severity, Survey},
};
use orrery_engine::{Finding, Report};
use orrery_observability::Told;
use orrery_store::StoreError;

use crate::Shared;

const SELF: &str = "orrery";

pub(crate) struct Sight {
    /// It has no findings: they are beside it.
    pub(crate) report: Report,
    /// Without advice, the gravest first.
    pub(crate) findings: Vec<Finding>,
    pub(crate) muted: HashSet<String>,
    /// The labels of each alert that the webhook has told of.
    told: Vec<Marks>,
}

impl Sight {
    pub(crate) async fn take(Shared { plan, platform, store, .. }: &Shared) -> Result<Self, StoreError> {
        let (mut surveys, alerts, muted) =
            tokio::join!(platform.survey(&plan.namespaces), store.firing_alerts(), store.muted());
        let known: HashSet<_> =
            surveys.iter().flat_map(|(_, survey)| survey).flat_map(|survey| &survey.spoken_for).collect();
        let (mut told, mut handed_over, mut unasked) = (Vec::new(), Vec::new(), Vec::new());
        for (id, body, was_handed_over) in alerts? {
            let alert = Told::read(&body)?;
            let marks = alert.marks();
            // An Alertmanager that triage can ask knows sooner when an alert has ended, and knows of silences.
            match (was_handed_over, known.contains(&marks)) {
                (false, true) => handed_over.push(id),
                (false, false) => unasked.push(alert),
                (true, _) => {}
            }
            told.push(marks);
        }
        store.hand_over_alerts(&handed_over).await?;

        let blind = surveys.iter().filter_map(|(scope, survey)| {
            let title =
                format!("Orrery cannot see {} ({}). {}", scope.system, scope.cluster, survey.as_ref().err()?);
            Some(Observation::new(
                "orrery.blind",
                Severity::Degraded,
                scope.target(Object::named("Connection", &scope.system)),
                title,
            ))
        });
        let blind = Survey { observations: blind.collect(), ..Survey::default() };
        surveys.extend((!blind.observations.is_empty()).then(|| (Scope::told_by(SELF, "", &[]), Ok(blind))));
        surveys.extend(
            (!unasked.is_empty())
                .then(|| Told::survey(unasked, &plan.namespaces))
                .map(|(scope, survey)| (scope, Ok(survey))),
        );

        let mut report = platform.report(surveys, &plan.namespaces).await;
        let mut systems = HashSet::new();
        report.systems_checked.retain(|system| system != SELF && systems.insert(system.clone()));
        let findings = std::mem::take(&mut report.findings)
            .into_iter()
            .filter(|finding| finding.severity > Severity::Info);
        Ok(Self { findings: findings.collect(), report, muted: muted?, told })
    }

    /// Whether Alertmanager has called about it, and so somebody is being woken.
    pub(crate) fn is_alerted(&self, finding: &Finding) -> bool {
        !finding.labels.is_empty() && self.told.iter().any(|marks| marks.is_subset(&finding.labels))
    }

    /// What could not be read of a finding's own system.
    pub(crate) fn holes_about(&self, finding: &Finding) -> impl Iterator<Item = &String> {
        self.report
            .coverage_holes
            .iter()
            .filter(|hole| hole.system == finding.cause.system)
            .map(|hole| &hole.what)
    }
}
