DROP VIEW IF EXISTS trials;
DROP VIEW IF EXISTS tasks;

CREATE VIEW trials AS
SELECT seq, run, time, key AS task, target,
       json_extract(body, '$.schedule') AS schedule,
       json_extract(body, '$.outcome') AS outcome,
       json_extract(body, '$.ms') AS ms,
       json_extract(body, '$.samples_ms') AS samples_ms,
       json_extract(body, '$.ratio') AS ratio,
       json_extract(body, '$.score') AS score,
       json_extract(body, '$.digest') AS digest,
       json_extract(body, '$.reason') AS reason
FROM events WHERE kind = 'trial';

-- The same rules as TaskState in state.py.
CREATE VIEW tasks AS
WITH definitions AS (
    SELECT key, target, run, body, coalesce(json_extract(body, '$.workload'), '') AS workload,
           row_number() OVER (PARTITION BY key, target ORDER BY time DESC, run DESC, number DESC) AS age
    FROM events WHERE kind = 'task'
), for_other_sizes AS (
    SELECT old.run, key, target FROM definitions AS old JOIN definitions AS latest USING (key, target)
    WHERE latest.age = 1 AND old.workload != latest.workload
), measurements AS (
    SELECT key, target, kind, time, run, number, body, json_extract(body, '$.default_digest') AS against,
           first_value(json_extract(body, '$.default_digest')) OVER (
               PARTITION BY key, target
               ORDER BY json_extract(body, '$.default_digest') IS NULL, time DESC, run DESC, number DESC
           ) AS baseline
    FROM events WHERE kind IN ('trial', 'retime') AND (run, key, target) NOT IN for_other_sizes
), measured AS (
    SELECT key, target, sum(kind = 'trial') AS trials,
           min(CASE WHEN against IS baseline THEN json_extract(body, '$.default_ms') END) AS default_ms
    FROM measurements GROUP BY key, target
), timings AS (
    SELECT measurements.key, target, timing.value AS timing, against IS baseline AS stands,
           row_number() OVER (
               PARTITION BY measurements.key, target, json_extract(timing.value, '$.schedule')
               ORDER BY time DESC, run DESC, number DESC
           ) AS age
    FROM measurements, json_each(body, '$.timings') AS timing
    WHERE kind = 'retime' AND json_extract(body, '$.void') IS NOT 1
), fastest AS (
    SELECT measurements.key, target, min(sample.atom) AS fastest_ms,
           max(json_extract(body, '$.disturbed') IS NOT NULL) AS is_recent
    FROM measurements, json_tree(body) AS sample WHERE sample.fullkey GLOB '*samples_ms*[[]*' GROUP BY 1, 2
), wrong AS (
    SELECT key, target, coalesce(json_extract(body, '$.digest'), json_extract(body, '$.timings[0].digest'), '') AS digest
    FROM events WHERE kind IN ('trial', 'retime') AND json_extract(body, '$.outcome') = 'wrong'
), confirmed AS (
    SELECT key, target, json_extract(timing, '$.schedule') AS schedule, json_extract(timing, '$.score') AS score,
           row_number() OVER (
               PARTITION BY key, target ORDER BY json_extract(timing, '$.score'), json_extract(timing, '$.digest')
           ) AS place
    FROM timings WHERE age = 1 AND stands AND json_extract(timing, '$.won') AND json_extract(timing, '$.score') < 1
        AND (key, target, json_extract(timing, '$.digest')) NOT IN wrong
)
SELECT key, target,
       json_extract(body, '$.name') AS name,
       json_extract(body, '$.flops') AS flops,
       coalesce(trials, 0) AS trials,
       default_ms,
       CASE WHEN default_ms * coalesce(score, 1) < fastest_ms * (CASE WHEN is_recent THEN 1 ELSE 0.85 END)
            THEN fastest_ms ELSE default_ms * coalesce(score, 1) END AS best_ms,
       coalesce(schedule, json_extract(body, '$.default')) AS schedule
FROM definitions
LEFT JOIN measured USING (key, target)
LEFT JOIN fastest USING (key, target)
LEFT JOIN (SELECT * FROM confirmed WHERE place = 1) USING (key, target)
WHERE age = 1;
