-- The same formula as Release.count, in dpgeo/estimate/area.py: each row counts by the share of its area inside.
CREATE OR REPLACE FUNCTION count_in(
    name text, geom geometry, slices jsonb DEFAULT NULL,
    OUT count double precision, OUT count_low double precision, OUT count_high double precision
) LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET jit = off SET enable_seqscan = off AS $$
DECLARE
    opened record := dpgeo_open(name, slices);
    area geometry;
BEGIN
    IF geom IS NULL THEN
        RETURN;
    ELSIF ST_Dimension(geom) < 2 AND NOT ST_IsEmpty(geom) THEN
        RAISE invalid_parameter_value USING MESSAGE = format('count_in needs a polygon, not a %s', GeometryType(geom)),
            HINT = 'Use cell_at for a point, or ST_Buffer for the area around a point or line.';
    END IF;
    area := dpgeo_project(ST_Force2D(ST_CurveToLine(geom)), ST_SRID(opened.sample), (opened.release).crs);
    area := ST_UnaryUnion(ST_CollectionExtract(ST_MakeValid(area), 3));
    -- Small pieces keep the index search near a thin or winding polygon, and each intersection cheap.
    area := ST_Segmentize(area, greatest(8 * sqrt(ST_Area(opened.sample)), ST_Perimeter(area) / 10000, 1e-9));
    EXECUTE format($query$
        SELECT coalesce(sum(share * count), 0), coalesce(sum(share * count_low), 0), coalesce(sum(share * count_high), 0)
        FROM ST_Subdivide($1, 32) piece, LATERAL (
            SELECT count, count_low, count_high, CASE WHEN ST_Covers(piece, geom) THEN 1
                ELSE ST_Area(ST_Intersection(piece, geom)) / nullif(ST_Area(geom), 0) END AS share
            FROM (%s) chosen WHERE ST_Intersects(piece, geom) OFFSET 0
        ) touched$query$, opened.rows)
    INTO count, count_low, count_high USING area;
END $$;

COMMENT ON FUNCTION count_in(text, geometry, jsonb) IS 'The estimated count in a polygon of any SRID, with its interval.';
