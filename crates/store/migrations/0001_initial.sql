-- Every time that decides something comes from here, so that replicas need not agree on the hour.
CREATE VIEW clock AS SELECT {now_ms} AS now_ms;

-- One row. Writers lock it, which numbers the record without gaps.
CREATE TABLE audit_head (
    seq BIGINT NOT NULL,
    hash TEXT NOT NULL,
    key_id TEXT NOT NULL
);

CREATE TABLE audit (
    seq BIGINT PRIMARY KEY,
    at BIGINT NOT NULL,
    actor TEXT NOT NULL,
    role TEXT NOT NULL,
    event TEXT NOT NULL,
    tool TEXT NOT NULL,
    outcome TEXT NOT NULL,
    action_id TEXT NOT NULL,
    session_id TEXT NOT NULL,
    target TEXT NOT NULL,
    detail TEXT NOT NULL,
    key_id TEXT NOT NULL,
    hash TEXT NOT NULL
);
CREATE INDEX audit_by_action ON audit (action_id, seq) WHERE action_id <> '';
CREATE INDEX audit_by_session ON audit (session_id, seq) WHERE session_id <> '';

CREATE TABLE actions (
    id TEXT PRIMARY KEY,
    state TEXT NOT NULL,
    proposer TEXT NOT NULL,
    -- Empty until a person approves what a service or the platform proposed.
    owner TEXT NOT NULL,
    role_rank BIGINT NOT NULL,
    fingerprint TEXT NOT NULL,
    object TEXT NOT NULL,
    created_ms BIGINT NOT NULL,
    expires_ms BIGINT NOT NULL,
    -- The expiry while pending, the lease while running or being verified, and NULL once settled.
    due_ms BIGINT,
    card TEXT NOT NULL,
    sealed TEXT NOT NULL,
    approvals TEXT NOT NULL,
    result TEXT NOT NULL,
    verification TEXT NOT NULL
);
CREATE INDEX actions_by_time ON actions (created_ms);
CREATE INDEX actions_by_state ON actions (state, created_ms);
CREATE INDEX actions_due ON actions (due_ms) WHERE due_ms IS NOT NULL;
CREATE INDEX actions_pending ON actions (fingerprint) WHERE state = 'pending';
CREATE UNIQUE INDEX actions_one_running ON actions (object) WHERE state = 'running';

CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    title TEXT NOT NULL,
    updated_ms BIGINT NOT NULL,
    length BIGINT NOT NULL
);
CREATE INDEX sessions_by_owner ON sessions (owner, updated_ms);

CREATE TABLE messages (
    session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    seq BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (session_id, seq)
);

CREATE TABLE results (
    session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    handle TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (session_id, handle)
);

CREATE TABLE triage_runs (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    at_ms BIGINT NOT NULL,
    namespaces TEXT NOT NULL,
    report TEXT NOT NULL
);
CREATE INDEX triage_runs_by_owner ON triage_runs (owner, at_ms);

CREATE TABLE mutes (
    finding_id TEXT PRIMARY KEY,
    until_ms BIGINT NOT NULL
);
