-- With no udfgate.address, the job starts a gateway of its own for the files in python.files.
CREATE TEMPORARY FUNCTION query_parameters AS 'urls.query_parameters' LANGUAGE PYTHON;

CREATE TEMPORARY VIEW clicks (id, url) AS VALUES
  (1, '/search?q=red+shoes&page=2'),
  (2, '/about'),
  (3, '/search?q=100%25+wool'),
  (4, CAST(NULL AS STRING));

SET 'execution.runtime-mode' = 'batch';
SET 'sql-client.execution.result-mode' = 'tableau';

-- LEFT JOIN keeps the clicks for which the function yields nothing.
SELECT id, name, content
FROM clicks LEFT JOIN LATERAL TABLE(query_parameters(url)) AS parameters (name, content) ON TRUE
ORDER BY id, name;
