-- Events from chat services, sealed. One is claimed once, and its id is remembered against redelivery.
CREATE TABLE inbox (
    id TEXT PRIMARY KEY,
    at_ms BIGINT NOT NULL,
    body TEXT NOT NULL,
    -- When it may next be claimed. Null once it has been taken up.
    due_ms BIGINT
);
CREATE INDEX inbox_due ON inbox (due_ms) WHERE due_ms IS NOT NULL;

-- What was said aloud in the threads that Orrery takes part in.
CREATE TABLE remarks (
    id TEXT PRIMARY KEY,
    thread TEXT NOT NULL,
    at_ms BIGINT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX remarks_by_thread ON remarks (thread, at_ms);

-- Each chat message as it should read. It is sent, or edited, until `shown` says that it does.
CREATE TABLE posts (
    id TEXT PRIMARY KEY,
    room TEXT NOT NULL,
    thread TEXT NOT NULL,
    -- The post that begins its thread, where the thread has no id yet.
    parent TEXT NOT NULL,
    -- Posts of one strand appear in order of place.
    strand TEXT NOT NULL,
    place BIGINT NOT NULL,
    content TEXT NOT NULL,
    action_id TEXT NOT NULL,
    revision BIGINT NOT NULL,
    revised_ms BIGINT NOT NULL,
    -- NULL once there is nothing to send, and no action to follow.
    due_ms BIGINT,
    lapses_ms BIGINT,
    shown TEXT NOT NULL DEFAULT '',
    remote_id TEXT NOT NULL DEFAULT '',
    held_until_ms BIGINT NOT NULL DEFAULT 0,
    failures BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX posts_due ON posts (strand, place) WHERE due_ms IS NOT NULL;
CREATE INDEX posts_lapsing ON posts (lapses_ms) WHERE lapses_ms IS NOT NULL;
CREATE INDEX posts_by_action ON posts (action_id) WHERE action_id <> '';

-- One row. Its holder is the one process that is looking for incidents.
CREATE TABLE watch (
    wanted BIGINT NOT NULL,
    served BIGINT NOT NULL,
    rests_until_ms BIGINT NOT NULL,
    recheck_ms BIGINT,
    holder TEXT NOT NULL,
    held_until_ms BIGINT NOT NULL,
    memory TEXT NOT NULL
);
INSERT INTO watch VALUES (0, 0, 0, NULL, '', 0, 'null');

CREATE TABLE schedules (
    name TEXT PRIMARY KEY,
    due_ms BIGINT NOT NULL
);

-- What the webhook has told. An alert's phase orders the words about it, so that a late or repeated one changes nothing.
CREATE TABLE alerts (
    id TEXT PRIMARY KEY,
    phase BIGINT NOT NULL,
    body TEXT NOT NULL,
    is_news BIGINT NOT NULL,
    heard_ms BIGINT NOT NULL
);

CREATE TABLE incidents (
    id TEXT PRIMARY KEY,
    finding_id TEXT NOT NULL,
    opened_at BIGINT NOT NULL,
    closed_at BIGINT,
    finding TEXT NOT NULL,
    severity TEXT NOT NULL,
    state TEXT NOT NULL,
    snapshot_id TEXT NOT NULL DEFAULT ''
);
CREATE INDEX incidents_by_finding ON incidents (finding_id, opened_at);
CREATE INDEX incidents_by_start ON incidents (opened_at);
CREATE INDEX incidents_by_end ON incidents (closed_at);

CREATE TABLE timeline (
    incident TEXT NOT NULL,
    place BIGINT NOT NULL,
    at BIGINT NOT NULL,
    text TEXT NOT NULL,
    action_id TEXT NOT NULL
);
CREATE INDEX timeline_by_incident ON timeline (incident, place);

CREATE TABLE snapshots (
    id TEXT PRIMARY KEY,
    at_ms BIGINT NOT NULL,
    archive TEXT NOT NULL
);

-- Set for a finding's fix, until its incident has been told how it ended.
ALTER TABLE actions ADD COLUMN is_awaited BIGINT NOT NULL DEFAULT 0;
CREATE INDEX actions_awaited ON actions (due_ms) WHERE is_awaited = 1;
CREATE INDEX actions_unknown ON actions (object) WHERE state = 'unknown';
