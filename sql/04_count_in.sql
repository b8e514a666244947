-- The formula of dpgeo/estimate/area.py, as aggregates over rows that each count by `share`: count, low and high.
-- Without 1e-100, the square of a tiny count is an underflow error.
CREATE OR REPLACE FUNCTION dpgeo_sums(metadata jsonb, share text) RETURNS text[]
LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
    WITH terms AS (
        SELECT CASE WHEN metadata ? 'block_doubt' THEN format('(%s / resolution_m)', (metadata ->> 'cell_width')::float8)
            ELSE '1' END AS fineness, doubt.*
        FROM jsonb_to_record('{"block_doubt": 0, "point_doubt": 0, "rescale_doubt": 0, "rescale_tilt": 0}' || metadata)
            doubt(block_doubt float8, point_doubt float8, rescale_doubt float8, rescale_tilt float8, total float8)
    ), margins AS (
        SELECT array_agg(format($margin$sqrt(
                sum(%1$s * (1 - %1$s) * (count + 1e-100) ^ 2 + CASE
                    WHEN %3$s > 0.75 THEN (%1$s * (%2$s) + 1e-100) ^ 2
                    ELSE %1$s * (%4$s * %3$s ^ 2 + %5$s * count) END)
                + max(CASE WHEN %3$s > 0.75 THEN 0 ELSE (%1$s * (%2$s) + 1e-100) ^ 2 END)
                + ((%6$s + 1e-30) ^ 2 + (%7$s * greatest(1 - sum(%1$s * count) / %8$s, 0) + 1e-30) ^ 2) * greatest(
                    (sum(%1$s * count) + 1e-100) ^ 2 - sum(CASE WHEN %3$s > 0.75 THEN %1$s * count + 1e-100 ELSE 0 END ^ 2),
                    1e-100))$margin$,
            share, side, fineness, block_doubt, point_doubt, rescale_doubt, rescale_tilt, greatest(total, 1))
            ORDER BY place) AS margin
        FROM terms, unnest(ARRAY['count - count_low', 'count_high - count']) WITH ORDINALITY sides(side, place)
    )
    SELECT ARRAY[
        format('sum(%s * count)', share),
        format('greatest(sum(%1$s * least(count_low, 0)), sum(%1$s * count) - %2$s)', share, margin[1]),
        format('sum(%s * count) + %s', share, margin[2])
    ] FROM margins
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
        SELECT coalesce(%1$s, 0), coalesce(%2$s, 0), coalesce(%3$s, 0) FROM (
            SELECT %5$s, least(sum(share), 1) AS share FROM ST_Subdivide($1, 32) piece, LATERAL (
                SELECT fid, %5$s, CASE WHEN ST_Covers(piece, geom) THEN 1
                    ELSE ST_Area(ST_Intersection(piece, geom)) / nullif(ST_Area(geom), 0) END AS share
                FROM (%4$s) chosen WHERE ST_Intersects(piece, geom) OFFSET 0
            ) touched GROUP BY fid, %5$s
        ) shares$query$, sums[1], sums[2], sums[3], opened.rows,
        'count, count_low, count_high' || CASE opened.layer WHEN 'cells' THEN ', resolution_m' ELSE '' END)
    INTO count, count_low, count_high USING area;
END $$;

COMMENT ON FUNCTION count_in(text, geometry, jsonb) IS 'The estimated count in a polygon of any SRID, with its interval.';
