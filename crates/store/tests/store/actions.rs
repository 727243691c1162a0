use std::time::Duration;

use orrery_core::{
    Action, ActionFilter, Approval, Claim, Ledger, LedgerError, Sealed, Settlement, State, StoredAction,
};
use serde_json::json;

use super::*;

const HOUR: Duration = Duration::from_secs(3600);

async fn propose(store: &Store, owner: &str, object: &str, secret: &str, ttl: Duration) -> Action {
    let action = json!({
        "action_id": orrery_core::random_id(5), "tool_name": "patch", "level": "confirm", "args": {}, "state": "pending",
        "target": {"system": "s", "cluster": "c", "kind": "K", "namespace": "", "name": object}, "requester": owner,
        "approvals": [], "approvals_needed": 1, "created_at": 0, "expires_at": 0,
        "preview": {"summary": "Patch it", "reason": "", "address": "", "diff": [], "impact": [], "reverted_by": [],
                    "can_undo": false, "hidden": []},
    });
    let stored = StoredAction {
        action: serde_json::from_value(action).unwrap(),
        proposer: owner.into(),
        owner: Some(owner.into()),
        role: Role::Operator,
        consents: Vec::new(),
        sealed: Sealed {
            args: json!(secret),
            address: String::new(),
            precondition: json!(1),
            plan: json!(2),
            undo: None,
            agent: None,
        },
    };
    store.propose(stored, ttl, entry("patch")).await.unwrap()
}

async fn claim(store: &Store, action: &Action, lease: Duration) -> Result<Claim, LedgerError> {
    store.claim(action, "a", Approval { by: "a".into(), at: 0, reason: None }, lease, entry("patch")).await
}

#[tokio::test]
async fn of_fifty_claims_across_two_replicas_one_wins() {
    let place = Place::new().await;
    let replicas = [place.open().await, place.open().await];
    let action = propose(&replicas[0], "a", "x", "", HOUR).await;

    let claims =
        futures::future::try_join_all((0..50).map(|n| claim(&replicas[n % 2], &action, HOUR))).await.unwrap();

    assert_eq!(claims.iter().filter(|claim| **claim == Claim::Won).count(), 1);
    assert_eq!(replicas[1].head().await.unwrap().seq, 2);
    assert_eq!(replicas[1].action(&action.action_id).await.unwrap().unwrap().action.approvals.len(), 1);
}

#[tokio::test]
async fn only_an_owners_identical_pending_proposal_is_the_same_action() {
    let place = Place::new().await;
    let store = place.open().await;
    let first = propose(&store, "a", "x", "1", HOUR).await;
    assert_eq!(propose(&store, "a", "x", "1", HOUR).await, first);
    assert_ne!(propose(&store, "b", "x", "1", HOUR).await.action_id, first.action_id);
    assert_ne!(propose(&store, "a", "x", "2", HOUR).await.action_id, first.action_id);
    claim(&store, &first, HOUR).await.unwrap();
    assert_ne!(propose(&store, "a", "x", "1", HOUR).await.action_id, first.action_id);
}

#[tokio::test]
async fn one_object_has_one_running_action() {
    let place = Place::new().await;
    let store = place.open().await;
    let (first, second) =
        (propose(&store, "a", "x", "1", HOUR).await, propose(&store, "a", "x", "2", HOUR).await);
    assert_eq!(claim(&store, &first, HOUR).await.unwrap(), Claim::Won);
    assert_eq!(claim(&store, &second, HOUR).await.unwrap(), Claim::ObjectBusy);

    let done = Settlement { from: State::Running, to: State::Applied, result: "a\0b".into() };
    assert!(store.settle(&first.action_id, done.clone(), entry("patch")).await.unwrap());
    assert!(!store.settle(&first.action_id, done, entry("patch")).await.unwrap());
    assert_eq!(claim(&store, &second, HOUR).await.unwrap(), Claim::Won);
}

#[tokio::test]
async fn expiry_and_leases_run_on_the_databases_clock() {
    let place = Place::new().await;
    let store = place.open().await;
    let (expired, running) =
        (propose(&store, "a", "x", "1", Duration::ZERO).await, propose(&store, "a", "y", "2", HOUR).await);
    assert_eq!(claim(&store, &expired, HOUR).await.unwrap(), Claim::NotPending);
    claim(&store, &running, Duration::ZERO).await.unwrap();
    assert_eq!(store.overdue().await.unwrap().len(), 2);

    store.renew(&running.action_id, HOUR).await.unwrap();
    assert_eq!(store.overdue().await.unwrap(), [expired]);
}

