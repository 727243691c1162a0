use orrery_core::Ledger;
use orrery_store::{AuditFilter, ChainStatus};
use orrery_testkit::eventually;

use super::*;

async fn five_rows() -> (Place, Store) {
    let place = Place::new().await;
    let store = place.open().await;
    (1..=5).for_each(|n| store.note(entry(&format!("tool{n}"))));
    store.flush().await;
    (place, store)
}

#[tokio::test]
async fn an_edit_to_any_column_names_its_row() {
    let texts = [
        "actor",
        "role",
        "event",
        "tool",
        "outcome",
        "action_id",
        "session_id",
        "target",
        "detail",
        "key_id",
        "hash",
    ];
    let (place, store) = five_rows().await;
    for (edit, undo) in texts
        .iter()
        .map(|text| (format!("{text} = 'x' || {text}"), format!("{text} = substr({text}, 2)")))
        .chain([("at = at + 1".into(), "at = at - 1".into())])
    {
        place.tamper(&format!("UPDATE audit SET {edit} WHERE seq = 3")).await;
        assert_eq!(
            store.verify(None).await.unwrap(),
            ChainStatus::Broken { seq: 3, problem: "was edited or moved".into() },
            "{edit}"
        );
        place.tamper(&format!("UPDATE audit SET {undo} WHERE seq = 3")).await;
    }
    assert!(matches!(store.verify(None).await.unwrap(), ChainStatus::Intact(head) if head.seq == 5));
}

#[tokio::test]
async fn a_removed_or_moved_row_is_named() {
    let swap = "UPDATE audit SET seq = 9 WHERE seq = 2; UPDATE audit SET seq = 2 WHERE seq = 3; UPDATE audit SET seq = 3 WHERE seq = 9";
    for (sql, row) in
        [("DELETE FROM audit WHERE seq = 1", 1), ("DELETE FROM audit WHERE seq > 3", 4), (swap, 2)]
    {
        let (place, store) = five_rows().await;
        place.tamper(sql).await;
        assert!(
            matches!(store.verify(None).await.unwrap(), ChainStatus::Broken { seq, .. } if seq == row),
            "{sql}"
        );
    }
}

#[tokio::test]
async fn a_noted_head_shows_a_tail_that_was_cut_cleanly_even_after_it_regrew() {
    let (place, store) = five_rows().await;
    let noted = store.head().await.unwrap();
    place.tamper("DELETE FROM audit WHERE seq = 5; UPDATE audit_head SET seq = 4, hash = (SELECT hash FROM audit WHERE seq = 4)").await;

    for _ in 0..2 {
        assert!(matches!(store.verify(None).await.unwrap(), ChainStatus::Intact(_)));
        assert!(matches!(store.verify(Some(&noted)).await.unwrap(), ChainStatus::Broken { seq: 5, .. }));
        store.note(entry("later"));
    }
}

#[tokio::test]
async fn replicas_write_one_chain() {
    let place = Place::new().await;
    let replicas = [place.open().await, place.open().await];
    let write = async |store: &Store| {
        for _ in 0..20 {
            store.note(entry("look"));
            store.flush().await;
        }
    };
    tokio::join!(write(&replicas[0]), write(&replicas[1]));
    assert!(matches!(replicas[0].verify(None).await.unwrap(), ChainStatus::Intact(head) if head.seq == 40));
}

#[tokio::test]
async fn rows_wait_out_a_store_that_is_away_and_may_hold_nul() {
    let place = Place::new().await;
    let store = place.open().await;
    place.tamper("ALTER TABLE audit RENAME TO away").await;
    store.note(entry("a\0b").with("args", "c\0d"));
    store.flush().await;
    place.tamper("ALTER TABLE away RENAME TO audit").await;

    let tool =
        eventually("the row is written unasked", async || place.column("SELECT tool FROM audit").await.pop())
            .await;
    assert_eq!(tool, "a\u{fffd}b");
}

#[tokio::test]
async fn rows_are_filtered_and_paged() {
    let (_place, store) = five_rows().await;
    let numbers = async |filter: AuditFilter| {
        store.audit(&filter).await.unwrap().iter().map(|row| row.seq).collect::<Vec<_>>()
    };
    let two = || AuditFilter { limit: 2, ..Default::default() };
    assert_eq!(numbers(two()).await, [4, 5]);
    assert_eq!(numbers(AuditFilter { after_seq: Some(1), ..two() }).await, [2, 3]);
    assert_eq!(
        numbers(AuditFilter { tool: Some("tool2".into()), actor: Some("user".into()), ..two() }).await,
        [2]
    );
    assert_eq!(numbers(AuditFilter { until: Some(1), ..two() }).await, [0; 0]);
}

#[tokio::test]
async fn a_range_of_time_finds_rows_that_were_written_out_of_order() {
    let place = Place::new().await;
    let store = place.open().await;
    [10, 30, 20, 40, 25]
        .into_iter()
        .for_each(|at| orrery_core::Ledger::note(&store, Entry { at, ..entry("a") }));
    let times = async |since, until, before_seq| {
        let filter = orrery_store::AuditFilter { since, until, before_seq, limit: 9, ..Default::default() };
        store.audit(&filter).await.unwrap().iter().map(|row| row.entry.at).collect::<Vec<_>>()
    };
    assert_eq!(times(Some(20), Some(25), None).await, [20, 25]);
    assert_eq!(times(Some(25), None, Some(5)).await, [30, 40]);
    assert_eq!(times(None, Some(5), None).await, [0; 0]);
}
