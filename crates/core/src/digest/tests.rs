use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::seeded;

#[test]
fn one_rare_problem_is_shown_among_thousands_of_another() {
    let mut rows: Vec<_> = (0..3000)
        .map(|n| json!({"name": format!("web-{n}"), PROBLEM: format!("no node for web-{n}")}))
        .collect();
    rows.push(json!({"name": "db-0", PROBLEM: "out of memory"}));

    let digest = fit(&json!({"pods": rows}), 2048);

    assert_eq!(digest["pods"]["shown"][0]["name"], "db-0");
    let shown = digest["pods"]["shown"].as_array().unwrap().len();
    assert_eq!(digest["pods"]["left_out"], 3001 - shown);
}

#[test]
fn a_fatal_line_survives_a_log_in_which_no_two_lines_are_alike() {
    let word = |n: usize| -> String { n.to_string().bytes().map(|digit| char::from(digit + 49)).collect() };
    let mut lines: Vec<_> = (0..20_000).map(|n| format!("ERROR user {} not found", word(n))).collect();
    lines[7000] = "FATAL disk is full".into();

    let folded = fold(&lines.join("\n"), 2048);

    assert_eq!(folded.lines().nth(1), Some("1x L7001 FATAL disk is full"));
    assert!(folded.contains("more patterns left out"));
}

#[test]
fn a_failing_status_is_not_folded_into_the_successes() {
    let line = |n, status| format!("10.0.0.{n} \"GET /a HTTP/1.1\" {status} 12\n");
    let log: String = (0..200).map(|n| line(n, if n == 50 { 503 } else { 200 })).collect();
    assert!(fold(&log, 1024).contains("1x L51 10.0.0.50 \"GET /a HTTP/1.1\" 503"));
}

#[test]
fn paging_reaches_every_matching_line_once() {
    let log: String = (0..900).map(|n| format!("{} {n}\n", ["Even", "odd"][n % 2])).collect();
    let result = json!({"pod": "a", "logs": log});
    let mut query = Query { filter: Some("EVEN".into()), offset: Some(0), path: None };
    let mut seen = Vec::new();
    while query.offset.is_some() {
        let page = page(&result, &query, 1024).unwrap();
        assert!(size(&page) <= 1024);
        seen.extend(page["items"].as_array().unwrap().iter().cloned());
        query.offset = page["next_offset"].as_u64().map(|offset| offset as usize);
    }
    let expected: Vec<_> = (0..900).step_by(2).map(|n| format!("L{} Even {n}", n + 1)).collect();
    assert_eq!(seen, expected);
}

fn any_json() -> impl Strategy<Value = Value> {
    let text = "[a-z0-9 \n\"\\\\\u{1}é日]{0,300}";
    let leaf = prop_oneof![any::<i64>().prop_map(Value::from), text.prop_map(Value::from), Just(Value::Null)];
    leaf.prop_recursive(3, 200, 24, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..24).prop_map(Value::from),
            prop::collection::vec(("problem|[a-z\"]{1,20}", inner), 0..24).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_digest_keeps_to_its_budget_and_what_fits_stays_whole(value in any_json(), budget in 8..4096_usize) {
        let digest = fit(&value, budget);
        prop_assert!(digest.to_string().len() <= budget);
        prop_assert_eq!(digest == value, size(&value) <= budget);
    }
}

#[test]
fn fuzzed_logs_fold_within_their_budget() {
    let log = "12:00:01 INFO GET /a/7 200 3ms\nE0102 12:00:02.1 1 a.go:9] panic: é\n\tat a.B(B.java:1)\n{\"level\":\"warn\",\"status\":503}\n";
    orrery_testkit::fuzz(&[log, &log.repeat(6)], |log| assert!(size(&fit(&log.into(), 300)) <= 300));
}
