//! Act, verify, look again, and propose the next fix, or hand over.

use std::collections::BTreeSet;

use orrery_core::{Action, Call, State, VerifyOutcome};
use serde::{Deserialize, Serialize};

const MOST_ROUNDS: usize = 3;
/// Where triage keeps changing its mind, people should not be sent card after card.
const MOST_OFFERS: usize = 6;
/// A fix that has worked gets this many looks for its symptoms to go.
const LOOKS_OF_GRACE: u32 = 2;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Remedy {
    /// Every action for this incident, whoever proposed it.
    pub(crate) actions: BTreeSet<String>,
    offered: Vec<Call>,
    /// How many of those were offered before the last try ended.
    spent: usize,
    /// The action of the last offer, until it has ended.
    pub(crate) waiting: Option<String>,
    pub(crate) tried: Vec<Try>,
    looks_since_try: u32,
    /// Someone has said no to a fix.
    was_denied: bool,
    pub(crate) has_relapsed: bool,
    pub(crate) is_handed_over: bool,
    /// The last obstacle that the thread was told of.
    pub(crate) obstacle: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Try {
    action_id: String,
    pub(crate) story: String,
    end: End,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
enum End {
    Worked,
    Unobserved,
    #[default]
    Failed,
    Reverted,
    Unknown,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Wait,
    Propose,
    HandOver(&'static str),
}

impl Remedy {
    pub(crate) fn offer(&mut self, fix: Call, action: &Action) {
        self.offered.push(fix);
        self.actions.insert(action.action_id.clone());
        (self.waiting, self.obstacle) = (Some(action.action_id.clone()), None);
    }

    /// Whether the card that waits is for some other fix than this.
    pub(crate) fn is_outdated_by(&self, fix: Option<&Call>) -> bool {
        fix.is_some_and(|fix| !self.offered.contains(fix)) && self.offered.len() < MOST_OFFERS
    }

    /// Forgets the offer that waits, so that it can be made again should the fault come back.
    pub(crate) fn withdraw(&mut self) {
        if self.waiting.take().is_some() {
            self.offered.pop();
        }
    }

    /// The last action, if nobody knows how it ended.
    pub(crate) fn in_doubt(&self) -> Option<&str> {
        self.tried.last().filter(|last| last.end == End::Unknown).map(|last| last.action_id.as_str())
    }

    /// A person has looked into that action. With the fault still there, the same fix may be what it needs.
    pub(crate) fn resume(&mut self) {
        self.tried.last_mut().into_iter().for_each(|last| last.end = End::Failed);
        self.offered.pop();
        (self.spent, self.is_handed_over) = (self.offered.len(), false);
    }

    /// Takes in an action that has ended.
    pub(crate) fn ended(&mut self, action: &Action) {
        self.waiting.take_if(|id| *id == action.action_id);
        self.was_denied |= action.state == State::Denied;
        let end = match (action.state, action.verification.as_ref().map(|seen| seen.outcome)) {
            (State::Unknown, _) => End::Unknown,
            (State::Failed, _) | (_, Some(VerifyOutcome::Failed)) => End::Failed,
            (_, Some(VerifyOutcome::Worked)) => End::Worked,
            (_, Some(VerifyOutcome::Reverted)) => End::Reverted,
            (_, Some(VerifyOutcome::Unobserved)) => End::Unobserved,
            (_, None) => return,
        };
        self.tried(Try { action_id: action.action_id.clone(), story: action.standing(), end });
    }

    fn tried(&mut self, one: Try) {
        self.tried.push(one);
        (self.spent, self.looks_since_try) = (self.offered.len(), 0);
    }

    pub(crate) fn last_try_worked(&self) -> bool {
        self.tried.last().is_some_and(|last| last.end == End::Worked)
    }

    pub(crate) fn may_go_unattended(&self) -> bool {
        !self.was_denied && self.tried.iter().all(|one| one.end == End::Worked)
    }

    /// What to do about a finding that a look has seen, with this fix, while no action for it is under way.
    pub(crate) fn next(&mut self, fix: Option<&Call>) -> Step {
        self.looks_since_try = (self.looks_since_try + 1).min(LOOKS_OF_GRACE + 1);
        match self.tried.last().map(|last| last.end) {
            _ if self.is_handed_over => Step::Wait,
            Some(End::Reverted) => Step::HandOver(
                "The fix was reverted, so something else manages this object. Make the change there.",
            ),
            Some(End::Unknown) => Step::HandOver(
                "Nobody knows whether the last change happened. Look at the object. Once that action is cleared, I will go on.",
            ),
            Some(_) if self.has_relapsed => {
                Step::HandOver("The same fault came back, so someone or something has undone its fix.")
            }
            Some(End::Worked | End::Unobserved) if self.looks_since_try <= LOOKS_OF_GRACE => Step::Wait,
            Some(_) if self.tried.len() >= MOST_ROUNDS => Step::HandOver("Three fixes have not cured it."),
            _ if self.is_outdated_by(fix) => Step::Propose,
            // Its card was denied or has expired, and is still there to be taken up.
            Some(_)
                if fix.is_some_and(|fix| {
                    self.offered.iter().skip(self.spent).any(|offered| offered == fix)
                }) =>
            {
                Step::Wait
            }
            Some(_) => Step::HandOver("The fault remains, and triage knows no other fix."),
            None => Step::Wait,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// Looks 30 times at a fault that stays, taking every offer. Gives the number of tries, and whether it was handed over.
    fn play(fixes: &[u8], ends: &[End]) -> (usize, bool) {
        let mut remedy = Remedy::default();
        for _ in 0..30 {
            let round = remedy.tried.len();
            let fix = Call { tool: fixes[round].to_string(), args: ().into() };
            match remedy.next(Some(&fix)) {
                Step::Propose => {
                    remedy.offered.push(fix);
                    remedy.tried(Try { end: ends[round], ..Try::default() });
                }
                Step::HandOver(_) => assert!(!std::mem::replace(&mut remedy.is_handed_over, true)),
                Step::Wait => {}
            }
        }
        (remedy.tried.len(), remedy.is_handed_over)
    }

    #[test]
    fn a_fix_that_nobody_took_up_is_neither_repeated_nor_handed_over() {
        let fix = Call { tool: "a".into(), args: ().into() };
        let mut remedy = Remedy { offered: vec![fix.clone()], ..Remedy::default() };
        assert!((0..5).all(|_| remedy.next(Some(&fix)) == Step::Wait));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn it_stops_after_three_rounds_at_a_repeat_and_at_a_revert_or_doubt(
            fixes in prop::collection::vec(0..5_u8, 4),
            ends in prop::collection::vec(prop::sample::select(vec![End::Worked, End::Unobserved, End::Failed, End::Reverted, End::Unknown]), 4),
        ) {
            let stops = |round: &usize| fixes[..*round].contains(&fixes[*round]) || matches!(ends[round - 1], End::Reverted | End::Unknown);
            prop_assert_eq!(play(&fixes, &ends), ((1..3).find(stops).unwrap_or(3), true));
        }
    }
}
