-- What admins have made of the catalog. The highest version holds; none means version 0, with no edits.
CREATE TABLE catalog_versions (
    version BIGINT PRIMARY KEY,
    at_ms BIGINT NOT NULL,
    author TEXT NOT NULL,
    edits TEXT NOT NULL
);

-- What each MCP server and plugin offers, and what has been accepted of it.
CREATE TABLE reviews (
    supplier TEXT PRIMARY KEY,
    revision BIGINT NOT NULL,
    review TEXT NOT NULL
);

-- The process whose turn it is in a conversation, for as long as it renews its hold.
ALTER TABLE sessions ADD COLUMN holder TEXT NOT NULL DEFAULT '';
ALTER TABLE sessions ADD COLUMN held_until_ms BIGINT NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN cancelled BIGINT NOT NULL DEFAULT 0;
