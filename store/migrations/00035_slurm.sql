-- +goose Up

-- A site has this row once it follows a Slurm cluster.
CREATE TABLE slurm_link (
    id             INTEGER PRIMARY KEY CHECK (id = 1),
    followed_since INTEGER NOT NULL,
    settled        INTEGER NOT NULL,
    heard          INTEGER
) STRICT;

-- Submits on their way to Slurm, or of which it is not known whether they got there.
CREATE TABLE slurm_sendings (
    token           TEXT PRIMARY KEY,
    sent_at         INTEGER NOT NULL,
    user            TEXT NOT NULL,
    spec            TEXT NOT NULL,
    batch           TEXT NOT NULL,
    script          BLOB NOT NULL,
    env             BLOB NOT NULL,
    recipe          TEXT NOT NULL,
    origin          TEXT NOT NULL,
    idempotency_key TEXT NOT NULL,
    fingerprint     TEXT NOT NULL
) STRICT;
