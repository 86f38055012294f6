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

ALTER TABLE jobs ADD COLUMN cancelled INTEGER NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN reported_at REAL;
ALTER TABLE jobs ADD COLUMN step_started_at REAL;
ALTER TABLE jobs ADD COLUMN step_started_from INTEGER NOT NULL DEFAULT 0;
