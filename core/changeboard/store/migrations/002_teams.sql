CREATE TABLE accounts (
    name TEXT PRIMARY KEY COLLATE NOCASE,
    role TEXT NOT NULL CHECK (role IN ('annotator', 'reviewer', 'admin')),
    password_hash TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE sessions (
    token_hash TEXT PRIMARY KEY,
    name TEXT NOT NULL REFERENCES accounts ON DELETE CASCADE,
    expires_at REAL NOT NULL
) WITHOUT ROWID;

CREATE TABLE failed_sign_ins (name_hash TEXT NOT NULL, address TEXT NOT NULL, at REAL NOT NULL);

-- An audit_id of 0 is the review queue.
CREATE TABLE leases (
    region_id INTEGER NOT NULL REFERENCES regions,
    audit_id INTEGER NOT NULL,
    annotator TEXT NOT NULL,
    expires_at REAL NOT NULL,
    PRIMARY KEY (region_id, audit_id, annotator)
) WITHOUT ROWID;
CREATE INDEX leases_of_annotator ON leases (annotator);

CREATE TABLE gold (region_id INTEGER PRIMARY KEY REFERENCES regions);

CREATE TABLE snapshots (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    settings TEXT NOT NULL,
    pair_ids TEXT NOT NULL,
    created_at REAL NOT NULL
);

CREATE TABLE snapshot_regions (
    snapshot_id INTEGER NOT NULL REFERENCES snapshots,
    region_id INTEGER NOT NULL REFERENCES regions,
    class_name TEXT NOT NULL,
    direction TEXT NOT NULL,
    state TEXT NOT NULL,
    source TEXT,
    screen TEXT,
    -- The judge's score for the change, from 1 to 5.
    score REAL,
    PRIMARY KEY (snapshot_id, region_id)
) WITHOUT ROWID;
CREATE TRIGGER snapshots_never_change BEFORE UPDATE ON snapshot_regions
BEGIN SELECT RAISE(ABORT, 'a snapshot never changes'); END;

-- An audit has the id and the name of its snapshot.
CREATE TABLE audits (
    id INTEGER PRIMARY KEY REFERENCES snapshots,
    seed INTEGER NOT NULL,
    target REAL NOT NULL,
    votes_each INTEGER NOT NULL,
    source TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('open', 'closed', 'abandoned')),
    ended_at REAL
);

CREATE TABLE audit_items (
    audit_id INTEGER NOT NULL REFERENCES audits,
    position INTEGER NOT NULL,
    region_id INTEGER NOT NULL REFERENCES regions,
    stratum TEXT NOT NULL,
    -- The regions of its stratum that it stands for: one over its chance of being drawn.
    weight REAL NOT NULL,
    -- Set when the audit closes, with the ids of the votes that counted.
    finding TEXT,
    vote_ids TEXT,
    PRIMARY KEY (audit_id, region_id)
) WITHOUT ROWID;

ALTER TABLE annotators ADD COLUMN excluded INTEGER NOT NULL DEFAULT 0;
ALTER TABLE votes ADD COLUMN audit_id INTEGER REFERENCES audits;
ALTER TABLE votes ADD COLUMN on_gold INTEGER NOT NULL DEFAULT 0;
ALTER TABLE votes ADD COLUMN informed INTEGER NOT NULL DEFAULT 0;
CREATE INDEX votes_by_undo ON votes (undoes) WHERE undoes IS NOT NULL;
CREATE INDEX votes_by_annotator ON votes (annotator_id, on_gold);

ALTER TABLE verdicts ADD COLUMN voters INTEGER NOT NULL DEFAULT 1;
ALTER TABLE verdicts ADD COLUMN contested INTEGER NOT NULL DEFAULT 0;
ALTER TABLE verdicts ADD COLUMN settled INTEGER NOT NULL DEFAULT 0;

CREATE VIEW live_votes AS
SELECT v.*, a.name, a.source, a.excluded
FROM votes v JOIN annotators a ON a.id = v.annotator_id
WHERE v.answer != 'undo' AND NOT EXISTS (SELECT 1 FROM votes u WHERE u.undoes = v.event_id);

UPDATE verdicts SET
    voters = (SELECT count(DISTINCT name) FROM live_votes v
              WHERE v.region_id = verdicts.region_id AND v.source = verdicts.source),
    contested = outcome = 'unsure',
    settled = EXISTS (SELECT 1 FROM live_votes v WHERE v.region_id = verdicts.region_id AND overrules);
