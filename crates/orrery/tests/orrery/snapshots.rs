//! Snapshots: ours, and kubectl's output as people save it.

use super::{
    triage::{incidents, on_the_incident, recording},
    *,
};

/// The Kubernetes objects of a recording.
fn objects(file: &str) -> Vec<Value> {
    let archive: Value =
        serde_json::from_reader(flate2::read::GzDecoder::new(&*std::fs::read(recording(file)).unwrap()))
            .unwrap();
    let values = |map: &Value| map.as_object().unwrap().values().cloned().collect::<Vec<_>>();
    let kinds = archive["parts"][0]["data"]["kinds"].as_array().unwrap().iter();
    kinds.flat_map(|kind| values(&kind["objects"])).flat_map(|namespace| values(&namespace)).collect()
}

fn list(items: impl IntoIterator<Item = Value>) -> String {
    serde_json::to_string_pretty(&json!({"apiVersion": "v1", "items": Vec::from_iter(items), "kind": "List"}))
        .unwrap()
}

async fn triage_of(file: impl AsRef<[u8]>) -> orrery_testkit::Output {
    let orrery = Orrery::default();
    std::fs::write(orrery.home().join("dump"), file).unwrap();
    orrery.run("triage --json --snapshot dump").await
}

#[tokio::test]
async fn a_dump_reads_the_same_however_it_was_saved() {
    let clean = list(objects("demo/incident.json.gz"));
    let report = triage_of(&clean).await.json(2);
    assert_eq!(column(&json!(incidents(&report)), "check"), ["k8s.bad_rollout"]);
    assert_has!(report["coverage_holes"], "logs of shop/cart-", "ingresses");

    let windows = format!("\u{feff}\r\n{}\r\n", clean.replace('\n', "\r\n"));
    let powershell: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [windows.into_bytes(), powershell, format!("# as YAML\n---\n{clean}").into_bytes()] {
        assert_eq!(triage_of(saved).await.json(2), report);
    }
}

/// These are shapes that the lab cannot make. Each file's name starts with its one check, or with `healthy`.
#[tokio::test]
async fn written_dumps_give_the_finding_that_their_names_say() {
    for file in std::fs::read_dir(recording("tests/dumps")).unwrap().map(Result::unwrap) {
        let name = file.file_name().into_string().unwrap();
        let expected =
            name.split('.').take(1).filter(|check| *check != "healthy").map(|check| format!("k8s.{check}"));
        let output = triage_of(std::fs::read(file.path()).unwrap()).await;
        assert_eq!(
            column(&json!(incidents(&output.json(output.code))), "check"),
            Vec::from_iter(expected),
            "{name}"
        );
    }
}

#[tokio::test]
async fn a_snapshot_of_one_namespace_does_not_speak_for_the_others() {
    let orrery = on_the_incident().with("ORRERY_SPECIALISTS", "k8s");
    orrery.run("snapshot part.gz --namespace default").await;
    assert_has!(
        orrery.run("triage --json --snapshot part.gz").await.json(2)["coverage_holes"],
        "only for namespace default"
    );
    assert_eq!(
        orrery.run("triage --json --snapshot part.gz --namespace default").await.json(0)["severity"],
        "healthy"
    );
}

#[tokio::test]
async fn a_folder_brings_its_logs() {
    let (orrery, objects) = (Orrery::default(), objects("demo/incident.json.gz"));
    for pod in objects.iter().filter(|object| object["kind"] == "Pod") {
        let logs = orrery.home().join("logs/shop").join(text(&pod["metadata"]["name"]));
        std::fs::create_dir_all(&logs).unwrap();
        std::fs::write(logs.join("app.previous.log"), "FATAL from the folder, token=hunter2\n").unwrap();
    }
    std::fs::write(orrery.home().join("all.json"), list(objects)).unwrap();
    std::fs::write(orrery.home().join("notes.md"), "{not: kubectl").unwrap();
    assert_has!(orrery.run("triage --snapshot .").await.stdout, "FATAL from the folder, token=[REDACTED]");
}

#[tokio::test]
async fn a_kind_that_a_dump_lacks_is_no_evidence_that_anything_is_missing() {
    let healthy = objects("demo/fixed.json.gz");
    let kinds: std::collections::BTreeSet<_> = column(&json!(healthy), "kind").into_iter().collect();
    for kind in kinds {
        let without = healthy.iter().filter(|object| object["kind"] != kind).cloned();
        let only = healthy.iter().filter(|object| object["kind"] == kind).cloned();
        for dump in [list(without), list(only)] {
            assert_eq!(triage_of(dump).await.json(2)["severity"], "unknown", "{kind}");
        }
    }
}

#[tokio::test]
async fn absent_fields_never_stop_a_run() {
    fn thin(value: &mut Value, random: &mut fastrand::Rng) {
        match value {
            Value::Object(fields) => fields.retain(|key, field| {
                thin(field, random);
                matches!(key.as_str(), "kind" | "apiVersion" | "metadata") || random.u8(..8) > 0
            }),
            Value::Array(items) => items.iter_mut().for_each(|item| thin(item, random)),
            _ => {}
        }
    }
    for (seed, batch) in (0..6).zip(["1", "2", "3"].iter().cycle()) {
        let (mut objects, mut random) =
            (objects(&format!("tests/recorded/batch-{batch}.json.gz")), fastrand::Rng::with_seed(seed));
        objects.iter_mut().for_each(|object| thin(object, &mut random));
        let output = triage_of(list(objects)).await;
        assert_eq!((output.code, &*output.stderr), (2, ""), "seed {seed}");
        assert!(
            !output.stdout.contains("is not what Kubernetes sends") && output.stdout.contains("\"cause\""),
            "seed {seed}"
        );
    }
}

#[tokio::test]
async fn a_cut_or_foreign_file_is_refused_with_the_cause() {
    let (archive, dump) =
        (std::fs::read(recording("demo/incident.json.gz")).unwrap(), list(objects("demo/incident.json.gz")));
    for (file, cause) in [
        (&archive[..archive.len() / 2], "truncated"),
        (&dump.as_bytes()[..dump.len() / 2], "cut short"),
        (b"apiVersion: v1\nitems:\n- kind: Pod\n  metadata:\n    name: a\n", "cut short"),
        (b"{\"name\": \"some package\"}", "no Kubernetes object"),
        (b"", "no Kubernetes object"),
        (b"password: hunter2\n\t[", "neither JSON nor valid YAML"),
    ] {
        let output = triage_of(file).await;
        assert_has!(output.json(1)["message"], cause);
        assert!(!output.stderr.contains("hunter2"));
    }
}

#[tokio::test]
async fn a_snapshot_of_a_snapshot_says_the_same_and_ordinary_tools_read_it() {
    let orrery = on_the_incident();
    assert_eq!(orrery.run("snapshot copy.gz").await.code, 0);
    assert_eq!(
        orrery.run("triage --json --snapshot copy.gz").await.json(0),
        orrery.run("triage --json").await.json(0)
    );

    let pods = orrery.run("call list_pods namespace=shop label_selector=app=cart --json").await.json(0)["result"]["pods"].take();
    assert!(
        column(&pods, "age").iter().all(|age| age.ends_with('s')) && pods[1]["problem"].is_string(),
        "{pods}"
    );
    assert_has!(orrery.run("call get_consumer_lag group_id=cart-events").await.stdout, "no members");
}
