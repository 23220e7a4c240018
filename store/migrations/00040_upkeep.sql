-- +goose Up
CREATE TABLE restores (
    id             INTEGER PRIMARY KEY,
    at             INTEGER NOT NULL,
    backed_up_at   INTEGER NOT NULL,
    last_attempt   INTEGER NOT NULL, -- in the backup
    skipped_to     INTEGER NOT NULL  -- new attempts come after this
) STRICT;

-- What nodes ran that a restored database has no record of.
CREATE TABLE unknown_jobs (
    attempt_id INTEGER NOT NULL,
    node       TEXT NOT NULL,
    job_id     INTEGER NOT NULL,
    user       TEXT NOT NULL,
    found_at   INTEGER NOT NULL,
    ended_at   INTEGER,
    exit_code  INTEGER,
    PRIMARY KEY (node, attempt_id)
) STRICT;

-- A script or an environment that has had its time is replaced by this blob. The indexes say when another is unused.
INSERT INTO blobs (id, sha256, body) VALUES (0, x'', x'');
CREATE INDEX submissions_by_script ON submissions (script_id);
CREATE INDEX submissions_by_env ON submissions (env_id);
CREATE INDEX recipes_by_tasks ON recipes (tasks_id) WHERE tasks_id IS NOT NULL;
