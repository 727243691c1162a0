-- What other agents have asked for over A2A.
CREATE TABLE tasks (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    at_ms BIGINT NOT NULL,
    body TEXT NOT NULL,
    cancelled BIGINT NOT NULL
);

CREATE INDEX sessions_by_time ON sessions (updated_ms);

-- One row. Readiness writes to it, since only a real write shows a full disk.
CREATE TABLE pulse (at_ms BIGINT NOT NULL);
INSERT INTO pulse VALUES (0);

ALTER TABLE results ADD COLUMN at_ms BIGINT NOT NULL DEFAULT 0;
