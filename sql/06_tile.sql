-- A release's geometry in a tile's own coordinates, or null if none of it shows there.
CREATE OR REPLACE FUNCTION dpgeo_drawn(geom geometry, crs text, envelope geometry) RETURNS geometry
LANGUAGE plpgsql STABLE AS $$
BEGIN
    -- It is called for every cell, and only by tile, whose search path it uses.
    geom := CASE ST_SRID(geom) WHEN 0 THEN ST_Transform(geom, crs, 3857) ELSE ST_Transform(geom, 3857) END;
    -- A cell on the 180th meridian would be drawn right across the world.
    RETURN CASE WHEN ST_XMax(geom) - ST_XMin(geom) < 39e6 THEN ST_AsMVTGeom(geom, envelope) END;
END $$;

CREATE OR REPLACE FUNCTION tile(name text, z integer, x integer, y integer, slices jsonb DEFAULT NULL) RETURNS bytea
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
    opened record := dpgeo_open(name, slices);
    crs text := (opened.release).crs;
    srid integer := ST_SRID(opened.sample);
    envelope geometry := ST_TileEnvelope(z, x, y);
    width double precision := ST_XMax(envelope) - ST_XMin(envelope);
    near geometry := ST_MakeEnvelope(-1e30, -1e30, 1e30, 1e30, srid);
    across double precision := width / nullif(sqrt(ST_Area(
        CASE srid WHEN 0 THEN ST_Transform(opened.sample, crs, 3857) ELSE ST_Transform(opened.sample, 3857) END)), 0);
    side double precision := 0;
    query text;
    main bytea;
    clusters bytea := '';
BEGIN
    -- A tile of a quarter of the world or more does not fit in a local CRS.
    IF z >= 3 THEN
        BEGIN
            near := ST_Envelope(dpgeo_project(ST_Segmentize(envelope, width / 16), srid, crs));
            near := ST_Expand(near, (ST_XMax(near) - ST_XMin(near)) / 64);
        EXCEPTION WHEN internal_error THEN
            RETURN '';  -- The tile is so far from the release that its CRS does not reach there.
        END;
    END IF;
    IF opened.layer = 'cells' AND across > 256 THEN
        -- Cells too small to see are drawn as squares of several, with their mean count.
        side := sqrt(ST_Area(opened.sample)) * 2 ^ ceil(ln(across / 256) / ln(2));
        query := format($query$
            SELECT avg(count) AS count, count(*) AS cells,
                dpgeo_drawn(ST_MakeEnvelope(u * $4, v * $4, (u + 1) * $4, (v + 1) * $4, %s), $2, $3) AS geom
            FROM (SELECT count, floor((ST_XMin(geom) + ST_XMax(geom)) / 2 / $4) AS u,
                    floor((ST_YMin(geom) + ST_YMax(geom)) / 2 / $4) AS v
                FROM (%s) places WHERE geom && $1) centres
            GROUP BY u, v$query$, srid, opened.places);
    ELSE
        query := format('SELECT i, j, zone, count, count_low, count_high, resolution_m, cluster_id, sum, mean,'
            ' dpgeo_drawn(geom, $2, $3) AS geom FROM (%s) places WHERE geom && $1', opened.places);
    END IF;
    EXECUTE format('SELECT ST_AsMVT(drawn, %L) FROM (%s OFFSET 0) drawn WHERE geom IS NOT NULL', opened.layer, query)
    INTO main USING near, crs, envelope, side;
    IF (opened.release).layers @> '[{"key": "clusters"}]' THEN
        EXECUTE format($query$
            SELECT ST_AsMVT(drawn, 'clusters') FROM (
                SELECT to_jsonb(c) - 'geom' - 'fid' AS attributes, dpgeo_drawn(geom, $2, $3) AS geom
                FROM %I.%I c WHERE %s AND geom && $1 OFFSET 0
            ) drawn WHERE geom IS NOT NULL$query$, current_schema(), name || '_clusters', opened.condition)
        INTO clusters USING near, crs, envelope;
    END IF;
    RETURN coalesce(main, '') || coalesce(clusters, '');
END $$;

COMMENT ON FUNCTION tile(text, integer, integer, integer, jsonb) IS 'A Mapbox vector tile of cells or zones, and clusters.';
