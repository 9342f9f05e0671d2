-- note: The modifiers `end of` and `weekday -N` gave NULL.
SELECT datetime('2024-02-10 12:00', 'end of month', 'subsec'), datetime('2023-02-10', 'end of year');
SELECT datetime('2023-02-31', 'end of day', 'floor'), datetime('24:00', 'end of day'), date('9999-12-01', 'end of month');
SELECT date('2026-01-07', 'weekday -0'), date('2026-01-07', 'weekday -3'), date('2026-01-07', 'weekday -6');
