-- The formula of dpgeo/estimate/area.py, as aggregates over rows that each count by `share`: count, low and high.
CREATE OR REPLACE FUNCTION dpgeo_sums(metadata jsonb, share text) RETURNS text[]
LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
    SELECT array_agg(format(formula, share, coalesce((metadata ->> 'rescale_doubt')::float8, 0)) ORDER BY place)
    FROM unnest(ARRAY[
        'sum(%1$s * count)',
        'greatest(sum(%1$s * count_low), sum(%1$s * count)
            - sqrt(sum((%1$s * (count - count_low) + 1e-100) ^ 2) + (%2$s * sum(%1$s * count) + 1e-100) ^ 2))',
        'least(sum(%1$s * count_high), sum(%1$s * count)
            + sqrt(sum((%1$s * (count_high - count) + 1e-100) ^ 2) + (%2$s * sum(%1$s * count) + 1e-100) ^ 2))'
    ]) WITH ORDINALITY formulas(formula, place)  -- Without 1e-100, the square of a tiny count is an underflow error.
$$;

CREATE OR REPLACE FUNCTION count_in(
    name text, geom geometry, slices jsonb DEFAULT NULL,
    OUT count double precision, OUT count_low double precision, OUT count_high double precision
) LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
    opened record := dpgeo_open(name, slices);
    sums text[] := dpgeo_sums((opened.release).metadata, 'share');
    area geometry;
BEGIN
    IF geom IS NULL THEN
        RETURN;
    ELSIF ST_Dimension(geom) < 2 AND NOT ST_IsEmpty(geom) THEN
        RAISE invalid_parameter_value USING MESSAGE = format('count_in needs a polygon, not a %s', GeometryType(geom)),
            HINT = 'Use cell_at for a point, or ST_Buffer for the area around a point or line.';
    END IF;
    area := ST_CollectionExtract(ST_Intersection(dpgeo_area(geom, opened.bounds, (opened.release).crs), opened.bounds), 3);
    -- Small pieces keep the index search near a thin or winding polygon, and each intersection cheap.
    area := ST_Segmentize(area, greatest(4 * sqrt(ST_Area(opened.sample)), ST_Perimeter(area) / 10000, 1e-9));
    EXECUTE format($query$
        SELECT coalesce(%s, 0), coalesce(%s, 0), coalesce(%s, 0) FROM (
            SELECT count, count_low, count_high, sum(share) AS share FROM ST_Subdivide($1, 32) piece, LATERAL (
                SELECT fid, count, count_low, count_high, CASE WHEN ST_Covers(piece, geom) THEN 1
                    ELSE ST_Area(ST_Intersection(piece, geom)) / nullif(ST_Area(geom), 0) END AS share
                FROM (%s) chosen WHERE ST_Intersects(piece, geom) OFFSET 0
            ) touched GROUP BY fid, count, count_low, count_high
        ) shares$query$, sums[1], sums[2], sums[3], opened.rows)
    INTO count, count_low, count_high USING area;
END $$;

COMMENT ON FUNCTION count_in(text, geometry, jsonb) IS 'The estimated count in a polygon of any SRID, with its interval.';