#[tokio::test]
async fn without_its_record_row_there_is_no_claim() {
    let place = Place::new().await;
    let store = place.open().await;
    let action = propose(&store, "a", "x", "", HOUR).await;
    place.tamper("ALTER TABLE audit RENAME TO away").await;

    assert!(claim(&store, &action, HOUR).await.is_err());
    assert_eq!(place.column("SELECT state FROM actions").await, ["pending"]);
}

#[tokio::test]
async fn arguments_are_encrypted_and_bound_to_their_card() {
    let place = Place::new().await;
    let id = propose(&place.open().await, "a", "x", "hunter2", HOUR).await.action_id;
    let reopened = place.open().await;
    assert_eq!(reopened.action(&id).await.unwrap().unwrap().sealed.args, "hunter2");
    let sealed = &place.column("SELECT sealed FROM actions").await[0];
    let raw = base64::Engine::decode(&base64::prelude::BASE64_STANDARD, sealed).unwrap();
    assert!(!String::from_utf8_lossy(&raw).contains("hunter2"));

    place.tamper("UPDATE actions SET card = replace(card, 'Patch it', 'Look at it')").await;
    assert_has!(reopened.action(&id).await.err().unwrap(), "does not match its seal");
}

#[tokio::test]
async fn a_list_holds_ones_own_and_what_ones_role_may_decide() {
    let place = Place::new().await;
    let store = place.open().await;
    propose(&store, "a", "x", "", HOUR).await;
    let seen = async |key: &str, role, state| {
        store
            .actions(ActionFilter { key: key.into(), role, state, before: None, limit: 9 })
            .await
            .unwrap()
            .len()
    };
    assert_eq!(seen("a", None, Some(State::Pending)).await, 1);
    assert_eq!(seen("a", None, Some(State::Applied)).await, 0);
    assert_eq!(seen("b", Some(Role::Viewer), None).await, 0);
    assert_eq!(seen("b", Some(Role::Operator), None).await, 1);
}

#[tokio::test]
async fn whatever_is_tried_in_whatever_order_actions_move_as_the_state_machine_says_each_move_with_one_row() {
    use State::*;
    let (place, mut random) = (Place::new().await, fastrand::Rng::with_seed(7));
    let (store, mut model, mut moves) = (place.open().await, Vec::<(Action, State, bool)>::new(), 0);
    for step in 0..400 {
        if step % 8 == 0 {
            model.push((
                propose(&store, "a", ["x", "y"][random.usize(..2)], &step.to_string(), HOUR).await,
                Pending,
                false,
            ));
            moves += 1;
        }
        let chosen = random.usize(model.len().saturating_sub(4)..model.len());
        let (action, state, is_verified) = model[chosen].clone();
        let (id, is_busy) = (
            &action.action_id,
            model.iter().any(|(other, state, _)| other.target == action.target && *state == Running),
        );
        let (has_moved, should_move, next) = match random.u8(..3) {
            0 => (
                claim(&store, &action, HOUR).await.unwrap() == Claim::Won,
                state == Pending && !is_busy,
                (Running, false),
            ),
            1 => {
                let ends = [
                    (Pending, Denied),
                    (Pending, Expired),
                    (Running, Applied),
                    (Running, Applied),
                    (Running, Failed),
                    (Running, Unknown),
                ];
                let (from, to) = random.choice(ends).unwrap();
                let settled =
                    store.settle(id, Settlement { from, to, result: String::new() }, entry("patch")).await;
                (settled.unwrap(), state == from, (to, false))
            }
            _ => {
                let seen = orrery_core::Verification {
                    outcome: orrery_core::VerifyOutcome::Worked,
                    detail: String::new(),
                };
                (
                    store.verified(id, &seen, entry("patch")).await.unwrap(),
                    matches!(state, Applied | Unknown) && !is_verified,
                    (state, true),
                )
            }
        };
        assert_eq!(has_moved, should_move, "step {step}, from {state}");
        if has_moved {
            ((model[chosen].1, model[chosen].2), moves) = (next, moves + 1);
        }
        assert_eq!(store.action(id).await.unwrap().unwrap().action.state, model[chosen].1);
    }
    assert_eq!(store.head().await.unwrap().seq, moves);
    assert!(model.iter().any(|(.., is_verified)| *is_verified));
}
