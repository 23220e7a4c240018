-- +goose Up

-- What techstaff have decided about mirroring policy to Slurm.
CREATE TABLE mirror_choices (
    id             INTEGER PRIMARY KEY CHECK (id = 1),
    trust          TEXT NOT NULL,
    offer_answered INTEGER NOT NULL
) STRICT;
INSERT INTO mirror_choices VALUES (1, 'observe', 0);

-- What allot manages in Slurm. It changes nothing that has no row here.
CREATE TABLE mirror_records (
    kind    TEXT NOT NULL,
    name    TEXT NOT NULL,
    user    TEXT NOT NULL,
    made    INTEGER NOT NULL,
    account TEXT NOT NULL,
    applied TEXT NOT NULL,
    found   TEXT NOT NULL,
    PRIMARY KEY (kind, name, user)
) STRICT, WITHOUT ROWID;
