-- Those who have approved an action that needs more of them, sealed.
ALTER TABLE actions ADD COLUMN consents TEXT NOT NULL DEFAULT '';

-- Tokens spent, by UTC day. The empty owner is everyone together.
CREATE TABLE spending (
    day BIGINT NOT NULL,
    owner TEXT NOT NULL,
    tokens BIGINT NOT NULL,
    PRIMARY KEY (day, owner)
);

CREATE INDEX audit_by_actor ON audit (actor, seq);
CREATE INDEX audit_by_tool ON audit (tool, seq);
CREATE INDEX audit_by_outcome ON audit (outcome, seq);
CREATE INDEX audit_by_time ON audit (at, seq);
