-- The schema that holds published releases.
CREATE SCHEMA IF NOT EXISTS dpgeo;
