SET spark.sql.ansi.enabled=true;
CREATE TEMPORARY VIEW payments USING parquet OPTIONS (path 'lake/payments');
CREATE TEMPORARY VIEW customers USING parquet OPTIONS (path 'lake/customers');

-- Amounts arrive as text.
CREATE TABLE typed USING parquet AS
SELECT p.qty, c.country,
       -- in cents
       CAST(p.cents AS BIGINT) AS breaks
FROM payments p JOIN customers c USING (customer_id);
