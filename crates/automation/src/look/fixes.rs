//! What one look does about an incident's fixes.

use std::time::{Duration, Instant};

use orrery_core::{Action, AutoApproved, Ledger, State};
use orrery_engine::{Finding, markdown::escape};

use super::Look;
use crate::{case::Case, chronicle::Chronicle, remedy::Step, words};

impl Look<'_> {
    pub(super) fn underway_for(&self, case: &Case) -> Vec<&Action> {
        let is_its = |action: &&Action| {
            action.finding_id.as_ref().is_some_and(|id| case.state.finding_ids.contains(id))
        };
        self.underway.iter().filter(is_its).collect()
    }

    pub(super) async fn remedy(
        &mut self,
        case: &mut Case,
        finding: &Finding,
        is_first: bool,
        chronicle: &mut Chronicle,
    ) {
        let (platform, fix) = (&self.automation.0.platform, finding.fix.as_ref());
        if let Some(id) = case.state.remedy.in_doubt()
            && let Ok(Some(stored)) = self.automation.0.store.action(id).await
            && stored.action.verification.is_some()
        {
            case.state.remedy.resume();
        }
        for action in self.underway_for(case) {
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
                let words = words::handover(why, &case.state.remedy);
                chronicle.tell(case, "handover", words);
            }
            _ => {}
        }
    }

    pub(super) async fn approve_unattended(&mut self, case: &mut Case, patience: Instant) {
        let (remedy, platform) = (&case.state.remedy, &self.automation.0.platform);
        let is_wanted =
            case.is_open() && case.state.absences == 0 && !case.state.is_muted && remedy.may_go_unattended();
        let Some(id) = remedy.waiting.as_deref().filter(|_| is_wanted) else { return };
        // Nothing is changed behind people's backs. A card that is not up in time gets another chance at the next look.
        while !self.automation.0.store.is_card_shown(id).await.unwrap_or(false) {
            if Instant::now() >= patience {
                return;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        let why = match platform.auto_approve(id, &case.incident.finding.check).await {
            Ok(AutoApproved::Uncovered | AutoApproved::Ran) => return,
            Ok(AutoApproved::Held(why)) => why,
            Err(error) => error.to_string(),
        };
        obstructed(&mut self.chronicle, case, escape(&format!("I have not approved it by myself. {why}")));
    }
}

/// Tells of an obstacle once, however many looks meet it.
fn obstructed(chronicle: &mut Chronicle, case: &mut Case, words: String) {
    if case.state.remedy.obstacle.replace(words.clone()).as_ref() != Some(&words) {
        chronicle.tell(case, "update", words);
    }
}
