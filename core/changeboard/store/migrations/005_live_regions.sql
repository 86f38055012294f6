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
