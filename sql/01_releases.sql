CREATE TABLE IF NOT EXISTS releases (
    name text PRIMARY KEY,
    kind text NOT NULL,
    date date NOT NULL,
    format_version integer NOT NULL,
    epsilon double precision,
    delta double precision,
    person text,
    max_points bigint,
    counts text,
    shape text,
    cell_width double precision,
    cell_height double precision,
    crs text,
    method text,
    rescaled boolean,
    interval_level double precision,
    checks boolean,
    notice text,
    metadata jsonb NOT NULL,
    layers jsonb NOT NULL
);

COMMENT ON TABLE releases IS 'One row for each release by dpgeo. Its layers are the tables that start with its name.';
COMMENT ON COLUMN releases.epsilon IS 'The privacy cost of the whole release: the smaller, the stronger the protection.';
COMMENT ON COLUMN releases.delta IS 'The chance, if any, that the guarantee of epsilon does not hold.';
COMMENT ON COLUMN releases.person IS 'What is hidden, with all of its rows.';
COMMENT ON COLUMN releases.max_points IS 'A person weighs at most this many points.';
COMMENT ON COLUMN releases.cell_width IS 'A cell''s edge in metres.';
COMMENT ON COLUMN releases.rescaled IS 'Whether counts are scaled up for the points that max_points held back.';
COMMENT ON COLUMN releases.interval_level IS 'How often count_low to count_high is meant to hold the true count.';
COMMENT ON COLUMN releases.metadata IS 'All that is recorded about the release.';
COMMENT ON COLUMN releases.layers IS 'Each layer''s key and columns.';
