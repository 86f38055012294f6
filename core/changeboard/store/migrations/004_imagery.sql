-- A pair's files may be conversions. Its source key is a digest of the files that the user gave.
ALTER TABLE pairs ADD COLUMN source_key TEXT NOT NULL DEFAULT '';
ALTER TABLE pairs ADD COLUMN options TEXT NOT NULL DEFAULT '{"align": false}';
ALTER TABLE pairs ADD COLUMN metres REAL;
ALTER TABLE pairs ADD COLUMN notes TEXT NOT NULL DEFAULT '[]';
ALTER TABLE pairs ADD COLUMN removed INTEGER NOT NULL DEFAULT 0;
UPDATE pairs SET source_key = fingerprint;
CREATE INDEX pairs_by_source ON pairs (source_key);

DROP VIEW region_view;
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
