//! Brings a store up to this release's schema, in one transaction that only one process holds.

use std::cmp::Ordering;

use sqlx::{AnyConnection, AssertSqlSafe, Executor};

use crate::{Location, Result, SecretKey, StoreError, database::Database, keys::Keys};

/// A released migration never changes. `{now_ms}` is the only part that differs between the databases.
const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/0001_initial.sql"),
    include_str!("../migrations/0002_catalog.sql"),
    include_str!("../migrations/0003_people.sql"),
    include_str!("../migrations/0004_journal.sql"),
    include_str!("../migrations/0005_incidents.sql"),
    include_str!("../migrations/0006_tasks.sql"),
];

pub(crate) async fn upgrade(
    database: &Database,
    location: &Location,
    key: Option<&SecretKey>,
) -> Result<Keys> {
    // A store that is current opens without a write, so that reads go on when the disk is full.
    if version(&mut *database.readers.acquire().await?).await.is_ok_and(|applied| applied >= MIGRATIONS.len())
    {
        return check(database, location, key).await;
    }
    let mut transaction = database.begin().await?;
    let now_ms = if database.is_sqlite {
        "CAST(unixepoch('subsec') * 1000 AS BIGINT)"
    } else {
        transaction
            .execute("DO $$ BEGIN PERFORM pg_advisory_xact_lock(hashtext('orrery.migrate')); END $$")
            .await?;
        "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)"
    };
    transaction.execute("CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)").await?;

    let applied = version(&mut transaction).await?;
    for (migration, version) in MIGRATIONS.iter().zip(1_i64..).skip(applied) {
        transaction.execute(AssertSqlSafe(migration.replace("{now_ms}", now_ms))).await?;
        sqlx::query("INSERT INTO migrations VALUES ($1)").bind(version).execute(&mut *transaction).await?;
    }
    let keys = if applied == 0 {
        let keys = Keys::find(location, key, None)?;
        sqlx::query("INSERT INTO audit_head VALUES (0, '', $1)")
            .bind(&keys.id)
            .execute(&mut *transaction)
            .await?;
        keys
    } else {
        existing_keys(&mut transaction, location, key).await?
    };
    transaction.commit().await?;
    Ok(keys)
}

/// Checks that a store has this release's schema and this key.
pub(crate) async fn check(database: &Database, location: &Location, key: Option<&SecretKey>) -> Result<Keys> {
    let mut connection = database.readers.acquire().await?;
    let (found, ours) = (version(&mut connection).await.unwrap_or(0), MIGRATIONS.len());
    match found.cmp(&ours) {
        Ordering::Equal => existing_keys(&mut connection, location, key).await,
        Ordering::Less => Err(StoreError::Behind(location.clone())),
        Ordering::Greater => Err(StoreError::Open(format!(
            "The store ({location}) has schema {found}, and this release reads {ours}. Upgrade Orrery."
        ))),
    }
}

async fn version(connection: &mut AnyConnection) -> Result<usize> {
    let applied: i64 = sqlx::query_scalar("SELECT COUNT(*) FROM migrations").fetch_one(connection).await?;
    Ok(applied as usize)
}

async fn existing_keys(
    connection: &mut AnyConnection,
    location: &Location,
    key: Option<&SecretKey>,
) -> Result<Keys> {
    let id: String = sqlx::query_scalar("SELECT key_id FROM audit_head").fetch_one(connection).await?;
    Keys::find(location, key, Some(&id))
}
