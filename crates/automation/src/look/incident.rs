//! What one look does about one incident.

use orrery_core::{Action, AutoApproved, State, text};
use orrery_engine::{Finding, markdown::escape};
use orrery_store::Chapter;

use super::Look;
use crate::{
    case::{Case, is_symptom, objects},
    chronicle::Chronicle,
    remedy::Step,
    words,
};

/// More new findings than this for one room, in one look, go into a digest.
const MOST_THREADS: usize = 10;

impl Look<'_> {
    pub(super) async fn seen(&mut self, case: &mut Case, finding: &Finding) {
        let is_muted = self.sight.muted.contains(&finding.id);
        if std::mem::replace(&mut case.state.is_muted, is_muted) != is_muted && case.is_open() {
            let words = if is_muted {
                "🔕 Muted. I will say nothing more while that lasts."
            } else {
                "The mute has ended, and the fault is still there."
            };
            self.chronicle.tell(case, "update", words.into());
        }
        case.state.absences = 0;
        if is_muted {
            return;
        }
        let (old, is_alerted) = (&case.incident.finding, self.sight.is_alerted(finding));
        let (is_worse, has_new_cause) = (finding.severity > old.severity, finding.cause != old.cause);
        let gist = |finding: &Finding| {
            (finding.id.clone(), finding.severity, finding.fix.clone(), finding.affected.len())
        };
        let (has_changed, has_relapsed) =
            (gist(old) != gist(finding), case.incident.closed_at.take().is_some());
        let is_urgent = is_worse || has_relapsed || is_alerted && !case.state.was_alerted;
        let alerts = finding
            .affected
            .iter()
            .filter(|object| object.object.kind.as_str() == "Alert" && !case.state.members.contains(object));
        let alerts = text::some_of(alerts.map(|alert| alert.object.name.as_str()));

        if has_changed || has_relapsed {
            case.incident.finding =
                Finding { first_seen: finding.first_seen.min(old.first_seen), ..finding.clone() };
        }
        case.state.finding_ids.insert(finding.id.clone());
        case.state.members.extend(objects(finding).cloned());
        case.state.holes = self.sight.holes_about(finding).cloned().collect();
        case.state.was_alerted = is_alerted;
        case.state.remedy.has_relapsed |= has_relapsed && !case.state.remedy.tried.is_empty();
        if !alerts.is_empty() {
            self.chronicle.note(case, format!("Alerts firing: {}.", escape(&alerts)));
        }
        let turn = [
            (has_relapsed, "It is back."),
            (has_new_cause, "The cause is now this."),
            (is_worse, "It has got worse."),
        ];
        if let Some((_, turn)) = turn.iter().find(|(applies, _)| *applies) {
            self.chronicle.tell(case, "update", format!("**{turn}** {}", words::headline(finding)));
        }

        let had_threads = case.state.threads.len();
        self.route(case, finding, is_alerted, is_urgent);
        let is_first = had_threads == 0 && !case.state.threads.is_empty();
        self.announced.extend(is_first.then(|| case.incident.id.clone()));
        // A thread's first message has to be posted before what goes under it.
        let mut later = Chronicle { now: self.chronicle.now, chapter: Chapter::default() };
        if !case.state.threads.is_empty() {
            self.remedy(case, finding, is_first, &mut later).await;
        }
        if has_changed || has_relapsed || case.state.threads.len() > had_threads {
            self.chronicle.show(case);
        }
        self.chronicle.chapter.posts.extend(later.chapter.posts);
        self.chronicle.chapter.notes.extend(later.chapter.notes);
    }

    /// Gives a finding a thread, or a line in the digest, in each room that should know of it and does not.
    fn route(&mut self, case: &mut Case, finding: &Finding, is_alerted: bool, is_urgent: bool) {
        for room in self.automation.0.plan.rooms_for(finding) {
            let is_listed = case.state.listed.contains(room);
            if case.state.threads.contains(room) || is_listed && !is_urgent {
                continue;
            }
            let (begun, listed) = self.news.entry(room.clone()).or_default();
            if (is_alerted || self.greeted.contains(room)) && *begun < MOST_THREADS {
                *begun += 1;
                case.state.threads.insert(room.clone());
                case.state.changed_at = self.chronicle.now;
            } else if !is_listed {
                listed.push(finding.clone());
                case.state.listed.insert(room.clone());
            }
        }
    }

    async fn remedy(
        &mut self,
        case: &mut Case,
        finding: &Finding,
        is_first: bool,
        chronicle: &mut Chronicle,
    ) {
        let (platform, fix) = (&self.automation.0.platform, finding.fix.as_ref());
        let underway = |action: &&Action| {
            action.finding_id.as_ref().is_some_and(|id| case.state.finding_ids.contains(id))
        };
        for action in self.underway.iter().filter(underway) {
            let is_ours = action.state == State::Pending
                && case.state.remedy.waiting.as_ref() == Some(&action.action_id);
            let is_outdated = is_ours && case.state.remedy.is_outdated_by(fix);
            if !is_outdated
                || !platform
                    .retract(&action.action_id, "triage has found a better fix")
                    .await
                    .unwrap_or(false)
            {
                return;
            }
        }
        match (case.state.remedy.next(fix), fix) {
            (Step::Propose, Some(fix)) => match platform.propose(finding).await {
                Ok(action) => {
                    case.state.remedy.offer(fix.clone(), &action);
                    chronicle.note_action(case, &action);
                    if is_first && Chronicle::fits_opening(case, &action) {
                        case.state.first_card = Some(action);
                    } else {
                        let again = if case.state.remedy.tried.is_empty() {
                            ""
                        } else {
                            "The fault remains. Here is the next thing to try."
                        };
                        chronicle.post(case, "fix", again, Some(&action));
                    }
                }
                Err(why) => {
                    let fix = finding.fix_in_words().unwrap_or_default();
                    obstructed(chronicle, case, escape(&format!("I cannot propose the fix ({fix}). {why}")));
                }
            },
            (Step::HandOver(why), _) => {
                case.state.remedy.is_handed_over = true;
                let words = words::handover(why, &case.state.remedy.tried);
                chronicle.tell(case, "handover", words);
            }
            _ => {}
        }
    }

    pub(super) async fn approve_unattended(&mut self, case: &mut Case) {
        let (remedy, platform) = (&case.state.remedy, &self.automation.0.platform);
        let is_wanted =
            case.is_open() && case.state.absences == 0 && !case.state.is_muted && remedy.may_go_unattended();
        let Some(id) = remedy.waiting.as_deref().filter(|_| is_wanted) else { return };
        let why = match platform.auto_approve(id, &case.incident.finding.check).await {
            Ok(AutoApproved::Uncovered | AutoApproved::Ran) => return,
            Ok(AutoApproved::Held(why)) => why,
            Err(error) => error.to_string(),
        };
        obstructed(&mut self.chronicle, case, escape(&format!("I have not approved it by myself. {why}")));
    }

    /// For an incident whose finding this look has not seen.
    pub(super) async fn missed(&mut self, case: &mut Case, echoes: &[&Finding], deeper: Option<&Finding>) {
        let own: Vec<_> = self
            .underway
            .iter()
            .filter(|action| case.state.remedy.actions.contains(&action.action_id))
            .collect();
        // Could not look is not healthy, and a fix that is still being checked may yet be reverted.
        let cannot_tell =
            self.sight.holes_about(&case.incident.finding).any(|hole| !case.state.holes.contains(hole));
        if !case.is_open() || cannot_tell || own.iter().any(|action| action.state != State::Pending) {
            return;
        }
        // A crash loop looks healthy for moments. An alert has its own delay.
        case.state.absences += 1;
        let is_sure =
            deeper.is_some() || case.state.remedy.last_try_worked() || is_symptom(&case.incident.finding);
        if !is_sure && case.state.absences < 2 {
            return;
        }
        if let Some(id) = case.state.remedy.waiting.take()
            && let Err(error) = self.automation.0.platform.retract(&id, "the fault has cleared").await
        {
            tracing::warn!(%error, "a fix was not withdrawn");
        }
        case.state.remedy.forget_offers();
        case.incident.closed_at = Some(self.chronicle.now);
        self.chronicle.show(case);
        match deeper {
            Some(deeper) => self.chronicle.tell(
                case,
                "merged",
                format!("**It is part of another incident.** {}", words::headline(deeper)),
            ),
            None => self.chronicle.tell(case, "recovered", words::recovered(&case.incident, echoes)),
        }
    }
}

/// Tells of an obstacle once, however many looks meet it.
fn obstructed(chronicle: &mut Chronicle, case: &mut Case, words: String) {
    if case.state.remedy.obstacle.replace(words.clone()).as_ref() != Some(&words) {
        chronicle.tell(case, "update", words);
    }
}
