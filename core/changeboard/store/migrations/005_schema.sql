CREATE TABLE pairs (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    source_name TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    split TEXT,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    before_path TEXT NOT NULL,
    after_path TEXT NOT NULL,
    reference_path TEXT,
    before_map_path TEXT,
    after_map_path TEXT,
    synthetic INTEGER NOT NULL DEFAULT 0,
    -- Set for the crop of an imported gallery example: the fingerprint of the pair it was cut from, and where.
    cut_from TEXT,
    cut_x INTEGER NOT NULL DEFAULT 0,
    cut_y INTEGER NOT NULL DEFAULT 0,
    proposal_key TEXT,
    error TEXT,
    imported_at REAL NOT NULL,
    -- A pair's files may be conversions. Its source key is a digest of the files that the user gave.
    source_key TEXT NOT NULL DEFAULT '',
    options TEXT NOT NULL DEFAULT '{"align": false}',
    metres REAL,
    notes TEXT NOT NULL DEFAULT '[]',
    removed INTEGER NOT NULL DEFAULT 0,
    -- The gallery's revision at which its examples last changed, so that only those are loaded again.
    gallery_revision INTEGER NOT NULL DEFAULT 0,
    UNIQUE (fingerprint, source_name)
);
CREATE INDEX pairs_by_source ON pairs (source_key);
CREATE INDEX pairs_by_gallery_revision ON pairs (gallery_revision);

CREATE TABLE regions (
    id INTEGER PRIMARY KEY,
    pair_id INTEGER NOT NULL REFERENCES pairs,
    key TEXT NOT NULL,
    class_name TEXT NOT NULL,
    direction TEXT NOT NULL CHECK (direction IN ('appeared', 'disappeared', 'modified')),
    origin TEXT NOT NULL,
    x INTEGER NOT NULL,
    y INTEGER NOT NULL,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    cells TEXT NOT NULL,
    created_at REAL NOT NULL,
    mask BLOB NOT NULL,
    UNIQUE (pair_id, key)
);
CREATE TRIGGER regions_never_change BEFORE UPDATE ON regions
BEGIN SELECT RAISE(ABORT, 'a region never changes'); END;

CREATE TABLE supersessions (
    old_id INTEGER NOT NULL REFERENCES regions,
    new_id INTEGER NOT NULL REFERENCES regions,
    by_person INTEGER NOT NULL,
    PRIMARY KEY (old_id, new_id)
) WITHOUT ROWID;

-- Where a region stands now. Its history is in evidence and supersessions.
CREATE TABLE standings (
    region_id INTEGER PRIMARY KEY REFERENCES regions,
    is_current INTEGER NOT NULL DEFAULT 1,
    -- The region whose verdict it has in place of its own, and whether their outlines are nearly the same.
    inherits_from INTEGER REFERENCES regions,
    same_outline INTEGER NOT NULL DEFAULT 0,
    retired INTEGER NOT NULL DEFAULT 0,
    -- In log-odds: how much a learned head, by proposing the region, vouches for it.
    prior REAL NOT NULL DEFAULT 0,
    screen TEXT,
    screen_key TEXT,
    judged TEXT,
    judge_key TEXT,
    judged_class TEXT,
    judged_direction TEXT,
    uncertainty REAL NOT NULL DEFAULT 1
);

CREATE TABLE evidence (
    id INTEGER PRIMARY KEY,
    region_id INTEGER NOT NULL REFERENCES regions,
    stage TEXT NOT NULL,
    model TEXT NOT NULL,
    settings_key TEXT NOT NULL REFERENCES stage_settings,
    created_at REAL NOT NULL,
    payload TEXT NOT NULL
);
CREATE INDEX evidence_of_region ON evidence (region_id, stage, id);

