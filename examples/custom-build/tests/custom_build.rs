//! The added specialist goes through the same gate and record as the built-in ones.

use orrery_testkit::{Orrery, column};
use serde_json::json;

#[tokio::test]
async fn the_added_tool_runs_is_recorded_and_can_be_switched_off() {
    let orrery =
        Orrery::default().built_as(env!("CARGO_BIN_EXE_orrery-custom-build")).with("ROTA_FILE", "rota");
    std::fs::write(orrery.home().join("rota"), "shop=shop-primary\n").unwrap();
    let shop = json!({"team": "shop"});

    assert_eq!(
        orrery.call("who_is_on_call", shop.clone()).await.json(0)["result"],
        json!({"on_call": "shop-primary"})
    );
    assert_eq!(
        column(&orrery.run("audit list --json").await.json(0)["entries"], "outcome"),
        ["allowed", "success"]
    );
    assert_eq!(orrery.with("ORRERY_DISABLED_SPECIALISTS", "rota").call("who_is_on_call", shop).await.code, 1);
}
