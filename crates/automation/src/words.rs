//! What automation says, as Markdown.

use orrery_core::{survey::Severity, text};
use orrery_engine::{
    Finding, Incident, Report,
    markdown::{self, escape},
};

use crate::remedy::Try;

const LISTED: usize = 30;

fn mark(finding: &Finding) -> &'static str {
    if finding.severity == Severity::Critical { "🔴" } else { "🟠" }
}

pub(crate) fn headline(finding: &Finding) -> String {
    format!("{:?}: {}", finding.severity, escape(&finding.title))
}

/// The first message of a thread.
pub(crate) fn opening(Incident { id, opened_at, closed_at, finding }: &Incident, now: i64) -> String {
    let heading = match closed_at {
        Some(at) => format!("✅ **Closed after {}: {}**", text::span(at - opened_at), escape(&finding.title)),
        None => format!("{} **{}**", mark(finding), headline(finding)),
    };
    format!(
        "{heading}\n\nIncident `{id}`{}",
        markdown::facts(finding, closed_at.map_or(now, |_| finding.first_seen))
    )
}

pub(crate) fn recovered(incident: &Incident, echoes: &[&Finding]) -> String {
    let alerts = echoes.iter().flat_map(|echo| {
        if echo.affected.is_empty() { std::slice::from_ref(&echo.cause) } else { &echo.affected }
    });
    let lingering = match text::some_of(alerts.map(|alert| alert.object.to_string())) {
        names if names.is_empty() => names,
        names => format!(" Monitoring has yet to catch up: {}.", escape(&names)),
    };
    let (id, cause) = (&incident.id, escape(&incident.finding.cause.object.to_string()));
    format!(
        "✅ **Recovered.** Triage finds no fault in {cause}.{lingering} `orrery incident export {id}` has the timeline."
    )
}

pub(crate) fn handover(why: &str, tried: &[Try]) -> String {
    let tried: String = tried.iter().map(|one| format!("\n- {}", escape(&one.story))).collect();
    format!("🛑 **Over to you.** {why} I will propose nothing more. What was tried:\n{tried}")
}

/// Findings that get no thread: those that were there before Orrery was, or that came in a crowd.
pub(crate) fn digest(report: &Report, findings: &[Finding], is_first: bool) -> String {
    let count = text::count(findings.len(), "fault");
    let heading = match (is_first, report.systems_checked.join(", ")) {
        (false, _) => format!("**{count} more at the same time**"),
        (true, systems) if systems.is_empty() => format!("**First look: {count}**"),
        (true, systems) => format!(
            "**First look at {}: {count} for this channel.** New ones will each get a thread.",
            escape(&systems)
        ),
    };
    let line = |finding: &Finding| {
        let fix = if finding.fix.is_some() {
            format!(" Tell me `fix {}` to see its fix.", finding.id)
        } else {
            String::new()
        };
        format!(
            "\n- {} {} ({}){fix}",
            mark(finding),
            escape(&finding.title),
            escape(&finding.cause_in_words())
        )
    };
    let more = findings
        .len()
        .checked_sub(LISTED + 1)
        .map(|more| format!("And {} more. `triage NAMESPACE` shows them.", more + 1));
    let list = findings.iter().take(LISTED).map(line).collect();
    [heading, list].into_iter().chain(more).chain(markdown::holes(report)).collect::<Vec<_>>().join("\n\n")
}