CREATE TABLE stage_settings (key TEXT PRIMARY KEY, settings TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE embeddings (
    region_id INTEGER PRIMARY KEY REFERENCES regions,
    model TEXT NOT NULL,
    vector BLOB NOT NULL
);

CREATE TABLE annotators (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    source TEXT NOT NULL CHECK (source IN ('human', 'imported', 'simulated')),
    excluded INTEGER NOT NULL DEFAULT 0,
    UNIQUE (name, source)
);

CREATE TABLE votes (
    id INTEGER PRIMARY KEY,
    event_id TEXT NOT NULL UNIQUE,
    region_id INTEGER NOT NULL REFERENCES regions,
    annotator_id INTEGER NOT NULL REFERENCES annotators,
    answer TEXT NOT NULL CHECK (answer IN ('accept', 'reject', 'unsure', 'bad_imagery', 'undo')),
    class_name TEXT,
    direction TEXT,
    wrong_outline INTEGER NOT NULL,
    overrules INTEGER NOT NULL,
    undoes TEXT REFERENCES votes (event_id),
    shown TEXT NOT NULL,
    milliseconds INTEGER,
    created_at REAL NOT NULL,
    audit_id INTEGER REFERENCES audits,
    on_gold INTEGER NOT NULL DEFAULT 0,
    informed INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX votes_on_region ON votes (region_id);
CREATE INDEX votes_by_undo ON votes (undoes) WHERE undoes IS NOT NULL;
CREATE INDEX votes_by_annotator ON votes (annotator_id, on_gold);
CREATE TRIGGER votes_never_change BEFORE UPDATE ON votes
BEGIN SELECT RAISE(ABORT, 'the vote log is append-only'); END;
CREATE TRIGGER votes_never_go BEFORE DELETE ON votes
BEGIN SELECT RAISE(ABORT, 'the vote log is append-only'); END;

-- What a region's own votes come to.
CREATE TABLE verdicts (
    region_id INTEGER PRIMARY KEY REFERENCES regions,
    outcome TEXT NOT NULL,
    class_name TEXT NOT NULL,
    direction TEXT NOT NULL,
    wrong_outline INTEGER NOT NULL,
    source TEXT NOT NULL,
    last_vote INTEGER NOT NULL REFERENCES votes,
    voters INTEGER NOT NULL DEFAULT 1,
    contested INTEGER NOT NULL DEFAULT 0,
    settled INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO counters VALUES ('gallery', 0), ('identity', abs(random() / 2));

CREATE TABLE heads (
    id INTEGER PRIMARY KEY,
    class_name TEXT NOT NULL,
    file TEXT NOT NULL,
    backbone TEXT NOT NULL,
    taught_by TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('kept', 'refused', 'rolled_back')),
    report TEXT NOT NULL,
    created_at REAL NOT NULL
);

-- A language model's replies by request. They cost time or money, so they are not kept in the cache folder.
CREATE TABLE replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    arguments TEXT NOT NULL DEFAULT '{}',
    state TEXT NOT NULL CHECK (state IN ('queued', 'running', 'done', 'failed')),
    message TEXT NOT NULL DEFAULT '',
    done INTEGER NOT NULL DEFAULT 0,
    total INTEGER NOT NULL DEFAULT 0,
    created_at REAL NOT NULL,
    started_at REAL,
    finished_at REAL,
    cancelled INTEGER NOT NULL DEFAULT 0,
    reported_at REAL,
    step_started_at REAL,
    step_started_from INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX jobs_by_state ON jobs (state);

CREATE VIEW region_view AS
SELECT
    r.id, r.pair_id, r.key, r.class_name, r.direction, r.origin, r.x, r.y, r.width, r.height, r.cells, r.mask,
    s.is_current, s.inherits_from, s.retired, s.prior, s.screen, s.screen_key, s.judged, s.judge_key, s.uncertainty,
    v.region_id AS verdict_of, v.outcome AS verdict, v.source AS verdict_source,
    coalesce(v.wrong_outline AND (v.region_id = r.id OR s.same_outline), 0) AS wrong_outline,
    coalesce(v.class_name, s.judged_class, r.class_name) AS final_class,
    coalesce(v.direction, s.judged_direction, r.direction) AS final_direction,
    CASE
        WHEN v.outcome IS NOT NULL THEN v.outcome
        WHEN s.judged = 'accepted' THEN 'machine_accepted'
        WHEN s.judged = 'rejected' THEN 'machine_rejected'
        ELSE coalesce(s.screen, 'proposed')
    END AS state,
    p.cut_from IS NULL AND NOT p.removed AS in_scene,
    p.removed,
    p.split
FROM regions r
JOIN standings s ON s.region_id = r.id
JOIN pairs p ON p.id = r.pair_id
LEFT JOIN verdicts v ON v.region_id = coalesce(s.inherits_from, r.id);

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

CREATE VIEW live_votes AS
SELECT v.*, a.name, a.source, a.excluded
FROM votes v JOIN annotators a ON a.id = v.annotator_id
WHERE v.answer != 'undo' AND NOT EXISTS (SELECT 1 FROM votes u WHERE u.undoes = v.event_id);

-- An id stands for one question with one answer. A retired row stays for its reviews and audits.
CREATE TABLE questions (
    id TEXT PRIMARY KEY,
    state TEXT NOT NULL CHECK (state IN ('current', 'stale', 'retired')),
    pair_id INTEGER NOT NULL REFERENCES pairs,
    window TEXT NOT NULL,
    split TEXT NOT NULL,
    type TEXT NOT NULL,
    class_name TEXT,
    direction TEXT,
    place TEXT,
    text TEXT NOT NULL,
    options TEXT NOT NULL,
    answer TEXT NOT NULL,
    cells TEXT NOT NULL,
    region_ids TEXT NOT NULL,
    basis TEXT NOT NULL
);
CREATE INDEX questions_of_pair ON questions (pair_id, state);

-- The state of each pair's regions when its questions were last held against them.
CREATE TABLE questioned_pairs (pair_id INTEGER PRIMARY KEY REFERENCES pairs, key TEXT NOT NULL);

-- A text of NULL is a rewording that the guard refused.
CREATE TABLE rewordings (
    question_id TEXT PRIMARY KEY REFERENCES questions ON DELETE CASCADE,
    model TEXT NOT NULL,
    text TEXT
);

CREATE TABLE question_reviews (
    id INTEGER PRIMARY KEY,
    question_id TEXT NOT NULL REFERENCES questions,
    reviewer TEXT,
    outcome TEXT NOT NULL CHECK (outcome IN ('approved', 'edited', 'dropped')),
    text TEXT,
    answer TEXT,
    created_at REAL NOT NULL
);
CREATE INDEX reviews_of_question ON question_reviews (question_id, id);

CREATE TABLE window_checks (
    pair_id INTEGER NOT NULL REFERENCES pairs,
    window TEXT NOT NULL,
    class_name TEXT NOT NULL,
    checker TEXT,
    created_at REAL NOT NULL,
    PRIMARY KEY (pair_id, window, class_name)
) WITHOUT ROWID;

CREATE TABLE negative_audits (
    id INTEGER PRIMARY KEY,
    seed INTEGER NOT NULL,
    population INTEGER NOT NULL,
    abandoned INTEGER NOT NULL DEFAULT 0,
    created_at REAL NOT NULL
);

CREATE TABLE negative_items (
    audit_id INTEGER NOT NULL REFERENCES negative_audits,
    position INTEGER NOT NULL,
    question_id TEXT NOT NULL REFERENCES questions,
    reply TEXT CHECK (reply IN ('Yes', 'No', 'Unsure')),
    reviewer TEXT,
    replied_at REAL,
    PRIMARY KEY (audit_id, position)
) WITHOUT ROWID;

CREATE VIEW question_view AS
SELECT
    q.id, q.state, q.pair_id, q.window, q.split, q.type, q.class_name, q.direction, q.place, q.options, q.cells,
    q.region_ids, q.basis, r.outcome AS review,
    coalesce(r.text, w.text, q.text) AS text,
    coalesce(r.answer, q.answer) AS answer,
    CASE
        WHEN EXISTS (SELECT 1 FROM question_reviews WHERE question_id = q.id AND outcome = 'edited') THEN 'reviewer'
        WHEN w.text IS NOT NULL THEN w.model
        ELSE 'grammar'
    END AS writer
FROM questions q
LEFT JOIN rewordings w ON w.question_id = q.id
LEFT JOIN question_reviews r ON r.id = (SELECT max(id) FROM question_reviews WHERE question_id = q.id);

-- The current regions and their counts, kept by triggers, so that neither the queue nor a page scans every region.
CREATE TABLE live (
    region_id INTEGER PRIMARY KEY,
    pair_id INTEGER NOT NULL,
    class_name TEXT NOT NULL,
    state TEXT NOT NULL,
    screen TEXT NOT NULL,
    source TEXT NOT NULL,
    wrong_outline INTEGER NOT NULL,
    -- Low comes first: the judge's least certain, and otherwise a fixed shuffle.
    rank REAL NOT NULL
);
CREATE INDEX live_in_order ON live (state, class_name, rank, pair_id);
CREATE INDEX judged_in_any_order ON live (state, class_name, region_id * 2654435761 % 4294967296)
WHERE state LIKE 'machine%';
CREATE INDEX live_wrong_outlines ON live (pair_id) WHERE wrong_outline;
CREATE INDEX heirs ON standings (inherits_from) WHERE inherits_from IS NOT NULL;

CREATE TABLE tallies (
    class_name TEXT NOT NULL,
    state TEXT NOT NULL,
    screen TEXT NOT NULL,
    source TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (class_name, state, screen, source)
) WITHOUT ROWID;

CREATE VIEW live_view AS
SELECT
    id, pair_id, final_class, state, coalesce(screen, ''), coalesce(verdict_source, ''), wrong_outline,
    iif(state LIKE 'machine%', -uncertainty, id * 2654435761 % 4294967296 / 4294967296.0)
FROM region_view WHERE is_current AND in_scene;

CREATE TRIGGER count_in AFTER INSERT ON live BEGIN
    INSERT INTO tallies VALUES (new.class_name, new.state, new.screen, new.source, 1)
    ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER count_out AFTER DELETE ON live BEGIN
    UPDATE tallies SET count = count - 1
    WHERE (class_name, state, screen, source) = (old.class_name, old.state, old.screen, old.source);
END;
CREATE TRIGGER region_added AFTER INSERT ON standings BEGIN
    DELETE FROM live WHERE region_id IN (new.region_id);
    INSERT INTO live SELECT * FROM live_view WHERE id IN (new.region_id);
END;
CREATE TRIGGER region_moved AFTER UPDATE ON standings BEGIN
    DELETE FROM live WHERE region_id IN (new.region_id);
    INSERT INTO live SELECT * FROM live_view WHERE id IN (new.region_id);
END;
CREATE TRIGGER verdict_given AFTER INSERT ON verdicts BEGIN
    DELETE FROM live WHERE region_id IN (
        SELECT new.region_id UNION SELECT region_id FROM standings WHERE inherits_from = new.region_id);
    INSERT INTO live SELECT * FROM live_view WHERE id IN (
        SELECT new.region_id UNION SELECT region_id FROM standings WHERE inherits_from = new.region_id);
END;
CREATE TRIGGER verdict_withdrawn AFTER DELETE ON verdicts BEGIN
    DELETE FROM live WHERE region_id IN (
        SELECT old.region_id UNION SELECT region_id FROM standings WHERE inherits_from = old.region_id);
    INSERT INTO live SELECT * FROM live_view WHERE id IN (
        SELECT old.region_id UNION SELECT region_id FROM standings WHERE inherits_from = old.region_id);
END;
CREATE TRIGGER pair_removed AFTER UPDATE OF removed ON pairs WHEN new.removed != old.removed BEGIN
    DELETE FROM live WHERE region_id IN (SELECT id FROM regions WHERE pair_id = new.id);
    INSERT INTO live SELECT * FROM live_view WHERE id IN (SELECT id FROM regions WHERE pair_id = new.id);
END;

CREATE INDEX unscreened ON standings (region_id) WHERE screen IS NULL AND is_current;

-- Random, so that a transaction that is rolled back cannot leave a value for the next one to repeat.
INSERT INTO counters VALUES ('imagery', random());
CREATE TRIGGER pair_added AFTER INSERT ON pairs BEGIN
    UPDATE counters SET value = random() WHERE name = 'imagery';
END;
CREATE TRIGGER pair_changed AFTER UPDATE OF fingerprint, split, removed ON pairs BEGIN
    UPDATE counters SET value = random() WHERE name = 'imagery';
END;

CREATE INDEX verdicts_by_voters ON verdicts (voters, region_id * 2654435761 % 4294967296)
WHERE source = 'human' AND NOT settled;
CREATE INDEX contested_verdicts ON verdicts (region_id) WHERE contested AND NOT settled;

-- A digest of each pair's current regions, kept until one of them changes.
CREATE TABLE region_digests (pair_id INTEGER PRIMARY KEY, digest TEXT NOT NULL);
CREATE TRIGGER digest_lacks_a_region AFTER INSERT ON live BEGIN
    DELETE FROM region_digests WHERE pair_id = new.pair_id;
END;
CREATE TRIGGER digest_has_an_old_region AFTER DELETE ON live BEGIN
    DELETE FROM region_digests WHERE pair_id = old.pair_id;
END;

CREATE INDEX questions_by_kind ON questions (state, type, class_name, split, id);
