-- What the functions for readers share: finding a release, choosing slices, and changing CRS.

-- A condition on a layer's rows, from a filter such as {"category": "bike", "hour": [7, 8], "from": "2026-01-05"}.
-- Names and values are quoted here, so a filter never runs as SQL.
CREATE OR REPLACE FUNCTION dpgeo_filter(sliced_by jsonb, slices jsonb) RETURNS text
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
DECLARE
    wanted record;
    condition text := 'true';
BEGIN
    IF jsonb_typeof(slices) <> 'object' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'slices must be a JSON object, such as {"category": "bike"}';
    END IF;
    FOR wanted IN SELECT * FROM jsonb_each(slices) LOOP
        IF wanted.key IN ('from', 'until') AND sliced_by ? 'time_start' THEN
            condition := condition || format(
                CASE wanted.key WHEN 'from' THEN ' AND time_start >= %L' ELSE ' AND time_end <= %L' END,
                wanted.value #>> '{}');
        ELSIF sliced_by ? wanted.key THEN
            condition := condition || format(' AND %I = ANY(%L)', wanted.key, ARRAY(SELECT jsonb_array_elements_text(
                CASE jsonb_typeof(wanted.value) WHEN 'array' THEN wanted.value ELSE jsonb_build_array(wanted.value) END)));
        ELSE
            RAISE invalid_parameter_value USING MESSAGE = format('the release is not sliced by %L', wanted.key),
                HINT = CASE sliced_by WHEN '[]' THEN 'It has no slices.' ELSE format('Its slices are %s.', sliced_by) END;
        END IF;
    END LOOP;
    RETURN condition;
END $$;

-- A release's cells or zones: `rows` is a query for the rows of the chosen slices, `places` one for their sums.
CREATE OR REPLACE FUNCTION dpgeo_open(
    name text, slices jsonb,
    OUT release releases, OUT layer text, OUT condition text, OUT sample geometry, OUT rows text, OUT places text
) LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
DECLARE
    relation text;
    columns text[];
    sliced_by jsonb;
    chosen boolean;
BEGIN
    SELECT * INTO release FROM releases r WHERE r.name = dpgeo_open.name;
    IF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format('there is no release named %L', name),
            HINT = format('SELECT name FROM %I.releases lists them.', current_schema());
    END IF;
    layer := CASE WHEN release.layers @> '[{"key": "cells"}]' THEN 'cells'
                  WHEN release.layers @> '[{"key": "zones"}]' THEN 'zones' END;
    relation := format('%I.%I', current_schema(), concat(name, '_', layer));
    IF layer IS NOT NULL THEN
        EXECUTE format('SELECT geom FROM %s ORDER BY fid LIMIT 1', relation) INTO sample;
        -- Rows are versioned and columns are not: a column that this snapshot has may since have been dropped.
        SELECT array_agg(attname), bool_and(has_column_privilege(attrelid, attnum, 'SELECT') IS NOT NULL)
        INTO columns, chosen FROM pg_attribute WHERE attrelid = relation::regclass AND attnum > 0 AND NOT attisdropped;
        IF chosen IS NOT TRUE THEN
            RAISE serialization_failure USING MESSAGE = format('%L was replaced during this transaction', name),
                HINT = 'Run it again.';
        END IF;
    END IF;
    IF layer IS NULL OR NOT columns @> '{count, count_low, count_high}' THEN
        RAISE wrong_object_type USING MESSAGE = format('the release %L has no counts for cells or zones', name),
            HINT = 'Select from its tables.';
    END IF;

    sliced_by := coalesce(nullif(release.metadata -> 'slices', 'null'), '[]');
    condition := dpgeo_filter(sliced_by, slices);
    rows := format('SELECT * FROM %s WHERE %s', relation, condition);
    -- Every place has every slice, so one place tells whether the filter chooses any. A misspelling must not count 0.
    IF condition <> 'true' THEN
        EXECUTE format('SELECT EXISTS (%s AND geom && $1)', rows) INTO chosen USING sample;
        IF NOT chosen THEN
            RAISE invalid_parameter_value USING MESSAGE = format('no slice of %L matches %s', name, slices);
        END IF;
    END IF;

    SELECT format('SELECT %s, geom FROM (%s) chosen %s', string_agg(format('(%s)::%s AS %I',
            CASE WHEN NOT c.name = ANY(columns) THEN 'NULL' WHEN sliced_by = '[]' THEN quote_ident(c.name) ELSE summed END,
            type, c.name), ', ' ORDER BY place),
        rows, CASE WHEN sliced_by <> '[]' THEN 'GROUP BY 1, 2, 3, geom' END)
    INTO places FROM (VALUES
        (1, 'i', 'bigint', 'i'), (2, 'j', 'bigint', 'j'), (3, 'zone', 'text', 'zone'),
        (4, 'count', 'float8', 'sum(count)'),
        (5, 'count_low', 'float8', 'sum(count_low)'),
        (6, 'count_high', 'float8', 'sum(count_high)'),
        (7, 'resolution_m', 'float8', 'max(resolution_m)'),
        (8, 'cluster_id', 'bigint', 'CASE count(*) WHEN 1 THEN min(cluster_id) END'),
        (9, 'sum', 'float8', 'sum(sum)'),
        (10, 'mean', 'float8', 'coalesce(sum(mean * greatest(count, 0))'
            || ' / nullif(sum(greatest(count, 0)) FILTER (WHERE mean IS NOT NULL), 0), avg(mean))')
    ) c(place, name, type, summed);
END $$;

-- A reader's geometry in the CRS of a release, whose SRID is 0 if spatial_ref_sys lacks that CRS.
CREATE OR REPLACE FUNCTION dpgeo_project(geom geometry, srid integer, crs text) RETURNS geometry
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    IF ST_SRID(geom) = srid THEN
        RETURN geom;
    ELSIF ST_SRID(geom) = 0 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'the geometry has no SRID',
            HINT = 'For longitude and latitude, use ST_SetSRID(geom, 4326).';
    END IF;
    RETURN CASE srid WHEN 0 THEN ST_Transform(geom, crs) ELSE ST_Transform(geom, srid) END;
END $$;
