-- The tables stay as they are. The log gains drafted and amended tests, which an earlier version would take for damage.
SELECT 1;
