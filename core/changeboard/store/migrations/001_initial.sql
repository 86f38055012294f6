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
    UNIQUE (fingerprint, source_name)
);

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
    created_at REAL NOT NULL
);
CREATE INDEX votes_on_region ON votes (region_id);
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
    last_vote INTEGER NOT NULL REFERENCES votes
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
    finished_at REAL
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
    p.cut_from IS NULL AS in_scene,
    p.split
FROM regions r
JOIN standings s ON s.region_id = r.id
JOIN pairs p ON p.id = r.pair_id
LEFT JOIN verdicts v ON v.region_id = coalesce(s.inherits_from, r.id);
