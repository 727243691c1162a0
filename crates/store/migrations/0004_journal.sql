-- Notes, preferences and bookmarks. The empty owner is the whole team.
CREATE TABLE journal (
    owner TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    at_ms BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (owner, kind, name)
);
