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

INSERT INTO live SELECT * FROM live_view;
CREATE INDEX unscreened ON standings (region_id) WHERE screen IS NULL AND is_current;

-- The gallery's revision at which each pair's examples last changed, so that only those are loaded again.
ALTER TABLE pairs ADD COLUMN gallery_revision INTEGER NOT NULL DEFAULT 0;
CREATE INDEX pairs_by_gallery_revision ON pairs (gallery_revision);

-- Random, so that a transaction that is rolled back cannot leave a value for the next one to repeat.
INSERT INTO counters VALUES ('imagery', random());
CREATE TRIGGER pair_added AFTER INSERT ON pairs BEGIN
    UPDATE counters SET value = random() WHERE name = 'imagery';
END;
CREATE TRIGGER pair_changed AFTER UPDATE OF fingerprint, split, removed ON pairs BEGIN
    UPDATE counters SET value = random() WHERE name = 'imagery';
END;

-- The expression is the hash that picks the share of regions with overlap.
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
